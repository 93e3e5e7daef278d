package observe

import (
	"cmp"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

// describeMaintenance adds what the spec and the records say of windows, slots, snapshots and restores.
func describeMaintenance(inv *objects.Inventory, observed *state.ControlPlane) {
	cp, wanted := inv.ControlPlane, &observed.Spec.Maintenance
	wanted.Closed, wanted.Opens = state.WindowsClosed(cp.Spec.Maintenance.Windows, observed.Now)
	wanted.Held = metav1.HasAnnotation(cp.ObjectMeta, controlplanev1.RolloutHoldAnnotation)
	wanted.InPlace = cp.Spec.Maintenance.InPlace.Policy
	wanted.AllowAPIPause = ptr.Deref(cp.Spec.Maintenance.InPlace.AllowAPIPause, false)
	observed.Fleet = state.Fleet{
		Slots:   int(inv.Flags().MaxConcurrentRollouts),
		Holding: metav1.HasLabel(cp.ObjectMeta, controlplanev1.RolloutSlotLabel),
	}

	last := ptr.Deref(objects.LastSnapshot.Lookup(cp), controlplanev1.SnapshotStatus{})
	observed.Intent.LastSnapshot = state.SavedSnapshot{Name: last.Name, Time: last.Time.Time, Version: last.Version}
	if observed.Spec.Datastore != state.External {
		request := cp.Annotations[controlplanev1.SnapshotRequestAnnotation]
		wanted.SnapshotRequested = request != "" && request != last.Request
		wanted.SnapshotBeforeUpgrade = ptr.Deref(cp.Spec.Maintenance.Snapshots.BeforeUpgrade, false)
		wanted.MinUnusedPercent = int64(cp.Spec.Maintenance.Defragmentation.MinUnusedPercent)
	}

	request := cp.Spec.Restore
	observed.Spec.Restore = state.RestoreRequest{
		Snapshot: request.Snapshot, RequestedAt: request.RequestedAt.Time,
		Force: request.Force, AllowUnreachable: request.AllowUnreachable,
	}
	if begun := cp.BegunRestore(); begun != nil {
		observed.Intent.Restore = state.Restore{
			Snapshot: begun.Snapshot, Phase: begun.Phase, Since: begun.Since.Time,
			NoCopy: begun.Copy == "", Founder: begun.Founder, WorkersToReplace: begun.WorkersToReplace,
		}
	}
	if answer := objects.RestoreAnswer(cp); answer != nil {
		observed.Intent.RestoreAnswered = answer.RequestedAt.Time
	}
}

// fillInQuotas takes a member's quota from its arguments if its status has none, as with etcd 3.5.
func fillInQuotas(seen *Observation) {
	const defaultQuota = 2 << 30
	for i, server := range seen.Inventory.Servers {
		status := &seen.State.Machines[i].Etcd
		if status.Member == 0 || status.DBQuota > 0 {
			continue
		}
		if custom := objects.ServerConfigOf(seen.Inventory.ControlPlane, server.Machine).Etcd.CustomConfig; custom != nil {
			for _, arg := range custom.ExtraArgs {
				if value, found := strings.CutPrefix(strings.TrimLeft(arg, "-"), "quota-backend-bytes="); found {
					status.DBQuota, _ = strconv.ParseInt(value, 10, 64)
				}
			}
		}
		status.DBQuota = cmp.Or(status.DBQuota, defaultQuota)
	}
}
