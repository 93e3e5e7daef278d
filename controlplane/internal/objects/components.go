package objects

import (
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

// ServerConfigOf is the serverConfig that a Machine runs with: the one it records, or else the spec's.
func ServerConfigOf(cp *controlplanev1.RKE2ControlPlane, machine *clusterv1.Machine) *controlplanev1.ServerConfig {
	if recorded := ServerConfig.Lookup(machine); recorded != nil {
		return recorded
	}
	return &cp.Spec.ServerConfig
}

// Components lists the static pods that a Machine should run.
func Components(cp *controlplanev1.RKE2ControlPlane, machine *clusterv1.Machine) []state.Component {
	server := ServerConfigOf(cp, machine)
	var components []state.Component
	if server.ExternalDatastoreSecret == nil {
		components = append(components, state.Etcd)
	}
	components = append(components, state.APIServer, state.ControllerManager)
	if !slices.Contains(server.DisableComponents.KubernetesComponents, controlplanev1.Scheduler) {
		components = append(components, state.Scheduler)
	}
	return components
}

var podConditions = map[state.Component]string{
	state.Etcd:              controlplanev1.EtcdPodHealthyCondition,
	state.APIServer:         controlplanev1.APIServerPodHealthyCondition,
	state.ControllerManager: controlplanev1.ControllerManagerPodHealthyCondition,
	state.Scheduler:         controlplanev1.SchedulerPodHealthyCondition,
}

// PodCondition is the Machine condition that reports on a component.
func PodCondition(component state.Component) string {
	return podConditions[component]
}
