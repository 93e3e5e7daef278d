package observer

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/test/lab/timeline"
)

// The control plane is read without its Go types, which belong to the provider under test.
var controlPlaneKind = schema.GroupVersionKind{Group: "controlplane.cluster.x-k8s.io", Version: "v1beta2", Kind: "RKE2ControlPlane"}

// isLifelongSecret says whether a Secret holds the cluster's token or one of its CAs.
func isLifelongSecret(cluster, secret string) bool {
	suffix, ours := strings.CutPrefix(secret, cluster+"-")
	return ours && slices.Contains([]string{"token", "ca", "cca", "etcd", "peer-etcd"}, suffix)
}

// management records the cluster's objects in the management cluster.
type management struct {
	client  client.WithWatch
	cluster types.NamespacedName
	log     *changeLog
	servers *servers

	controlPlaneName atomic.Pointer[string]
	clusterPaused    atomic.Bool
	// renewalWindow is how long before its certificates expire a server is to be replaced.
	renewalWindow atomic.Int64

	initialized, teardown         chan struct{}
	markInitialized, markTeardown func()
}

func newManagement(config Config, servers *servers) (*management, error) {
	c, err := newClient(config.Management)
	if err != nil {
		return nil, err
	}
	m := &management{
		client: c, cluster: config.Cluster, log: newChangeLog(config.Recorder), servers: servers,
		initialized: make(chan struct{}), teardown: make(chan struct{}),
	}
	m.markInitialized = sync.OnceFunc(func() { close(m.initialized) })
	m.markTeardown = sync.OnceFunc(func() {
		config.Recorder.Record(timeline.Event{Kind: timeline.TeardownStarted})
		close(m.teardown)
	})
	return m, nil
}

// watch returns once the Cluster is gone.
func (m *management) watch(ctx context.Context) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	namespace := []client.ListOption{client.InNamespace(m.cluster.Namespace)}
	controlPlanes := &unstructured.UnstructuredList{}
	controlPlanes.SetGroupVersionKind(controlPlaneKind)

	var tasks sync.WaitGroup
	tasks.Go(func() {
		follower[*clusterv1.Cluster]{m.client, &clusterv1.ClusterList{}, namespace, func(cluster *clusterv1.Cluster, gone bool) {
			if cluster.Name != m.cluster.Name {
				return
			}
			if gone {
				m.markTeardown()
				m.log.recorder.Record(timeline.Event{Kind: timeline.ClusterGone})
				stop()
				return
			}
			m.seeCluster(ctx, cluster)
		}}.run(ctx)
	})
	tasks.Go(func() {
		follower[*unstructured.Unstructured]{m.client, controlPlanes, namespace, m.seeControlPlane}.run(ctx)
	})
	tasks.Go(func() {
		follower[*clusterv1.Machine]{m.client, &clusterv1.MachineList{}, m.ownMachines(), func(machine *clusterv1.Machine, gone bool) {
			m.seeMachine(ctx, machine, gone)
		}}.run(ctx)
	})
	tasks.Go(func() { follower[*corev1.Secret]{m.client, &corev1.SecretList{}, namespace, m.seeSecret}.run(ctx) })
	tasks.Wait()
}

func (m *management) ownMachines() []client.ListOption {
	return []client.ListOption{client.InNamespace(m.cluster.Namespace), client.MatchingLabels{clusterv1.ClusterNameLabel: m.cluster.Name}}
}

func (m *management) seeCluster(ctx context.Context, cluster *clusterv1.Cluster) {
	if !cluster.DeletionTimestamp.IsZero() {
		m.markTeardown()
	}
	paused := ptr.Deref(cluster.Spec.Paused, false)
	toggled := m.clusterPaused.Swap(paused) != paused
	if name := cluster.Spec.ControlPlaneRef.Name; name != "" && m.controlPlaneName.Swap(&name) == nil || toggled {
		m.refreshControlPlane(ctx)
	}
}

func (m *management) seeControlPlane(object *unstructured.Unstructured, gone bool) {
	if name := m.controlPlaneName.Load(); name == nil || *name != object.GetName() {
		return
	}
	if gone || object.GetDeletionTimestamp() != nil {
		m.markTeardown()
	}
	plane, err := readControlPlane(object)
	if err != nil {
		m.log.record(object, timeline.Event{Kind: timeline.Noted, Detail: "unreadable control plane: " + err.Error()})
		return
	}
	state := plane.state(time.Now())
	_, annotated := object.GetAnnotations()[clusterv1.PausedAnnotation]
	state.Paused = annotated || m.clusterPaused.Load()
	m.renewalWindow.Store(int64(plane.renewalWindow()))
	m.log.record(object, timeline.Event{Kind: timeline.ControlPlaneChanged, ControlPlane: &state})
	if state.Initialized {
		m.markInitialized()
	}
}

func (m *management) seeMachine(ctx context.Context, machine *clusterv1.Machine, gone bool) {
	state := machineState(machine, time.Duration(m.renewalWindow.Load()), time.Now())
	if gone {
		state = timeline.MachineState{Server: state.Server, Node: state.Node, Stage: timeline.Gone}
	}
	before := m.log.last(machine).MachineState
	if !reflect.DeepEqual(before, &state) {
		m.refreshGoal(ctx)
	}
	recorded := m.log.record(machine, timeline.Event{Kind: timeline.MachineChanged, Machine: machine.Name, MachineState: &state})
	if recorded && before != nil && before.Held && !state.Held && state.Stage != "" {
		m.servers.listMembers(ctx, machine.Name)
	}
}

func (m *management) seeSecret(secret *corev1.Secret, gone bool) {
	if !isLifelongSecret(m.cluster.Name, secret.Name) {
		return
	}
	state := timeline.SecretState{Name: secret.Name}
	if !gone {
		state.Digest = digest(secret.Data)
	}
	m.log.record(secret, timeline.Event{Kind: timeline.SecretChanged, Secret: &state})
}

// Separate watches keep no order among themselves, but the invariants depend on what came first. So the
// refresh functions read a possible cause live, before its effect is recorded. If such a read fails,
// the watch still delivers the change.

func (m *management) refreshGoal(ctx context.Context) {
	cluster := &clusterv1.Cluster{}
	if m.client.Get(ctx, m.cluster, cluster) == nil {
		m.seeCluster(ctx, cluster)
	}
	m.refreshControlPlane(ctx)
}

func (m *management) refreshControlPlane(ctx context.Context) {
	name := m.controlPlaneName.Load()
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(controlPlaneKind)
	if name != nil && m.client.Get(ctx, client.ObjectKey{Namespace: m.cluster.Namespace, Name: *name}, object) == nil {
		m.seeControlPlane(object, false)
	}
}

func (m *management) refreshMachines(ctx context.Context) {
	// A member's removal waits for this read, and in a self-hosted cluster it may meet that member's API server.
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	machines := &clusterv1.MachineList{}
	if m.client.List(ctx, machines, m.ownMachines()...) != nil {
		return
	}
	for i := range machines.Items {
		m.seeMachine(ctx, &machines.Items[i], false)
	}
}
