package webhook

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
)

// checkAgainstServers refuses a change after which no new server could join. It compares with the servers and not with
// the previous spec, so that two edits cannot add up to a skipped minor version, and a change can always be reverted.
//
// It reads only what the edit calls for: a whole fleet may be upgraded at once, and admission has ten seconds.
func (h controlPlaneHook) checkAgainstServers(
	ctx context.Context, f *findings, old, cp *controlplanev1.RKE2ControlPlane,
) error {
	newVersion := cp.Spec.Version != old.Spec.Version
	reconfigured := !equality.Semantic.DeepEqual(old.Spec.RKE2ConfigSpec, cp.Spec.RKE2ConfigSpec) ||
		!equality.Semantic.DeepEqual(old.Spec.ServerConfig, cp.Spec.ServerConfig)
	if !newVersion && !reconfigured {
		return nil
	}
	servers, err := h.running(ctx, old)
	if err != nil {
		return err
	}
	if newVersion && awaitsRestoredServer(cp) && cp.Spec.Version != "" {
		f.warn(specAt.Child("version"), "is checked against the snapshot; if the restore is refused, set it back")
	} else if newVersion {
		f.versionChange(&cp.Spec, servers)
	}
	if reconfigured {
		return h.checkSettings(ctx, f, old, cp, servers)
	}
	return nil
}

// awaitsRestoredServer reports whether the next server starts from a snapshot, and so joins none of the present ones.
func awaitsRestoredServer(cp *controlplanev1.RKE2ControlPlane) bool {
	answer := ptr.Deref(objects.RestoreAnswer(cp), controlplanev1.RestoreStatus{})
	begun := ptr.Deref(cp.BegunRestore(), controlplanev1.RestoreStatus{})
	return cp.Spec.Restore.RequestedAt.After(answer.RequestedAt.Time) ||
		begun.Phase == controlplanev1.RestoreClearing || begun.Phase == controlplanev1.RestoreFounding
}

// running returns the Machines of the servers that have joined. Until one has, a mistake in the spec can still be corrected.
func (h controlPlaneHook) running(ctx context.Context, cp *controlplanev1.RKE2ControlPlane) ([]clusterv1.Machine, error) {
	owned, err := h.machinesOf(ctx, cp)
	if err != nil {
		return nil, err
	}
	joined := slices.DeleteFunc(slices.Clone(owned), func(m clusterv1.Machine) bool { return !m.Status.NodeRef.IsDefined() })
	switch {
	case len(joined) > 0 || !cp.HasStarted(nil):
		return joined, nil
	case len(owned) > 0:
		// The cluster has started but no Machine has a NodeRef: a move drops their status, and the founder starts
		// before its Node is known.
		return owned, nil
	}
	// With no Machine left, a stand-in at the control plane's version represents the cluster's data.
	return []clusterv1.Machine{{Spec: clusterv1.MachineSpec{Version: cmp.Or(cp.Status.Version, cp.Spec.Version)}}}, nil
}
