package act

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

func (a *Actor) excludeNode(ctx context.Context, server *objects.Server) error {
	machine := server.Machine
	if node := machine.Status.NodeRef.Name; node != "" && a.State.Initialized && a.State.Spec.ExcludeFromLoadBalancers {
		if err := a.patchNode(ctx, node, nodeMetadata{
			Labels: map[string]string{corev1.LabelNodeExcludeBalancers: "true"},
		}); err != nil {
			return fmt.Errorf("labelling Node %s: %w", node, err)
		}
	}
	// The patch is conditional on the UID alone, since nothing can undo the deletion. Cluster API writes a Machine's
	// status just after its deletion, so the resourceVersion that we saw is nearly always out of date.
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{%q:null}}}`,
		machine.UID, controlplanev1.LoadBalancerHookAnnotation)
	return markConflict(a.Client.Patch(ctx, machine, client.RawPatch(types.MergePatchType, patch)))
}

// release removes our hooks, so that Cluster API can power the host off. The planner asks for it only after it has seen
// a linearizable member list without the Machine's member.
func (a *Actor) release(ctx context.Context, step plan.Step) error {
	server := a.Server(step.Machine)
	if node := server.Node; node != nil {
		if err := a.retireNode(ctx, node, step.DeleteNode); err != nil {
			// Telling RKE2 is best effort: it must not keep the host from being powered off.
			ctrl.LoggerFrom(ctx).Info("Could not tell RKE2 that its server has left", "Node", node.Name, "err", err)
		}
	}
	return a.edit(ctx, server.Machine, func() { unhook(server.Machine) })
}

// retireNode makes RKE2 stop the host's control-plane pods. It runs at the release, for a server whose member
// left without RKE2 having been asked.
func (a *Actor) retireNode(ctx context.Context, node *corev1.Node, deleteNode bool) error {
	if deleteNode {
		return a.Workload.DeleteNode(ctx, node.Name, node.UID)
	}
	if a.State.Spec.Datastore != state.ManagedEtcd {
		return nil
	}
	return a.requestRemoval(ctx, node)
}

func unhook(machine *clusterv1.Machine) {
	delete(machine.Annotations, controlplanev1.LoadBalancerHookAnnotation)
	delete(machine.Annotations, controlplanev1.MemberHookAnnotation)
	if !machine.DeletionTimestamp.IsZero() {
		// Cluster API must not go back to a drain that the kubelet can no longer confirm.
		waiveDrain(machine)
	}
}

func waiveDrain(machine *clusterv1.Machine) {
	objects.Annotate(machine, clusterv1.ExcludeNodeDrainingAnnotation, "true")
	objects.Annotate(machine, clusterv1.ExcludeWaitForNodeVolumeDetachAnnotation, "true")
}

type nodeMetadata struct {
	// UID, if set, is a precondition.
	UID         types.UID         `json:"uid,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

func (a *Actor) patchNode(ctx context.Context, name string, metadata nodeMetadata) error {
	patch, err := json.Marshal(map[string]nodeMetadata{"metadata": metadata})
	if err != nil {
		return err
	}
	return a.Workload.WithNodes(ctx, func(ctx context.Context, nodes corev1client.NodeInterface) error {
		_, err := nodes.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
		return err
	})
}
