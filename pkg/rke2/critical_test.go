package rke2_test

import (
	"cmp"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/yaml"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/rke2"
)

func settings(g Gomega, text string) rke2.CriticalSettings {
	var in struct {
		controlplanev1.SharedSpec `json:",inline"`

		Release string                   `json:"release"`
		Network clusterv1.ClusterNetwork `json:"network"`
	}
	g.Expect(yaml.UnmarshalStrict([]byte(text), &in)).To(Succeed())
	return rke2.ServerSpec{
		Version: cmp.Or(in.Release, "v1.35.7+rke2r1"), Node: &in.RKE2ConfigSpec, Server: &in.ServerConfig, Network: in.Network,
	}.CriticalSettings()
}

func TestChanges(t *testing.T) {
	const dropIn = "files: [{path: /etc/rancher/rke2/config.yaml.d/50-dns.yaml, content: 'cluster-domain: corp'}]"
	for name, c := range map[string]struct {
		running, wanted string
		changes         []string
	}{
		"other options are free": {wanted: "serverConfig: {ingressController: [traefik], tlsSan: [a], extraConfig: {debug: true}}"},
		"defaults spelt out": {wanted: `
serverConfig: {clusterDNS: 10.43.0.10, clusterDomain: cluster.local, supervisorMetrics: false, secretsEncryption: {provider: aescbc}}
network: {pods: {cidrBlocks: [10.42.0.0/16]}}`},
		"the DNS default follows both service ranges": {
			running: "network: {services: {cidrBlocks: [10.96.0.0/12, 'fd00::/112']}}",
			wanted:  "{network: {services: {cidrBlocks: [10.96.0.0/12, 'fd00::/112']}}, serverConfig: {clusterDNS: '10.96.0.10, FD00:0::A'}}",
		},
		"a field moves to extraConfig": {
			running: "serverConfig: {embeddedRegistry: true}", wanted: "agentConfig: {extraConfig: {embedded-registry: 'True'}}",
		},
		"a drop-in moves to a field": {running: dropIn, wanted: "serverConfig: {clusterDomain: corp}"},
		"the server's extraConfig wins": {
			wanted: "{agentConfig: {extraConfig: {enable-servicelb: true}}, serverConfig: {extraConfig: {enable-servicelb: false}}}",
		},
		"another Secret for the same kind of datastore": {
			running: "serverConfig: {externalDatastoreSecret: {name: a}}", wanted: "serverConfig: {externalDatastoreSecret: {name: b}}",
		},
		"a drop-in": {wanted: dropIn, changes: []string{"spec.files[0].content[cluster-domain]: cluster.local -> corp"}},
		"a drop-in that takes over the token, whose value is not repeated": {
			wanted:  "files: [{path: /etc/rancher/rke2/config.yaml.d/a.yaml, content: 'token: hush'}]",
			changes: []string{"spec.files[0].content[token]:  -> the file's own"},
		},
		"but it may be dropped": {running: "files: [{path: /etc/rancher/rke2/config.yaml.d/a.yaml, content: 'token: hush'}]"},
		"a drop-in with a datastore": {
			wanted:  "files: [{path: /etc/rancher/rke2/config.yaml.d/a.yaml, content: 'datastore-endpoint: hush'}]",
			changes: []string{"spec.files[0].content[datastore-endpoint]: embedded etcd -> external"},
		},
		"a removed key names its old field": {
			running: "serverConfig: {extraConfig: {egress-selector-mode: pod}}",
			changes: []string{"spec.serverConfig.extraConfig[egress-selector-mode]: pod -> agent"},
		},
		"a cloud provider turns RKE2's cloud controller off": {
			wanted:  "serverConfig: {cloudProviderName: external}",
			changes: []string{"spec.serverConfig.cloudProviderName: false -> true"},
		},
		"so that disabling it as well changes nothing": {
			running: "serverConfig: {extraConfig: {cloud-provider-name: aws}}",
			wanted:  "serverConfig: {cloudProviderName: external, disableComponents: {kubernetesComponents: [cloudController]}}",
		},
		"from v1.36, the key is left to the running servers": {
			running: "serverConfig: {cloudProviderName: external}",
			wanted:  "{release: v1.36.3+rke2r1, serverConfig: {cloudProviderName: external}}",
		},
		"unless the spec has a value for it": {
			running: "serverConfig: {cloudProviderName: external, extraConfig: {disable-cloud-controller: false}}",
			wanted:  "{release: v1.36.3+rke2r1, serverConfig: {cloudProviderName: external, extraConfig: {disable-cloud-controller: false}}}",
			changes: []string{"spec.serverConfig.extraConfig[disable-cloud-controller]: true -> false"},
		},
		"or a provider still implies it": {
			running: "{release: v1.36.3+rke2r1, serverConfig: {cloudProviderName: external}}",
			wanted:  "{release: v1.36.3+rke2r1, serverConfig: {cloudProviderName: harvester}}",
			changes: []string{"spec.serverConfig.cloudProviderName: false -> true"},
		},
		"another CNI":     {wanted: "serverConfig: {cni: cilium}", changes: []string{"spec.serverConfig.cni: canal -> cilium"}},
		"Multus is added": {wanted: "serverConfig: {extraConfig: {cni: [multus, canal]}}"},
		"another encryption key": {
			running: "serverConfig: {secretsEncryption: {encryptionKeySecret: {name: a}}}",
			wanted:  "serverConfig: {secretsEncryption: {encryptionKeySecret: {name: b}}}",
			changes: []string{"spec.serverConfig.secretsEncryption.encryptionKeySecret: a -> b"},
		},
		"the key's Secret is no longer named": {running: "serverConfig: {secretsEncryption: {encryptionKeySecret: {name: a}}}"},
		"appending": {
			wanted:  "{network: {pods: {cidrBlocks: [10.42.0.0/16]}}, serverConfig: {extraConfig: {cluster-cidr+: ['fd00::/56']}}}",
			changes: []string{"spec.serverConfig.extraConfig[cluster-cidr+]: 10.42.0.0/16 -> 10.42.0.0/16,fd00::/56"},
		},
		"the service range is reported once": {
			wanted:  "network: {services: {cidrBlocks: [10.96.0.0/12]}}",
			changes: []string{"the Cluster's spec.clusterNetwork.services: 10.43.0.0/16 -> 10.96.0.0/12"},
		},
		"every typed field": {
			wanted: `serverConfig: {clusterDNS: 10.43.0.53, clusterDomain: corp, embeddedRegistry: true, supervisorMetrics: true,
  secretsEncryption: {provider: secretbox}, externalDatastoreSecret: {name: a},
  disableComponents: {kubernetesComponents: [kubeProxy, cloudController]}}`,
			changes: []string{
				"spec.serverConfig.clusterDNS: 10.43.0.10 -> 10.43.0.53",
				"spec.serverConfig.clusterDomain: cluster.local -> corp",
				"spec.serverConfig.externalDatastoreSecret: embedded etcd -> external",
				"spec.serverConfig.disableComponents.kubernetesComponents: false -> true",
				"spec.serverConfig.embeddedRegistry: false -> true",
				"spec.serverConfig.secretsEncryption.provider: aescbc -> secretbox",
				"spec.serverConfig.supervisorMetrics: false -> true",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			var got []string
			for _, change := range settings(g, c.wanted).ChangesFrom(settings(g, c.running)) {
				got = append(got, fmt.Sprintf("%s: %s -> %s", change.Field, change.From, change.To))
			}
			g.Expect(got).To(Equal(c.changes))
		})
	}
}

func TestServersThatDisagreeAboutTheCNIMayEndUpWithEither(t *testing.T) {
	g := NewWithT(t)
	canal, cilium := settings(g, ""), settings(g, "serverConfig: {cni: cilium}")
	g.Expect(cilium.ChangesFrom(canal, canal, cilium)).To(BeEmpty())
	g.Expect(settings(g, "serverConfig: {cni: calico}").ChangesFrom(canal, canal, cilium)).To(HaveLen(1))
}
