package objects

import (
	"fmt"
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/nodespec"
	"github.com/drover-capi/drover/pkg/rke2"
)

// impliedSetting is the difference reported for a server whose config.yaml would mean something else under the spec's
// version.
const impliedSetting = "disable-cloud-controller, which that version no longer implies"

// RunningVersion returns the version that the kubelet reports, or else the Machine's. They can differ, because an
// air-gapped server runs whatever its image holds.
func RunningVersion(machine *clusterv1.Machine) string {
	if node := machine.Status.NodeInfo; node != nil {
		if _, err := rke2.ParseVersion(node.KubeletVersion); err == nil {
			return node.KubeletVersion
		}
	}
	return machine.Spec.Version
}

func specOf(cp *controlplanev1.RKE2ControlPlane, network clusterv1.ClusterNetwork) rke2.ServerSpec {
	return rke2.ServerSpec{
		Version: cp.Spec.Version, Node: &cp.Spec.RKE2ConfigSpec, Server: &cp.Spec.ServerConfig, Network: network,
	}
}

// madeFrom returns what a server was made from. Whatever it does not record is assumed to match the spec.
func madeFrom(spec rke2.ServerSpec, server *Server) rke2.ServerSpec {
	if recorded := ServerConfig.Lookup(server.Machine); recorded != nil {
		spec.Server = recorded
	} else {
		spec.Server = spec.PinCloudController()
	}
	if recorded := ClusterNetwork.Lookup(server.Machine); recorded != nil {
		spec.Network = *recorded
	}
	if server.Config != nil {
		spec.Node = &server.Config.Spec
	}
	spec.Version = RunningVersion(server.Machine)
	return spec
}

// inEffect adds the defaults that the control plane was founded with, as the bootstrap provider does.
func inEffect(cp *controlplanev1.RKE2ControlPlane, spec rke2.ServerSpec) rke2.CriticalSettings {
	spec.Node = nodespec.PlainDropIns(*spec.Node)
	spec.Server = new(nodespec.InEffect(*spec.Server, cp.Annotations))
	return spec.CriticalSettings()
}

// WantedSettings returns the critical settings that a control plane asks for.
func WantedSettings(cp *controlplanev1.RKE2ControlPlane, network clusterv1.ClusterNetwork) rke2.CriticalSettings {
	return inEffect(cp, specOf(cp, network))
}

// RunningSettings returns the critical settings of each of a control plane's servers.
func RunningSettings(
	cp *controlplanev1.RKE2ControlPlane, network clusterv1.ClusterNetwork, servers ...*Server,
) []rke2.CriticalSettings {
	settings := make([]rke2.CriticalSettings, len(servers))
	for i, server := range servers {
		settings[i] = inEffect(cp, madeFrom(specOf(cp, network), server))
	}
	return settings
}

// clusterSettings returns the settings of the servers that have joined, or of all if none is known to have.
func clusterSettings(inv *Inventory) []rke2.CriticalSettings {
	joined := slices.DeleteFunc(slices.Clone(inv.Servers), func(s *Server) bool {
		return !s.Machine.Status.NodeRef.IsDefined()
	})
	if len(joined) == 0 {
		joined = inv.Servers
	}
	return RunningSettings(inv.ControlPlane, inv.Cluster.Spec.ClusterNetwork, joined...)
}

// Conflicts lists the changes for which a server made from the spec must not join this one.
func Conflicts(inv *Inventory, server *Server) []string {
	cp, network := inv.ControlPlane, inv.Cluster.Spec.ClusterNetwork
	wanted, running := WantedSettings(cp, network), RunningSettings(cp, network, server)[0]
	if len(wanted.ChangesFrom(running)) == 0 {
		return nil
	}
	var conflicts []string
	for _, c := range wanted.ChangesFrom(running, clusterSettings(inv)...) {
		conflicts = append(conflicts, fmt.Sprintf("%s changes %s from %q to %q: %s", c.Field, c.Key, c.From, c.To, c.Harm()))
	}
	return conflicts
}

// newServerConfig is the serverConfig that a new Machine records, and that its bootstrap data is made from.
func newServerConfig(inv *Inventory) *controlplanev1.ServerConfig {
	return specOf(inv.ControlPlane, inv.Cluster.Spec.ClusterNetwork).PinCloudController(clusterSettings(inv)...)
}

// SpeltOut returns the spec's serverConfig with all that Drover adds to it for the cluster's servers.
func SpeltOut(inv *Inventory) controlplanev1.ServerConfig {
	cp := inv.ControlPlane
	config := nodespec.InEffect(cp.Spec.ServerConfig, cp.Annotations)
	pinned := func(c *controlplanev1.ServerConfig) bool {
		return slices.Contains(c.DisableComponents.KubernetesComponents, controlplanev1.CloudController)
	}
	if !pinned(&config) && specOf(cp, clusterv1.ClusterNetwork{}).NamesCloudProvider() &&
		slices.ContainsFunc(inv.Servers, func(s *Server) bool { return pinned(ServerConfigOf(cp, s.Machine)) }) {
		disabled := &config.DisableComponents.KubernetesComponents
		*disabled = append(slices.Clone(*disabled), controlplanev1.CloudController)
	}
	return config
}

// unpinned leaves out what newServerConfig may add, so that it never makes a server outdated.
func unpinned(config *controlplanev1.ServerConfig) *controlplanev1.ServerConfig {
	config = config.DeepCopy()
	disabled := &config.DisableComponents
	disabled.KubernetesComponents = slices.DeleteFunc(disabled.KubernetesComponents,
		func(c controlplanev1.KubernetesComponent) bool {
			return c == controlplanev1.CloudController
		})
	return config
}

// losesImpliedSetting reports whether a server would disagree with its peers if only its version were changed.
func losesImpliedSetting(cp *controlplanev1.RKE2ControlPlane, server *Server) bool {
	before := madeFrom(specOf(cp, clusterv1.ClusterNetwork{}), server)
	after := before
	after.Version = cp.Spec.Version
	return len(before.CriticalSettings().ChangesFrom(after.CriticalSettings())) > 0
}
