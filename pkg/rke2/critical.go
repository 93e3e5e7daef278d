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

// The keys that other keys depend on, or that are no plain option.
const (
	serviceCIDR = "service-cidr"
	clusterDNS  = "cluster-dns"
	datastore   = "datastore"
)

const (
	cloudProvider          = "cloud-provider-name"
	disableCloudController = "disable-cloud-controller"
)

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
}

// CriticalSettings holds the critical settings of one server, by RKE2's key.
type CriticalSettings map[string]setting

type setting struct {
	value string
	// field is where the value was set, and is empty for a default.
	field string
}

// CriticalChange is a critical setting that differs.
type CriticalChange struct {
	// Key is RKE2's name for the setting, or "datastore".
	Key string
	// Field is the path of the field to correct.
	Field    string
	From, To string
}

// CriticalSettingsOf returns what a server with this configuration would run with. It cannot see a file in config.yaml.d
// whose content is encoded or comes from another object.
func CriticalSettingsOf(spec *bootstrapv1.RKE2ConfigSpec, server *controlplanev1.ServerConfig, network clusterv1.ClusterNetwork) CriticalSettings {
	values := CriticalSettings{}
	values.readFields(server, network)
	values.readOptions(spec.AgentConfig.ExtraConfig, "spec.agentConfig.extraConfig")
	values.readOptions(server.ExtraConfig, "spec.serverConfig.extraConfig")
	values.readDropIns(spec.Files)

	// RKE2 turns its own cloud controller off beside any other, whatever the option says.
	if provider, named := values[cloudProvider]; named {
		values[disableCloudController] = setting{value: "true", field: provider.field}
		delete(values, cloudProvider)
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

// CriticalChanges lists, by key, the settings in which wanted differs from running.
func CriticalChanges(running, wanted CriticalSettings) []CriticalChange {
	var changes []CriticalChange
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		from, to := running[key], wanted[key]
		field := cmp.Or(to.field, from.field)
		// With no field on either side, a default has followed another key, whose own change says it all.
		if from.value != to.value && field != "" {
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
	v.set("secrets-encryption-provider", ptr.Deref(server.SecretsEncryption, controlplanev1.SecretsEncryption{}).Provider,
		at+"secretsEncryption.provider")
	v.enable("embedded-registry", server.EmbeddedRegistry, at+"embeddedRegistry")
	v.enable("supervisor-metrics", ptr.Deref(server.SupervisorMetrics, false), at+"supervisorMetrics")
	v.set(cloudProvider, server.CloudProviderName, at+"cloudProviderName")
	v.enable(disableCloudController,
		slices.Contains(server.DisableComponents.KubernetesComponents, controlplanev1.CloudController),
		at+"disableComponents.kubernetesComponents")

	kind := "embedded etcd"
	if server.ExternalDatastoreSecret != nil {
		kind = "external"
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
