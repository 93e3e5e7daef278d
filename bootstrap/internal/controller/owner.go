package controller

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
)

// owner is the Machine or MachinePool that boots from a config.
type owner struct {
	// uid makes a new Machine with an old one's name count as a change.
	uid         types.UID
	name        string
	annotations map[string]string
	spec        clusterv1.MachineSpec
	deleting    bool
	// joined is set once a Machine has a Node.
	joined bool
	server bool
	pool   bool
}

// ownerOf returns the zero owner until Cluster API has claimed the config.
func (r *reconciler) ownerOf(ctx context.Context, config *bootstrapv1.RKE2Config) (owner, error) {
	for _, ref := range config.OwnerReferences {
		key := client.ObjectKey{Namespace: config.Namespace, Name: ref.Name}
		switch {
		case refersTo(ref, clusterv1.GroupVersion.Group, "Machine"):
			var machine clusterv1.Machine
			// The cache may still hold an earlier Machine of this name, whose data this config must not inherit.
			if err := r.cached.Get(ctx, key, &machine); err != nil || machine.UID != ref.UID {
				return owner{}, err
			}
			return machineOwner(&machine), nil
		case refersTo(ref, clusterv1.GroupVersion.Group, "MachinePool") && r.MachinePools:
			var pool clusterv1.MachinePool
			err := r.cached.Get(ctx, key, &pool)
			return poolOwner(&pool), err
		}
	}
	return owner{}, nil
}

func refersTo(ref metav1.OwnerReference, group, kind string) bool {
	return schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind() == schema.GroupKind{Group: group, Kind: kind}
}

func machineOwner(machine *clusterv1.Machine) owner {
	return owner{
		uid:         machine.UID,
		name:        machine.Name,
		annotations: machine.Annotations,
		spec:        machine.Spec,
		deleting:    !machine.DeletionTimestamp.IsZero(),
		joined:      machine.Status.NodeRef.IsDefined(),
		server:      util.IsControlPlaneMachine(machine),
	}
}

// Trim keeps the status of Machines out of the cache. It is most of each, and an owner needs only the NodeRef.
func Trim(item any) {
	if machine, ok := item.(*clusterv1.Machine); ok {
		machine.Status = clusterv1.MachineStatus{NodeRef: machine.Status.NodeRef}
	}
}

func poolOwner(pool *clusterv1.MachinePool) owner {
	spec := pool.Spec.Template.Spec
	spec.ClusterName = pool.Spec.ClusterName
	return owner{name: pool.Name, spec: spec, deleting: !pool.DeletionTimestamp.IsZero(), pool: true}
}

// configName is empty if the owner has another bootstrap provider.
func (o owner) configName() string {
	if ref := o.spec.Bootstrap.ConfigRef; ref.APIGroup == bootstrapv1.GroupVersion.Group && ref.Kind == configKind {
		return ref.Name
	}
	return ""
}

// hasData reports whether Cluster API has handed bootstrap data to the infrastructure provider.
func (o owner) hasData() bool {
	return o.spec.Bootstrap.DataSecretName != nil
}
