package observe

import (
	"context"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/controlplane/internal/workload"
	"github.com/drover-capi/drover/pkg/pki"
	"github.com/drover-capi/drover/pkg/render"
)

// These bound the pause before a failed join check is repeated at rest. It grows while the joiner is unchanged.
const minJoinCheckPause, maxJoinCheckPause = 15 * time.Second, 10 * time.Minute

// joinCheck is the servers' latest answer about one joiner.
type joinCheck struct {
	joiner      workload.Joiner
	mismatches  state.Mismatches
	first, next time.Time
}

// readEndpoint checks whether a cluster already answers at the endpoint, before a first server is created.
func readEndpoint(ctx context.Context, seen *Observation) {
	observed := seen.State
	founding := !observed.Initialized || observed.Intent.Restore.Phase == controlplanev1.RestoreFounding
	if founding && len(observed.Machines) == 0 && observed.Cluster.HasEndpoint && observed.Cluster.InfrastructureReady {
		if endpoint := seen.Inventory.Cluster.Spec.ControlPlaneEndpoint.String(); seen.Workload.EndpointServes(
			ctx, endpoint,
		) {
			observed.Workload.ServingEndpoint = endpoint
		}
	}
}

// readMismatches asks the running servers whether they would accept a new one. It asks before a step, after a change to
// the token, CAs or endpoint, and periodically. If no server can be asked, the last answer about the same joiner
// stands.
func (o *Observer) readMismatches(ctx context.Context, seen *Observation, freshness Freshness) {
	observed, check := seen.State, &seen.memory.join
	if !observed.Initialized || observed.Secrets.Token != nil || observed.Intent.Restore.UnderWay() {
		*check = joinCheck{}
		return
	}
	joiner, complete := o.joinerOf(ctx, seen.Inventory)
	if !complete {
		return
	}
	if !reflect.DeepEqual(joiner, check.joiner) {
		*check = joinCheck{joiner: joiner, first: observed.Now}
	}
	// The steps of a deletion do not depend on the answer, and must not wait for it.
	deleting := slices.ContainsFunc(observed.Machines, func(m state.Machine) bool { return m.Deleting() })
	if nodes := answeringNodes(observed); len(nodes) > 0 &&
		(freshness == Live && !deleting || !observed.Now.Before(check.next)) {
		pause := min(max(observed.Now.Sub(check.first), minJoinCheckPause), maxJoinCheckPause)
		if check.ask(ctx, seen.Workload, nodes) {
			pause = maxJoinCheckPause
		}
		check.next = observed.Now.Add(pause)
	}

	observed.Workload.Mismatches = check.mismatches
}

// ask reports whether any server accepts the joiner. Like RKE2, it tries one server after another.
func (c *joinCheck) ask(ctx context.Context, cluster *workload.Cluster, nodes []string) bool {
	for _, node := range nodes {
		mismatches, err := cluster.TryJoin(ctx, node, c.joiner)
		if err != nil {
			ctrl.LoggerFrom(ctx).V(2).Info("Could not ask RKE2 whether a server could join", "Node", node, "err", err)
			continue
		}
		if c.mismatches = mismatches; mismatches.None() {
			return true
		}
	}
	return false
}

// answeringNodes lists the Nodes of the servers that are unlikely to cost a timeout.
func answeringNodes(observed *state.ControlPlane) []string {
	var nodes []string
	for i := range observed.Machines {
		m := &observed.Machines[i]
		if m.Node.PodReady(state.APIServer) && m.Etcd.FailingSince.IsZero() {
			nodes = append(nodes, m.Node.Name)
		}
	}
	return nodes
}

// joinerOf returns what a new server would rely on. It is incomplete without a token or the server CA.
func (o *Observer) joinerOf(ctx context.Context, inv *objects.Inventory) (joiner workload.Joiner, complete bool) {
	token, err := o.findSecret(ctx, inv, render.TokenSecretName(inv.Cluster.Name))
	if err != nil || token == nil {
		return joiner, false
	}
	joiner.Token, joiner.CAs = string(token.Data[render.ServerTokenKey]), map[pki.Purpose][]byte{}
	for purpose, secret := range inv.CAs {
		if secret != nil {
			joiner.CAs[purpose] = secret.Data[corev1.TLSCertKey]
		}
	}
	joiner.Hosts = []string{inv.Cluster.Spec.ControlPlaneEndpoint.Host}
	if spec := &inv.ControlPlane.Spec; spec.RegistrationMethod == controlplanev1.RegistrationAddress {
		joiner.Hosts = slices.Compact(append(joiner.Hosts, spec.RegistrationAddress))
	}
	return joiner, joiner.Token != "" && len(joiner.CAs[pki.ServerCA]) > 0 && !slices.Contains(joiner.Hosts, "")
}
