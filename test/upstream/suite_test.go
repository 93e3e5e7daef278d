// Package upstream runs Cluster API's own end-to-end specs, unchanged, and our lifecycle specs, from the shipped
// templates. Only the set-up knows whether the infrastructure is the lab or Docker.
package upstream

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/klog/v2"
	capie2e "sigs.k8s.io/cluster-api/test/e2e"
	"sigs.k8s.io/cluster-api/test/framework"
	"sigs.k8s.io/cluster-api/test/framework/clusterctl"
	ctrl "sigs.k8s.io/controller-runtime"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/test/blueprint"
)

var (
	image    = flag.String("image", "", "Run on CAPD, with the managers as Pods from this image.")
	realRKE2 = flag.Bool("real-rke2", false, "With -image: use kind and privileged hosts, which download real RKE2.")
	// infrastructure names the provider under which the clusters run.
	infrastructure = new("lab")

	ctx       = context.Background()
	release   = must(filepath.Abs("../../out/release"))
	artifacts = must(filepath.Abs("../../out/upstream"))

	site       management
	proxy      framework.ClusterProxy
	specConfig = &clusterctl.E2EConfig{
		Variables: map[string]string{capie2e.KubernetesVersion: blueprint.Version},
		Intervals: map[string][]string{
			"default/wait-cluster":             {"5m", "1s"},
			"default/wait-control-plane":       {"20m", "2s"},
			"default/wait-worker-nodes":        {"15m", "2s"},
			"default/wait-machines":            {"10m", "2s"},
			"default/wait-machine-provisioned": {"10m", "2s"},
			"default/wait-delete-cluster":      {"5m", "2s"},
			"default/check-machines-stable":    {"10s", "2s"},
		},
	}
)

// management is a management cluster with Drover installed.
type management struct {
	Kubeconfig       string
	ClusterctlConfig string
	// Lab is the folder of its lab, if it has one.
	Lab string
}

func TestUpstream(t *testing.T) {
	if *image != "" {
		*infrastructure = "docker"
	}
	RegisterFailHandler(Fail)
	ctrl.SetLogger(GinkgoLogr)
	klog.SetLogger(GinkgoLogr)
	RunSpecs(t, "Cluster API's specs")
}

var _ = SynchronizedBeforeSuite(func() []byte {
	Expect(os.RemoveAll(artifacts)).To(Succeed())
	Expect(os.MkdirAll(artifacts, 0o750)).To(Succeed())
	if *realRKE2 {
		return must(json.Marshal(startKind()))
	}
	return must(json.Marshal(startLab()))
}, func(shared []byte) {
	Expect(json.Unmarshal(shared, &site)).To(Succeed())
	proxy = framework.NewClusterProxy("management", site.Kubeconfig, scheme())
})

func scheme() *runtime.Scheme {
	s := runtime.NewScheme()
	framework.TryAddDefaultSchemes(s)
	Expect(bootstrapv1.AddToScheme(s)).To(Succeed())
	Expect(controlplanev1.AddToScheme(s)).To(Succeed())
	return s
}

// withTemplates writes a clusterctl configuration under which a release of the infrastructure provider has our templates.
func withTemplates(config []byte, providerVersion string) string {
	overrides := filepath.Join(artifacts, "overrides")
	folder := filepath.Join(overrides, "infrastructure-"+*infrastructure, providerVersion)
	Expect(os.CopyFS(folder, os.DirFS(filepath.Join(release, "templates")))).To(Succeed(), "run `make release` first")

	kustomize := exec.CommandContext(ctx, "go", "tool", "kustomize", "build", "--load-restrictor=LoadRestrictionsNone",
		filepath.Join("remediation", *infrastructure), "-o", filepath.Join(folder, "cluster-template-kcp-remediation.yaml"))
	kustomize.Stderr = GinkgoWriter
	Expect(kustomize.Run()).To(Succeed())

	path := filepath.Join(artifacts, "clusterctl.yaml")
	config = append(config, "\noverridesFolder: "+string(must(json.Marshal(overrides)))+"\n"...)
	Expect(os.WriteFile(path, config, 0o600)).To(Succeed())
	return path
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
