package objects

import (
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/external"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/conditions"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

// Version is the version that the control plane's Machines get.
func Version(cp *controlplanev1.RKE2ControlPlane) string {
	return "v" + strings.TrimPrefix(cp.Spec.Version, "v")
}

// NewInfrastructure clones the infrastructure template for a new Machine.
func NewInfrastructure(
	inv *Inventory, template *unstructured.Unstructured, name string,
) (*unstructured.Unstructured, error) {
	owner := provisionalOwner(inv)
	clone, err := external.GenerateTemplate(&external.GenerateTemplateInput{
		Template: template,
		TemplateRef: &corev1.ObjectReference{
			APIVersion: template.GetAPIVersion(), Kind: template.GetKind(),
			Namespace: template.GetNamespace(), Name: template.GetName(),
		},
		Namespace:   inv.ControlPlane.Namespace,
		Name:        name,
		ClusterName: inv.Cluster.Name,
		OwnerRef:    &owner,
	})
	if err != nil {
		return nil, err
	}
	SyncMetadata(inv, clone)
	return clone, nil
}

// NewConfig is the RKE2Config of a new Machine.
func NewConfig(inv *Inventory, name string) *bootstrapv1.RKE2Config {
	spec := &inv.ControlPlane.Spec.RKE2ConfigSpec
	config := &bootstrapv1.RKE2Config{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       inv.ControlPlane.Namespace,
			Name:            name,
			OwnerReferences: []metav1.OwnerReference{provisionalOwner(inv)},
			Annotations:     map[string]string{controlplanev1.ConfigDigestAnnotation: digest(spec)},
		},
		Spec: *spec.DeepCopy(),
	}
	SyncMetadata(inv, config)
	return config
}

// provisionalOwner returns the owner reference for a new RKE2Config or infrastructure object. It lets the garbage
// collector delete one whose Machine was never created. It is not a controller reference, because the Machine becomes
// the controller.
func provisionalOwner(inv *Inventory) metav1.OwnerReference {
	owner := inv.ControllerReference()
	owner.Controller, owner.BlockOwnerDeletion = nil, nil
	return owner
}

// NewMachine builds a new Machine. Its RKE2Config and infrastructure object have the same name as it does.
func NewMachine(
	inv *Inventory, creation *Creation, failureDomain string, replaces *state.Remediation,
) (*clusterv1.Machine, error) {
	cp := inv.ControlPlane
	machine := &clusterv1.Machine{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   cp.Namespace,
			Name:        creation.Name,
			Annotations: map[string]string{controlplanev1.ManifestsAnnotation: manifests(cp)},
			// Without it, a Machine deleted before Cluster API has seen it would vanish and leave its RKE2Config and
			// infrastructure object behind.
			Finalizers: []string{clusterv1.MachineFinalizer},
		},
		Spec: clusterv1.MachineSpec{
			ClusterName:   inv.Cluster.Name,
			Version:       Version(cp),
			FailureDomain: failureDomain,
			InfrastructureRef: clusterv1.ContractVersionedObjectReference{
				APIGroup: creation.Infrastructure.Group, Kind: creation.Infrastructure.Kind, Name: creation.Name,
			},
			Bootstrap: clusterv1.Bootstrap{ConfigRef: clusterv1.ContractVersionedObjectReference{
				APIGroup: bootstrapv1.GroupVersion.Group, Kind: ConfigKind, Name: creation.Name,
			}},
		},
	}
	err := errors.Join(
		ServerConfig.Write(machine, newServerConfig(inv)),
		ClusterNetwork.Write(machine, &inv.Cluster.Spec.ClusterNetwork),
	)
	if replaces != nil {
		err = errors.Join(err, RemediationFor.Write(machine, replaces))
	}
	SyncMachine(inv, machine)
	return machine, err
}

// ConfigKind is the kind of a server's bootstrap configuration.
const ConfigKind = "RKE2Config"

// SyncMachine sets everything on a Machine that changes without a rollout.
func SyncMachine(inv *Inventory, machine *clusterv1.Machine) {
	template := inv.ControlPlane.Spec.MachineTemplate.Spec.DeepCopy()
	timeouts := &machine.Spec.Deletion
	timeouts.NodeDrainTimeoutSeconds = template.Deletion.NodeDrainTimeoutSeconds
	timeouts.NodeVolumeDetachTimeoutSeconds = template.Deletion.NodeVolumeDetachTimeoutSeconds
	if template.Deletion.NodeDeletionTimeoutSeconds != nil {
		// Cluster API would default a nil one, and we would clear it again for ever.
		timeouts.NodeDeletionTimeoutSeconds = template.Deletion.NodeDeletionTimeoutSeconds
	}
	machine.Spec.Taints = template.Taints
	if machine.DeletionTimestamp.IsZero() {
		SyncMetadata(inv, machine)
		machine.Spec.ReadinessGates = readinessGates(inv, machine, template.ReadinessGates)
	}
	Claim(inv, machine)
}

// Claim sets a Machine's owner and our hooks, which is all that safety needs. Unlike the user's settings, these cannot
// be refused by admission.
func Claim(inv *Inventory, machine *clusterv1.Machine) {
	machine.OwnerReferences = util.EnsureOwnerRef(machine.OwnerReferences, inv.ControllerReference())
	if !machine.DeletionTimestamp.IsZero() {
		// A hook that is gone from a deleted Machine was released, and must stay so.
		return
	}
	Annotate(machine, controlplanev1.MemberHookAnnotation, "")
	if ExcludesFromLoadBalancers(inv.ControlPlane) {
		Annotate(machine, controlplanev1.LoadBalancerHookAnnotation, "")
	} else {
		delete(machine.Annotations, controlplanev1.LoadBalancerHookAnnotation)
	}
}

// ExcludesFromLoadBalancers reports whether the user has opted in to the pre-drain hook.
func ExcludesFromLoadBalancers(cp *controlplanev1.RKE2ControlPlane) bool {
	return cp.Annotations[controlplanev1.LoadBalancerExclusionAnnotation] == "true"
}

// readinessGates puts our health conditions before the user's gates.
func readinessGates(
	inv *Inventory, machine *clusterv1.Machine, users []clusterv1.MachineReadinessGate,
) []clusterv1.MachineReadinessGate {
	var ours []string
	components := Components(inv.ControlPlane, machine)
	for _, component := range components {
		ours = append(ours, PodCondition(component))
	}
	if slices.Contains(components, state.Etcd) {
		ours = append(ours, controlplanev1.EtcdMemberHealthyCondition)
	}

	var gates []clusterv1.MachineReadinessGate
	for _, condition := range ours {
		gate := clusterv1.MachineReadinessGate{ConditionType: condition}
		// A gate without its condition would make a Machine that we take over unready for a moment.
		if machine.CreationTimestamp.IsZero() || conditions.Has(machine, condition) ||
			slices.Contains(machine.Spec.ReadinessGates, gate) {
			gates = append(gates, gate)
		}
	}
	for _, gate := range users {
		if !slices.Contains(ours, gate.ConditionType) {
			gates = append(gates, gate)
		}
	}
	return gates
}
