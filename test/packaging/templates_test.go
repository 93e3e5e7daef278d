// Package packaging_test checks what `make release` has written.
package packaging_test

import (
	"bytes"
	"flag"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"text/template"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/cluster-api/cmd/clusterctl/client/yamlprocessor"
	utilyaml "sigs.k8s.io/cluster-api/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/drover-capi/drover/pkg/testenv"
)

const (
	release = "../../out/release"
	drover  = "../../bin/drover"
)

var providers = flag.String("providers", "",
	"Folders with the source of the Metal3, vSphere and AWS providers, one a line. Without them, their objects are not judged.")

var externalKind = regexp.MustCompile(`^(Metal3|VSphere|AWS)`)

var variables = map[string]string{
	"CLUSTER_NAME":                "prod",
	"KUBERNETES_VERSION":          "v1.34.3+rke2r1",
	"CONTROL_PLANE_MACHINE_COUNT": "3",
	"WORKER_MACHINE_COUNT":        "1",
	"RKE2_ARTIFACTS_DIR":          "/srv/rke2",

	"CONTROL_PLANE_ENDPOINT_IP": "192.0.2.10", "KUBE_VIP_IMAGE": "kube-vip:1",
	"IMAGE_URL": "http://192.0.2.1/node.qcow2", "IMAGE_CHECKSUM": "http://192.0.2.1/node.qcow2.sha256",
	"VSPHERE_SERVER": "vcenter.example", "VSPHERE_TLS_THUMBPRINT": "AB:CD", "VSPHERE_IDENTITY": "fleet",
	"VSPHERE_DATACENTER": "dc", "VSPHERE_DATASTORE": "store", "VSPHERE_RESOURCE_POOL": "pool",
	"VSPHERE_TEMPLATE": "node", "VSPHERE_NETWORK": "VM Network",
	"AWS_REGION": "eu-west-1", "AWS_SSH_KEY_NAME": "ops", "AWS_AMI_ID": "ami-0123456789abcdef0",
}

// fill reads a file and replaces its variables, as clusterctl does.
func fill(g Gomega, path string) []byte {
	text, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	text, err = yamlprocessor.NewSimpleProcessor().Process(text, func(name string) (string, error) {
		if value, ok := variables[name]; ok {
			return value, nil
		}
		return "", os.ErrNotExist
	})
	g.Expect(err).NotTo(HaveOccurred())
	return text
}

func released(g Gomega, pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(release, pattern))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(paths).NotTo(BeEmpty(), "run `make release` first")
	return paths
}

func infrastructureCRDs(g Gomega) []*apiextensionsv1.CustomResourceDefinition {
	capd, err := testenv.ModuleDir("sigs.k8s.io/cluster-api/test")
	g.Expect(err).NotTo(HaveOccurred())
	crds := envtest.CRDInstallOptions{
		Paths:              []string{filepath.Join(capd, "infrastructure/docker/config/crd/bases"), "../lab/infra/crds"},
		ErrorIfPathMissing: true,
	}
	for folder := range strings.Lines(*providers) {
		for _, bases := range []string{"config/crd/bases", "config/default/crd/bases"} {
			for _, kind := range []string{"metal3", "vsphere", "aws"} {
				for _, plural := range []string{"clusters", "machinetemplates"} {
					found, _ := filepath.Glob(filepath.Join(strings.TrimSpace(folder), bases, "infra*_"+kind+plural+".yaml"))
					crds.Paths = append(crds.Paths, found...)
				}
			}
		}
	}
	g.Expect(envtest.ReadCRDFiles(&crds)).To(Succeed())
	return crds.CRDs
}

func TestTemplatesAreAdmitted(t *testing.T) {
	g := NewWithT(t)
	env, err := testenv.Start(testenv.Options{CRDs: infrastructureCRDs(g)})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(env.Stop()).To(Succeed()) })

	for _, path := range released(g, "templates/*.yaml") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			g := NewWithT(t)
			text := fill(g, path)
			objects, err := utilyaml.ToUnstructured(text)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(objects).NotTo(BeEmpty())
			for _, object := range objects {
				if *providers == "" && externalKind.MatchString(object.GetKind()) {
					continue
				}
				object.SetNamespace("default")
				g.Expect(env.Client.Create(t.Context(), &object, client.DryRunAll, client.FieldValidation("Strict"))).To(Succeed())
			}
			if !strings.Contains(filepath.Base(path), "-lab") {
				g.Expect(string(text)).NotTo(MatchRegexp(`kind: Lab|name: lab\b`))
			}
			if !bytes.Contains(text, []byte("kind: RKE2")) {
				return
			}
			validate := exec.CommandContext(t.Context(), drover, "validate", "-f", "-")
			validate.Stdin = bytes.NewReader(text)
			report, err := validate.CombinedOutput()
			g.Expect(err).NotTo(HaveOccurred(), "%s", report)
			g.Expect(string(report)).NotTo(ContainSubstring("warning:"))
		})
	}
}

func TestDockerBalancerForwardsBothPorts(t *testing.T) {
	g := NewWithT(t)
	type backend struct {
		Address string
		Weight  int
	}
	input := struct {
		FrontendControlPlanePort, BackendControlPlanePort string
		BackendServers                                    map[string]backend
		IPv6                                              bool
	}{"6443", "6443", map[string]backend{"a": {"fd00::1", 100}}, true}

	text := fill(g, "../../config/templates/parts/haproxy.cfg")
	parsed, err := template.New("").Funcs(template.FuncMap{"JoinHostPort": net.JoinHostPort}).Parse(string(text))
	g.Expect(err).NotTo(HaveOccurred())
	var config strings.Builder
	g.Expect(parsed.Execute(&config, input)).To(Succeed())
	g.Expect(config.String()).To(And(ContainSubstring("\n  server a [fd00::1]:6443 "), ContainSubstring("\n  server a [fd00::1]:9345 ")))
}
