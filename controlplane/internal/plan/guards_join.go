package plan

import (
	"fmt"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

// The guards in this file use what a running cluster has answered. If it could not be asked, they allow the step, since
// a remediation might otherwise wait for ever.

// endpointUnused keeps a second cluster from starting beside one whose Machines have been lost.
func endpointUnused(v *View, _ *Server) []Blocker {
	if v.Workload.ServingEndpoint == "" {
		return nil
	}
	return []Blocker{{
		Reason: controlplanev1.WaitEndpointInUse,
		What: fmt.Sprintf("a cluster already answers at %s, so a first server would start a second one",
			v.Workload.ServingEndpoint),
		Until: "you restore that cluster's Machines, with their configs, infrastructure objects and Secrets, " +
			"or power its servers off, or give the Cluster another endpoint",
	}}
}

// joinAccepted requires that the servers accept the token, the CAs and the endpoint that a new server would use. A
// failed or surplus server may be deleted all the same.
func joinAccepted(v *View, leaver *Server) []Blocker {
	wrong := v.Workload.Mismatches
	if wrong.None() || leaver != nil && (len(v.servers(active)) > v.Spec.Replicas || leaver.Unhealthy && !v.live(leaver)) {
		return nil
	}
	var blockers []Blocker
	refuse := func(what, until string) {
		blockers = append(blockers, Blocker{Reason: controlplanev1.WaitJoinRefused, What: what, Until: until})
	}
	if wrong.Token {
		refuse(fmt.Sprintf("the servers refuse the token in Secret %s-token, so no new one could join", v.Cluster.Name),
			"you put back the token that they run with")
	}
	for _, suffix := range wrong.CAs {
		refuse(fmt.Sprintf("the CA in Secret %s-%s is not the one that the servers run with", v.Cluster.Name, suffix),
			"you put theirs back")
	}
	for _, host := range wrong.Hosts {
		refuse(fmt.Sprintf("the servers' certificates do not cover %s, "+
			"the Cluster's endpoint or spec.registrationAddress", host),
			"you change it back, and roll the new name out in spec.serverConfig.tlsSan first")
	}
	return blockers
}

// oldNodesGone waits for the Nodes of servers that have left. A new server of the same name would register as such a
// Node, and RKE2 would then stop its etcd. Repairs do not wait, since most hosts have a new name.
func oldNodesGone(v *View, _ *Server) []Blocker {
	if len(v.Workload.DeletedNodes) == 0 {
		return nil
	}
	return []Blocker{{
		Reason: controlplanev1.WaitNodeDeletion,
		What:   "a finalizer holds the Node of a server that has left: " + some(v.Workload.DeletedNodes),
		Until:  "the finalizer is removed",
	}}
}
