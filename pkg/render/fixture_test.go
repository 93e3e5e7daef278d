package render_test

import (
	"context"
	"encoding/base64"
	"testing"

	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v2"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/manifest"
	"github.com/drover-capi/drover/pkg/pki"
	"github.com/drover-capi/drover/pkg/render"
)

const (
	namespace      = "shop"
	configPath     = "/etc/rancher/rke2/config.yaml"
	registriesPath = "/etc/rancher/rke2/registries.yaml"
)

var roles = []render.Role{render.Founder, render.Joiner, render.Worker}

type objects map[render.Ref]map[string][]byte

func (o objects) lookup(_ context.Context, ref render.Ref) (map[string][]byte, bool, error) {
	data, found := o[ref]
	return data, found, nil
}

func secret(name string) render.Ref {
	return render.Ref{Kind: render.Secret, Namespace: namespace, Name: name}
}

func configMap(name string) render.Ref {
	return render.Ref{Kind: render.ConfigMap, Namespace: namespace, Name: name}
}

// minimal has no spec. Like every secret value in these tests, its tokens and keys contain "hush".
func minimal(role render.Role) render.Input {
	return render.Input{
		Role:         role,
		Snapshot:     map[render.Role]string{render.Restorer: "monday-1767225600"}[role],
		Version:      "v1.34.3+rke2r1",
		Namespace:    namespace,
		EndpointHost: "fd00::1",
		JoinHost:     "fd00::2",
		Tokens:       render.Tokens{Server: "hush-server", Agent: "hush-agent", Bootstrap: "hush.worker", CAHash: "ca"},
		CAs:          map[pki.Purpose]pki.KeyPair{pki.ServerCA: {Cert: []byte("certificate\n"), Key: []byte("hush key\n")}},
		Network: clusterv1.ClusterNetwork{
			Pods:     clusterv1.NetworkRanges{CIDRBlocks: []string{"10.42.0.0/16", "fd42::/56"}},
			Services: clusterv1.NetworkRanges{CIDRBlocks: []string{"10.43.0.0/16"}},
		},
	}
}

func full(t *testing.T, role render.Role) (render.Input, objects) {
	t.Helper()
	g := NewWithT(t)
	read, findings := (&manifest.Input{Paths: []string{"testdata/full.yaml"}}).Read(nil)
	g.Expect(findings).To(BeEmpty())
	var controlPlane controlplanev1.RKE2ControlPlane
	g.Expect(read[0].Decode(&controlPlane)).To(Succeed())
	all := objects{}
	for _, object := range read[1:] {
		typed := map[string]client.Object{"Secret": &corev1.Secret{}, "ConfigMap": &corev1.ConfigMap{}}[object.GetKind()]
		g.Expect(object.Decode(typed)).To(Succeed())
		all[render.Ref{Kind: render.Kind(object.GetKind()), Namespace: namespace, Name: object.GetName()}] = render.DataOf(typed)
	}
	in := minimal(role)
	in.Spec, in.Server, in.Manifests = controlPlane.Spec.RKE2ConfigSpec, controlPlane.Spec.ServerConfig, controlPlane.Spec.ManifestsConfigMapReference
	return in, all
}

func mustRender(t *testing.T, in render.Input, all objects) render.Result {
	t.Helper()
	result, err := render.Node(t.Context(), in, all.lookup)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return result
}

type writtenFile struct {
	Path, Owner, Permissions, Encoding, Content string
}

// filesOf reads a cloud-config with a YAML 1.1 parser that had no part in writing it.
func filesOf(g Gomega, cloudConfig []byte) map[string]writtenFile {
	var document struct {
		Files []writtenFile `yaml:"write_files"`
	}
	g.Expect(yaml.Unmarshal(cloudConfig, &document)).To(Succeed(), "%s", cloudConfig)
	files := map[string]writtenFile{}
	for _, file := range document.Files {
		if file.Encoding == "base64" {
			content, err := base64.StdEncoding.DecodeString(file.Content)
			g.Expect(err).NotTo(HaveOccurred())
			file.Content = string(content)
		}
		g.Expect(files).NotTo(HaveKey(file.Path))
		files[file.Path] = file
	}
	return files
}
