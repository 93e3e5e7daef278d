package objects

import (
	"context"
	"fmt"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

// Manager is the flags of the manager that serves a control plane.
type Manager struct {
	controlplanev1.ManagerStatus

	// Namespace and WatchFilter bound its share of the fleet.
	Namespace, WatchFilter string
}

// SlotsTaken counts the manager's control planes that hold a rollout slot.
func (m *Manager) SlotsTaken(ctx context.Context, reader client.Reader) (int, error) {
	holders := client.MatchingLabels{controlplanev1.RolloutSlotLabel: ""}
	if m.WatchFilter != "" {
		holders[clusterv1.WatchLabel] = m.WatchFilter
	}
	var list controlplanev1.RKE2ControlPlaneList
	if err := reader.List(ctx, &list, client.InNamespace(m.Namespace), holders, client.UnsafeDisableDeepCopy); err != nil {
		return 0, fmt.Errorf("listing the control planes that roll: %w", err)
	}
	taken := 0
	for i := range list.Items {
		if list.Items[i].DeletionTimestamp.IsZero() {
			taken++
		}
	}
	return taken, nil
}

// Flags returns the manager's flags or, outside a manager, what one last reported of them.
func (i *Inventory) Flags() controlplanev1.ManagerStatus {
	if i.Manager != nil {
		return i.Manager.ManagerStatus
	}
	return i.ControlPlane.Status.Manager
}
