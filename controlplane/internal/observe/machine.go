package observe

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/cluster-api/util/conditions"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

func describeMachine(inv *objects.Inventory, server *objects.Server) state.Machine {
	cp, m := inv.ControlPlane, server.Machine
	machine := state.Machine{
		Name:               m.Name,
		Created:            m.CreationTimestamp.Time,
		FailureDomain:      m.Spec.FailureDomain,
		Version:            m.Spec.Version,
		Paused:             annotations.HasPaused(m),
		Orphan:             metav1.GetControllerOfNoCopy(m) == nil,
		Foreign:            foreign(inv, m),
		Differences:        objects.Differences(cp, server),
		CertificatesExpire: m.Status.CertificatesExpiryDate.Time,
		Bootstrapped: m.Spec.Bootstrap.DataSecretName != nil ||
			server.Config != nil && server.Config.Status.DataSecretName != "",
		// The provider ID survives a move, which drops the status.
		Provisioned: ptr.Deref(m.Status.Initialization.InfrastructureProvisioned, false) || m.Spec.ProviderID != "",
		Pending:     pending(m),
		BootReport:  bootReport(server.Config),
		JoinAddress: joinAddress(cp.Spec.RegistrationMethod, m.Status.Addresses),
		Ready:       conditions.IsTrue(m, clusterv1.MachineReadyCondition),
		Available:   conditions.IsTrue(m, clusterv1.MachineAvailableCondition),
		Unhealthy: conditions.IsFalse(m, clusterv1.MachineHealthCheckSucceededCondition) &&
			conditions.IsFalse(m, clusterv1.MachineOwnerRemediatedCondition),
		RemediateFirst: annotations.HasRemediateMachine(m),
		DeleteFirst:    metav1.HasAnnotation(m.ObjectMeta, clusterv1.DeleteMachineAnnotation),
		Replaces:       objects.RemediationFor.Lookup(m),
		Hooks:          hooks(m),
		Deletion:       Deletion(m),
		Node:           state.Node{Name: m.Status.NodeRef.Name},
	}
	if inv.Cluster != nil {
		machine.Conflicts = objects.Conflicts(inv, server)
	}
	machine.Deletion.HostGone = machine.Deletion.Phase == state.Terminating && server.Infrastructure == nil
	machine.Update = describeUpdate(inv, server, machine.Differences)
	machine.Update.Last = objects.LastUpdated(m)
	if m.Status.NodeInfo != nil {
		machine.KubeletVersion = m.Status.NodeInfo.KubeletVersion
	}
	for _, address := range m.Status.Addresses {
		machine.Addresses = append(machine.Addresses, address.Address)
	}
	return machine
}

// foreign names the other controller or bootstrap provider of a Machine that is not the control plane's.
func foreign(inv *objects.Inventory, m *clusterv1.Machine) string {
	if inv.ControlPlane.Controls(m) {
		return ""
	}
	if owner := metav1.GetControllerOfNoCopy(m); owner != nil {
		return fmt.Sprintf("%s %s controls it", owner.Kind, owner.Name)
	}
	if m.Spec.Bootstrap.ConfigRef.Kind != objects.ConfigKind {
		return "it is not bootstrapped by an " + objects.ConfigKind
	}
	return ""
}

// pending passes on what the bootstrap or the infrastructure provider says that it waits for.
func pending(m *clusterv1.Machine) string {
	for _, kind := range []string{
		clusterv1.MachineBootstrapConfigReadyCondition,
		clusterv1.MachineInfrastructureReadyCondition,
	} {
		if condition := conditions.Get(m, kind); condition != nil && condition.Status != metav1.ConditionTrue {
			return oneLine(condition.Message)
		}
	}
	return ""
}

func bootReport(config *bootstrapv1.RKE2Config) state.BootReport {
	if config == nil {
		return state.BootReport{}
	}
	const kind = bootstrapv1.BootstrapFailedCondition
	return state.BootReport{Failed: conditions.IsTrue(config, kind), Message: conditions.GetMessage(config, kind)}
}

// oneLine flattens the bulleted messages of Cluster API's conditions.
func oneLine(message string) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(strings.TrimPrefix(message, "* "), "\n* ", " ")), " ")
}

