package observe

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
)

// ReadInventory reads the control plane, its Cluster and its Machines with the given freshness, and the Machines'
// RKE2Configs and infrastructure objects from the cache. If the control plane does not exist, it returns the API's
// NotFound.
func (o *Observer) ReadInventory(
	ctx context.Context, key types.NamespacedName, freshness Freshness,
) (*objects.Inventory, error) {
	reader := o.reader(freshness)
	inv := &objects.Inventory{ControlPlane: &controlplanev1.RKE2ControlPlane{}, Manager: o.Manager}
	if err := reader.Get(ctx, key, inv.ControlPlane); err != nil {
		return nil, err
	}
	var err error
	if name := objects.OwnerCluster(inv.ControlPlane); name != "" {
		if inv.Cluster, err = find(ctx, reader, key.Namespace, name, &clusterv1.Cluster{}); err != nil {
			return nil, err
		}
	}
	if inv.Template, err = o.findMetadata(ctx, key.Namespace,
		inv.ControlPlane.Spec.MachineTemplate.Spec.InfrastructureRef); err != nil {
		return nil, err
	}
	inv.Servers, err = o.readServers(ctx, freshness, inv)
	return inv, err
}

// readMachines lists the Cluster's control-plane Machines, and those that the control plane owns but whose label has
// been taken off.
func (o *Observer) readMachines(
	ctx context.Context, freshness Freshness, inv *objects.Inventory,
) ([]*clusterv1.Machine, error) {
	cp, options := inv.ControlPlane, []client.ListOption{client.InNamespace(inv.ControlPlane.Namespace)}
	if inv.Cluster != nil {
		options = append(options, client.MatchingLabels{clusterv1.ClusterNameLabel: inv.Cluster.Name})
	}
	byName := map[string]*clusterv1.Machine{}
	list := func(reader client.Reader, option client.ListOption) error {
		var machines clusterv1.MachineList
		err := reader.List(ctx, &machines, append(options, option)...)
		for i := range machines.Items {
			if m := &machines.Items[i]; cp.Controls(m) || inv.Cluster != nil && util.IsControlPlaneMachine(m) {
				byName[m.Name] = m.DeepCopy()
			}
		}
		return err
	}
	// There can be many workers, so only the cached list includes them.
	if err := list(o.Cached, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing Machines: %w", err)
	}
	if freshness == Live {
		cached := slices.Collect(maps.Keys(byName))
		clear(byName)
		if err := list(o.Live, client.HasLabels{clusterv1.MachineControlPlaneLabel}); err != nil {
			return nil, fmt.Errorf("listing Machines: %w", err)
		}
		for _, name := range slices.DeleteFunc(cached, func(name string) bool { return byName[name] != nil }) {
			if m, err := find(ctx, o.Live, cp.Namespace, name, &clusterv1.Machine{}); err != nil {
				return nil, err
			} else if m != nil && cp.Controls(m) {
				byName[name] = m
			}
		}
	}
	return slices.SortedFunc(maps.Values(byName),
		func(a, b *clusterv1.Machine) int { return strings.Compare(a.Name, b.Name) }), nil
}

func (o *Observer) readServers(ctx context.Context, freshness Freshness, inv *objects.Inventory) ([]*objects.Server, error) {
	machines, err := o.readMachines(ctx, freshness, inv)
	if err != nil {
		return nil, err
	}
	var servers []*objects.Server
	for _, machine := range machines {
		server := &objects.Server{Machine: machine}
		if config := machine.Spec.Bootstrap.ConfigRef; config.Kind == objects.ConfigKind {
			if server.Config, err = find(ctx, o.Cached, machine.Namespace, config.Name,
				&bootstrapv1.RKE2Config{}); err != nil {
				return nil, err
			}
		}
		if server.Infrastructure, err = o.findMetadata(ctx, machine.Namespace, machine.Spec.InfrastructureRef); err != nil {
			return nil, err
		}
		servers = append(servers, server)
	}
	return servers, nil
}

// findMetadata reads an infrastructure provider's object. Its metadata is all that we need, in any API version.
func (o *Observer) findMetadata(
	ctx context.Context, namespace string, ref clusterv1.ContractVersionedObjectReference,
) (*metav1.PartialObjectMetadata, error) {
	if !ref.IsDefined() {
		return nil, nil
	}
	kind, err := o.servedKind(ref.GroupKind())
	if meta.IsNoMatchError(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("looking up kind %s: %w", ref.Kind, err)
	}
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(kind)
	return find(ctx, o.Cached, namespace, ref.Name, object)
}

type lookedUp struct {
	kind schema.GroupVersionKind
	at   time.Time
}

// servedKind finds the version in which a kind is served. It keeps the answer for a minute, because a lookup without a
// version tries every API group.
func (o *Observer) servedKind(kind schema.GroupKind) (schema.GroupVersionKind, error) {
	if known, ok := o.kinds.Load(kind); ok && time.Since(known.(lookedUp).at) < time.Minute {
		return known.(lookedUp).kind, nil
	}
	mapping, err := o.Mapper.RESTMapping(kind)
	if err != nil {
		return schema.GroupVersionKind{}, err
	}
	o.kinds.Store(kind, lookedUp{mapping.GroupVersionKind, time.Now()})
	return mapping.GroupVersionKind, nil
}

// find returns nil for an object that does not exist.
func find[T client.Object](ctx context.Context, reader client.Reader, namespace, name string, into T) (T, error) {
	var none T
	switch err := reader.Get(ctx, types.NamespacedName{Namespace: namespace, Name: name}, into); {
	case apierrors.IsNotFound(err):
		return none, nil
	case err != nil:
		return none, fmt.Errorf("reading %T %s: %w", into, name, err)
	}
	return into, nil
}

func readWorkers(ctx context.Context, reader client.Reader, inv *objects.Inventory) ([]string, error) {
	cluster := inv.Cluster
	options := []client.ListOption{
		client.InNamespace(cluster.Namespace),
		client.MatchingLabels{clusterv1.ClusterNameLabel: cluster.Name},
	}
	var machines clusterv1.MachineList
	if err := reader.List(ctx, &machines, options...); err != nil {
		return nil, fmt.Errorf("listing Machines: %w", err)
	}
	var pools clusterv1.MachinePoolList
	if err := reader.List(ctx, &pools, options...); err != nil && !meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("listing MachinePools: %w", err)
	}

	var workers []string
	for i := range machines.Items {
		if machine := &machines.Items[i]; inv.Server(machine.Name) == nil {
			workers = append(workers, "Machine "+machine.Name)
		}
	}
	for i := range pools.Items {
		workers = append(workers, "MachinePool "+pools.Items[i].Name)
	}
	slices.Sort(workers)
	return workers, nil
}
