package observe

import (
	"context"
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const byCluster = "clusterLabel"

// IndexedCache returns a manager's client, in which a list of one cluster's Machines does not visit the whole fleet's.
func IndexedCache(ctx context.Context, mgr ctrl.Manager) (client.Reader, error) {
	return indexed{mgr.GetClient()}, mgr.GetFieldIndexer().IndexField(ctx, &clusterv1.Machine{}, byCluster,
		func(machine client.Object) []string {
			return []string{machine.GetLabels()[clusterv1.ClusterNameLabel]}
		})
}

type indexed struct {
	client.Reader
}

func (i indexed) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	options := (&client.ListOptions{}).ApplyOptions(opts)
	if _, machines := list.(*clusterv1.MachineList); machines && options.LabelSelector != nil {
		if cluster, exact := options.LabelSelector.RequiresExactMatch(clusterv1.ClusterNameLabel); exact {
			client.MatchingFields{byCluster: cluster}.ApplyToList(options)
		}
	}
	return i.Reader.List(ctx, list, options)
}

// Trim shrinks an object before it is cached. It drops Cluster API's deprecated status, and the spare capacity that
// decoding leaves in the conditions.
func Trim(item any) {
	switch object := item.(type) {
	case *clusterv1.Cluster:
		object.Status.Deprecated, object.Status.Conditions = nil, slices.Clone(object.Status.Conditions)
	case *clusterv1.Machine:
		object.Status.Deprecated, object.Status.Conditions = nil, slices.Clone(object.Status.Conditions)
	}
}
