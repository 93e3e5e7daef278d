package cli

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"runtime"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/cli/forecast"
	"github.com/drover-capi/drover/controlplane/internal/cli/topology"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/observe"
	"github.com/drover-capi/drover/controlplane/internal/webhook"
	"github.com/drover-capi/drover/pkg/manifest"
)

// offline compares two sets of files. The old ones stand for a management cluster at rest, and the new ones for all
// that it is to hold.
func (d *diffCommand) offline(cmd *cobra.Command, c *comparison) (forecast.Diff, error) {
	ctx, diff := cmd.Context(), forecast.NewDiff()
	// Only a cluster knows which other kinds have a namespace.
	namespace := func(object manifest.Object) string {
		if !affectsClusters(object) {
			return ""
		}
		return cmp.Or(d.kubectl.Context.Namespace, metav1.NamespaceDefault)
	}
	var err error
	if c.before, err = readSide(cmd, c.schemas, manifest.Input{
		Paths: d.from, Envsubst: d.input.Envsubst,
	}, namespace); err != nil {
		return diff, err
	}
	if c.after, err = d.readNew(cmd, c.schemas, namespace); err != nil {
		return diff, err
	}
	for key, class := range c.after.classes {
		if old := c.before.classes[key]; old == nil || !reflect.DeepEqual(old.Spec, class.Spec) {
			if causes := causesOf(topology.AdmitClass(ctx, old, class)); causes != nil {
				c.refusals[idOf(classKind, key.Namespace, key.Name)] = causes
			}
		}
	}
	for name := range sets.KeySet(c.before.strays).Union(sets.KeySet(c.after.strays)) {
		if !reflect.DeepEqual(c.before.strays[name].Documents, c.after.strays[name].Documents) {
			diff.NotJudged = append(diff.NotJudged, name+": it differs in a document without apiVersion and kind")
		}
	}
	err = c.forecast(ctx, &diff, runtime.GOMAXPROCS(0))
	return diff, err
}

// ownedBy returns the control plane as it would be stored, without whatever status or records the file has.
func ownedBy(cluster *clusterv1.Cluster, written *controlplanev1.RKE2ControlPlane) *controlplanev1.RKE2ControlPlane {
	cp := written.DeepCopy()
	cp.Status = controlplanev1.RKE2ControlPlaneStatus{}
	cp.OwnerReferences = []metav1.OwnerReference{{
		APIVersion: clusterv1.GroupVersion.String(), Kind: clusterv1.ClusterKind, Name: cluster.Name,
	}}
	delete(cp.Annotations, controlplanev1.NextMachineAnnotation)
	webhook.Default(cp)
	return cp
}

// predictUnseen judges an edit of a control plane that exists only in files, or not yet.
func (d *clusterDiff) predictUnseen(ctx context.Context) (forecast.ControlPlane, error) {
	edit := d.edit
	edit.Before.Cluster = d.readyCluster(cmp.Or(edit.Before.Cluster, edit.After.Cluster))
	edit.After.Cluster = d.readyCluster(edit.After.Cluster)
	edit.After.ControlPlane = ownedBy(edit.After.Cluster, edit.After.ControlPlane)
	if edit.Before.ControlPlane != nil {
		edit.Before.ControlPlane = ownedBy(edit.Before.Cluster, edit.Before.ControlPlane)
		edit.Before.ControlPlane.Status.Initialization.ControlPlaneInitialized = new(true)
	}
	if err := admit(ctx, onlyCluster{edit.After.Cluster}, &edit); err != nil {
		return forecast.ControlPlane{}, err
	}
	// Files do not show how the manager is run, and one who asks for the updater is taken to have installed it.
	edit.After.ControlPlane.Status.Manager.Updater = edit.After.ControlPlane.Spec.Maintenance.InPlace.Policy != ""
	now := time.Now()
	servers, err := serversOf(edit.Before, now)
	if err != nil {
		return forecast.ControlPlane{}, err
	}
	edit.Snapshot = observe.Describe(&objects.Inventory{
		ControlPlane: edit.After.ControlPlane, Cluster: edit.After.Cluster,
		Template: &metav1.PartialObjectMetadata{}, Servers: servers,
	}, now)
	edit.Snapshot.Initialized = edit.Before.ControlPlane != nil
	if before := edit.Before.ControlPlane; before != nil {
		// At rest, the requests of the old files have been served.
		edit.Snapshot.Intent.RestoreAnswered = before.Spec.Restore.RequestedAt.Time
		if request := controlplanev1.SnapshotRequestAnnotation; before.Annotations[request] ==
			edit.After.ControlPlane.Annotations[request] {
			edit.Snapshot.Spec.Maintenance.SnapshotRequested = false
		}
	}
	forecast.AssumeHealthy(edit.Snapshot)

	predicted, err := forecast.Predict(ctx, edit)
	if len(predicted.Steps) > 0 && len(servers) > 0 {
		predicted.Assumptions = append(predicted.Assumptions,
			"the servers match the old files and are healthy, in one zone, and the oldest leads etcd")
	}
	return predicted, err
}

// serversOf builds the servers that the controller would have made.
func serversOf(side forecast.Side, now time.Time) ([]*objects.Server, error) {
	cp := side.ControlPlane
	if cp == nil {
		return nil, nil
	}
	if replicas := *cp.Spec.Replicas; replicas < 0 || replicas > controlplanev1.MaxReplicas {
		return nil, fmt.Errorf("spec.replicas is %d in the old files, not between 0 and %d",
			replicas, controlplanev1.MaxReplicas)
	}
	inv := &objects.Inventory{ControlPlane: cp, Cluster: side.Cluster}
	template := cp.Spec.MachineTemplate.Spec.InfrastructureRef
	// The servers are as old as the old spec allows without being outdated.
	created := cp.Spec.Rollout.After
	if created.After(now) {
		created = metav1.Time{}
	}
	var servers []*objects.Server
	for i := range *cp.Spec.Replicas {
		name := fmt.Sprintf("old-%d", i+1)
		machine, err := objects.NewMachine(inv, &objects.Creation{Name: name}, "", nil)
		if err != nil {
			return nil, err
		}
		machine.CreationTimestamp, machine.Status.NodeRef.Name = metav1.NewTime(created.Add(time.Duration(i))), name
		clone := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{
			clusterv1.TemplateClonedFromNameAnnotation:      template.Name,
			clusterv1.TemplateClonedFromGroupKindAnnotation: template.GroupKind().String(),
		}}}
		servers = append(servers, &objects.Server{
			Machine: machine, Config: objects.NewConfig(inv, name), Infrastructure: clone,
		})
	}
	return servers, nil
}

// onlyCluster is a management cluster with no Machines, in which admission judges a change by the stored spec.
type onlyCluster struct {
	cluster *clusterv1.Cluster
}

func (o onlyCluster) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	cluster, ok := into.(*clusterv1.Cluster)
	if !ok {
		return fmt.Errorf("%T %s cannot be read offline", into, key)
	}
	o.cluster.DeepCopyInto(cluster)
	return nil
}

func (onlyCluster) List(context.Context, client.ObjectList, ...client.ListOption) error {
	return nil
}
