package rke2

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

// The keys that other keys depend on, or that are not plain options.
const (
	serviceCIDR            = "service-cidr"
	clusterDNS             = "cluster-dns"
	cloudProvider          = "cloud-provider-name"
	disableCloudController = "disable-cloud-controller"
	cni                    = "cni"
	datastore              = "datastore"
	encryptionKey          = "the Secret with the encryption key"
)

const externalDatastore = "external"

// unchecked holds the settings that RKE2 lets a joiner differ in, with what is wrong with changing each.
var unchecked = map[string]string{
	cni:           "RKE2 does not support another CNI in a running cluster",
	encryptionKey: "only a cluster's first server is given a key, so rotate it with `rke2 secrets-encrypt` instead",
}

// defaults are the values that RKE2 gives to keys that are not set. That of cluster-dns follows service-cidr.
var defaults = map[string]string{
	"cluster-cidr":                "10.42.0.0/16",
	serviceCIDR:                   "10.43.0.0/16",
	"cluster-domain":              "cluster.local",
	disableCloudController:        "false",
	"enable-servicelb":            "false",
	"egress-selector-mode":        "agent",
	"embedded-registry":           "false",
	"supervisor-metrics":          "false",
	"secrets-encryption-provider": "aescbc",
	cni:                           "canal",
}

// CriticalSettings holds, by RKE2's key, the settings of one server that no rollout can change.
type CriticalSettings map[string]setting

type setting struct {
	value string
	// field is where the value was set, and is empty for a default.
	field string
	// open is set where the spec leaves the value to PinCloudController, and so to the running servers.
	open bool
}

// CriticalChange is a critical setting that differs.
type CriticalChange struct {
	// Key is RKE2's name for the setting, if it has one.
	Key string
	// Field is the path of the field to correct.
	Field    string
	From, To string
}

// Harm says what is wrong with the change.
func (c CriticalChange) Harm() string {
	return cmp.Or(unchecked[c.Key], "a new server could not join the running ones")
}

// ServerSpec is what a server is made from.
type ServerSpec struct {
	Version string
	Node    *bootstrapv1.RKE2ConfigSpec
	Server  *controlplanev1.ServerConfig
	Network clusterv1.ClusterNetwork
}

// CriticalSettings returns what the server would run with.
func (s ServerSpec) CriticalSettings() CriticalSettings {
	values := s.written()
	if provider, named := values[cloudProvider]; named {
		_, explicit := values[disableCloudController]
		switch {
		case impliesNoCloudController(s.Version, provider.value):
			values[disableCloudController] = setting{value: "true", field: provider.field}
		case !explicit:
			values[disableCloudController] = setting{value: "false", field: provider.field, open: true}
		}
		delete(values, cloudProvider)
	}
	if plugins, named := values[cni]; named {
		// Multus can be added in front of any other.
		others := slices.DeleteFunc(strings.Split(plugins.value, ","), func(plugin string) bool {
			return plugin == "multus"
		})
		values.set(cni, strings.Join(others, ","), plugins.field)
	}
	for key, value := range defaults {
		if values[key].value == "" {
			values[key] = setting{value: value}
		}
	}
	if values[clusterDNS].value == "" {
		values[clusterDNS] = setting{value: tenthAddresses(values[serviceCIDR].value)}
	}
	return values
}

// written returns the settings that the spec itself makes.
func (s ServerSpec) written() CriticalSettings {
	values := CriticalSettings{}
	values.readFields(s.Server, s.Network)
	values.readOptions(s.Node.AgentConfig.ExtraConfig, "spec.agentConfig.extraConfig")
	values.readOptions(s.Server.ExtraConfig, "spec.serverConfig.extraConfig")
	values.readDropIns(s.Node.Files)
	return values
}

// ChangesFrom lists, by key, the settings in which a new server with these would differ from one of a cluster's
// servers. If the cluster's servers disagree about a setting that RKE2 does not check, any of their values is allowed,
// since otherwise none would be.
func (v CriticalSettings) ChangesFrom(server CriticalSettings, cluster ...CriticalSettings) []CriticalChange {
	var changes []CriticalChange
	for _, key := range slices.Sorted(maps.Keys(v)) {
		from, to := server[key], v[key]
		inUse := unchecked[key] != "" &&
			slices.ContainsFunc(cluster, func(other CriticalSettings) bool { return other[key].value == to.value })
		// With no field on either side, this is a default that follows another key, whose own change is reported.
		if field := cmp.Or(to.field, from.field); from.value != to.value && field != "" && !to.open && !inUse {
			changes = append(changes, CriticalChange{Key: key, Field: field, From: from.value, To: to.value})
		}
	}
	return changes
}

func (v CriticalSettings) readFields(server *controlplanev1.ServerConfig, network clusterv1.ClusterNetwork) {
	const at = "spec.serverConfig."
	v.set("cluster-cidr", strings.Join(network.Pods.CIDRBlocks, ","), "the Cluster's spec.clusterNetwork.pods")
	v.set(serviceCIDR, strings.Join(network.Services.CIDRBlocks, ","), "the Cluster's spec.clusterNetwork.services")
	v.set(clusterDNS, server.ClusterDNS, at+"clusterDNS")
	v.set("cluster-domain", server.ClusterDomain, at+"clusterDomain")
	v.set(cni, string(server.CNI), at+"cni")
	encryption := ptr.Deref(server.SecretsEncryption, controlplanev1.SecretsEncryption{})
	v.set("secrets-encryption-provider", encryption.Provider, at+"secretsEncryption.provider")
	if secret := encryption.EncryptionKeySecret; secret != nil {
		v.set(encryptionKey, secret.Name, at+"secretsEncryption.encryptionKeySecret")
	}
	v.enable("embedded-registry", server.EmbeddedRegistry, at+"embeddedRegistry")
	v.enable("supervisor-metrics", ptr.Deref(server.SupervisorMetrics, false), at+"supervisorMetrics")
	v.set(cloudProvider, server.CloudProviderName, at+"cloudProviderName")
	v.enable(disableCloudController,
		slices.Contains(server.DisableComponents.KubernetesComponents, controlplanev1.CloudController),
		at+"disableComponents.kubernetesComponents")

	kind := "embedded etcd"
	if server.ExternalDatastoreSecret != nil {
		kind = externalDatastore
	}
	v[datastore] = setting{value: kind, field: at + "externalDatastoreSecret"}
}

func (v CriticalSettings) enable(key string, on bool, field string) {
	if on {
		v.set(key, "true", field)
	}
}

// set stores a value in one spelling, so that equal meanings compare equal.
func (v CriticalSettings) set(key, value, field string) {
	if value == "" {
		delete(v, key)
		return
	}
	items := strings.Split(value, ",")
	for i, item := range items {
		item = strings.TrimSpace(item)
		if prefix, err := netip.ParsePrefix(item); err == nil {
			item = prefix.Masked().String()
		} else if address, err := netip.ParseAddr(item); err == nil {
			item = address.String()
		} else if on, err := strconv.ParseBool(item); err == nil {
			item = strconv.FormatBool(on)
		}
		items[i] = item
	}
	v[key] = setting{value: strings.Join(items, ","), field: field}
}

func tenthAddresses(cidrs string) string {
	var addresses []string
	for cidr := range strings.SplitSeq(cidrs, ",") {
		if prefix, err := netip.ParsePrefix(cidr); err == nil {
			address := prefix.Addr()
			for range 10 {
				address = address.Next()
			}
			addresses = append(addresses, address.String())
		}
	}
	return strings.Join(addresses, ",")
}