func joinAddress(method controlplanev1.RegistrationMethod, addresses clusterv1.MachineAddresses) string {
	first := func(kind clusterv1.MachineAddressType) string {
		for _, address := range addresses {
			if address.Type == kind {
				return address.Address
			}
		}
		return ""
	}
	switch method {
	case controlplanev1.RegistrationInternalOnly:
		return first(clusterv1.MachineInternalIP)
	case controlplanev1.RegistrationExternalOnly:
		return first(clusterv1.MachineExternalIP)
	case controlplanev1.RegistrationInternalFirst:
		return cmp.Or(first(clusterv1.MachineInternalIP), first(clusterv1.MachineExternalIP))
	default:
		return ""
	}
}

func hooks(m *clusterv1.Machine) state.Hooks {
	var found state.Hooks
	for _, key := range slices.Sorted(maps.Keys(m.Annotations)) {
		switch {
		case key == controlplanev1.MemberHookAnnotation:
			found.Member = true
		case key == controlplanev1.LoadBalancerHookAnnotation:
			found.LoadBalancer = true
		case strings.HasPrefix(key, clusterv1.PreDrainDeleteHookAnnotationPrefix):
			found.ForeignPreDrain = append(found.ForeignPreDrain, key)
		case strings.HasPrefix(key, clusterv1.PreTerminateDeleteHookAnnotationPrefix):
			found.ForeignPreTerminate = append(found.ForeignPreTerminate, key)
		}
	}
	return found
}

// phases maps the reasons of a Machine's Deleting condition. Any other reason says nothing of the drain, and so
// counts as before it.
var phases = map[string]state.Phase{
	clusterv1.MachineDeletingDrainingNodeReason:                     state.Draining,
	clusterv1.MachineDeletingWaitingForVolumeDetachReason:           state.Draining,
	clusterv1.MachineDeletingWaitingForPreTerminateHookReason:       state.PreTerminate,
	clusterv1.MachineDeletingWaitingForInfrastructureDeletionReason: state.Terminating,
	clusterv1.MachineDeletingWaitingForBootstrapDeletionReason:      state.Terminating,
	clusterv1.MachineDeletingDeletingNodeReason:                     state.Terminating,
	clusterv1.MachineDeletingDeletionCompletedReason:                state.Terminating,
}

// Deletion tells how far Cluster API has come with a Machine that is deleted.
func Deletion(m *clusterv1.Machine) state.Deletion {
	if m.DeletionTimestamp.IsZero() {
		return state.Deletion{}
	}
	progress := state.Deletion{
		Phase: state.PreDrain,
		Since: m.DeletionTimestamp.Time,
		DrainWaived: metav1.HasAnnotation(m.ObjectMeta, clusterv1.ExcludeNodeDrainingAnnotation) &&
			metav1.HasAnnotation(m.ObjectMeta, clusterv1.ExcludeWaitForNodeVolumeDetachAnnotation),
	}
	if condition := conditions.Get(m, clusterv1.MachineDeletingCondition); condition != nil &&
		condition.Status == metav1.ConditionTrue {
		progress.Phase, progress.Detail = cmp.Or(phases[condition.Reason], state.PreDrain), oneLine(condition.Message)
	}
	if times := m.Status.Deletion; times != nil {
		limits, drained := m.Spec.Deletion,
			cmp.Or(times.WaitForNodeVolumeDetachStartTime, times.WaitForPreTerminateHookStartTime)
		noteTimeout(&progress, "drain", times.NodeDrainStartTime, drained, limits.NodeDrainTimeoutSeconds)
		noteTimeout(&progress, "wait for volumes",
			times.WaitForNodeVolumeDetachStartTime, times.WaitForPreTerminateHookStartTime,
			limits.NodeVolumeDetachTimeoutSeconds)
	}
	return progress
}

// noteTimeout records the deadline of a deletion stage that is under way, or that a finished stage timed out.
func noteTimeout(progress *state.Deletion, stage string, began, ended metav1.Time, seconds *int32) {
	if began.IsZero() || ptr.Deref(seconds, 0) <= 0 {
		return
	}
	switch deadline := began.Add(time.Duration(*seconds) * time.Second); {
	case ended.IsZero():
		progress.Deadline = deadline
	case !ended.Time.Before(deadline):
		progress.TimedOut = cmp.Or(progress.TimedOut, stage)
	}
}
