package cli

import (
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/nodespec"
	"github.com/drover-capi/drover/pkg/render"
)

// addServerDefaults gives a server what the controller adds to its spec. A control plane counts as new unless its
// annotations say that it has started.
func (n *node) addServerDefaults() {
	in := &n.input
	if in.Role == render.Worker {
		return
	}
	if n.registration == controlplanev1.RegistrationAddress {
		in.RegistrationHost = in.JoinHost
	}
	defaults := n.subject.GetAnnotations()
	if _, started := defaults[controlplanev1.InitializedAnnotation]; !started {
		var cluster clusterParts
		if found, _, _ := n.catalog.related(n.subject, in.Role); len(found) == 1 {
			_ = found[0].Decode(&cluster) // Its faults have been reported.
		}
		defaults = nodespec.FoundingDefaults(clusterv1.ClusterNetwork{
			ServiceDomain: cluster.Spec.ClusterNetwork.ServiceDomain,
		})
	}
	in.Server = nodespec.InEffect(in.Server, defaults)
}
