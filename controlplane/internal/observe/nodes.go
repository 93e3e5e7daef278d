package observe

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/noderefutil"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/controlplane/internal/workload"
	"github.com/drover-capi/drover/pkg/pki"
	"github.com/drover-capi/drover/pkg/rke2"
)

// servingSecret is written by RKE2's supervisor once the first server is up.
const servingSecret = "rke2-serving"

// readWorkload reads the workload cluster. It asks all servers concurrently, each under its own deadline.
func (o *Observer) readWorkload(ctx context.Context, seen *Observation, freshness Freshness) {
	observed, cluster := seen.State, seen.Workload
	observed.Workload = state.Workload{
		Connected: cluster.Connected(), Attempted: cluster.Attempted, LastContact: cluster.LastContact,
		NodeUIDs: map[string]string{},
	}

	// A step is never based on the cache, which may be stale. Without etcd credentials, the Nodes are all that we know
	// of etcd, so they are always read live.
	reader := cluster.Cached
	if reader == nil || freshness == Live || observed.Spec.Datastore == state.EtcdWithoutCredentials {
		reader = cluster.Live
	}
	pods := sync.OnceValues(func() ([]corev1.Pod, error) {
		ctx, cancel := context.WithTimeout(ctx, cluster.Timeouts.Call)
		defer cancel()
		return workload.StaticPods(ctx, reader)
	})

	var targets []*target
	if cluster.Connected() && observed.Spec.Datastore == state.ManagedEtcd && cluster.EtcdCA != nil {
		targets = probeTargets(seen)
	}

	var asking sync.WaitGroup
	for i, server := range seen.Inventory.Servers {
		asking.Go(func() { readServer(ctx, seen, reader, pods, server, &observed.Machines[i]) })
	}
	if cluster.Connected() {
		asking.Go(func() { readClusterWide(ctx, seen, reader) })
		asking.Go(func() { observed.Workload.ReadsEtcd = cluster.ReadsEtcd(ctx) })
		asking.Go(func() { o.probeMembers(ctx, seen, targets) })
		if observed.RestoreRequested() {
			asking.Go(func() { observed.Workload.Answers = cluster.Answers(ctx) })
		}
	}
	asking.Wait()
	for _, t := range targets {
		observed.Machine(t.machine).Etcd = t.status
	}
	fillInQuotas(seen)
	if observed.Spec.Datastore == state.EtcdWithoutCredentials {
		inferMembers(seen.Inventory.Servers, observed.Machines)
	}
	readEndpoint(ctx, seen)
	o.readMismatches(ctx, seen, freshness)
}

func readClusterWide(ctx context.Context, seen *Observation, reader client.Reader) {
	observed, cluster := seen.State, seen.Workload
	ctx, cancel := context.WithTimeout(ctx, cluster.Timeouts.Call)
	defer cancel()

	if !observed.Initialized || observed.Intent.Restore.Phase == controlplanev1.RestoreFounding {
		marker := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}}
		found, _ := find(ctx, cluster.Live, metav1.NamespaceSystem, servingSecret, marker)
		observed.Workload.Serving = found != nil
		return
	}
	var nodes corev1.NodeList
	if reader.List(ctx, &nodes, client.HasLabels{workload.ServerNodeLabel}) != nil {
		return
	}
	for i := range nodes.Items {
		node := &nodes.Items[i]
		name := node.Name
		if !slices.ContainsFunc(seen.Inventory.Servers, func(s *objects.Server) bool {
			return s.Machine.Status.NodeRef.Name == name
		}) {
			observed.Workload.UnclaimedNodes = append(observed.Workload.UnclaimedNodes, name)
			if !node.DeletionTimestamp.IsZero() {
				observed.Workload.DeletedNodes = append(observed.Workload.DeletedNodes, name)
			} else if metav1.HasAnnotation(node.ObjectMeta, rke2.RemoveMemberAnnotation) {
				observed.Workload.RemovedNodes = append(observed.Workload.RemovedNodes, name)
				observed.Workload.NodeUIDs[name] = string(node.UID)
			}
		}
	}
	slices.Sort(observed.Workload.UnclaimedNodes)
	slices.Sort(observed.Workload.DeletedNodes)
	slices.Sort(observed.Workload.RemovedNodes)
}

// podList returns the static pods of all servers, which are listed once a pass.
type podList func() ([]corev1.Pod, error)

func readServer(
	ctx context.Context, seen *Observation, reader client.Reader, pods podList,
	server *objects.Server, machine *state.Machine,
) {
	cluster, node := seen.Workload, &machine.Node
	readCtx, cancel := context.WithTimeout(ctx, cluster.Timeouts.Call)
	defer cancel()

	if node.Name != "" && cluster.Connected() {
		if found, err := find(readCtx, reader, "", node.Name, &corev1.Node{}); err == nil {
			server.Node, node.Exists = found, state.Known(found != nil)
		}
	}
	if server.Node != nil {
		describeNode(server, machine)
	}
	for _, component := range objects.Components(seen.Inventory.ControlPlane, server.Machine) {
		node.Pods = append(node.Pods, describePod(pods, node, component))
	}

	if node.PodReady(state.APIServer) && !machine.Deleting() && server.Config != nil &&
		expiryInDoubt(seen, server, machine) {
		seen.memory.byMachine[machine.Name].expiryRead = seen.State.Now
		readCertificateExpiry(ctx, seen, server, machine)
	}
}

// expiryInDoubt reports whether a server's certificate expiry must be read. It is true until the expiry is recorded,
// and again once RKE2 may have renewed the certificates, which it does at any start within 120 days of their end.
func expiryInDoubt(seen *Observation, server *objects.Server, machine *state.Machine) bool {
	const renewalWindow = 120 * 24 * time.Hour
	now := seen.State.Now
	switch left := machine.CertificatesExpire.Sub(now); {
	case !metav1.HasAnnotation(server.Config.ObjectMeta, clusterv1.MachineCertificatesExpiryDateAnnotation):
		return true
	case machine.CertificatesExpire.IsZero() || left > renewalWindow:
		return false
	case left < seen.State.Spec.RolloutBeforeExpiry:
		// The server is about to be replaced because of this expiry.
		return true
	}
	return now.Sub(seen.memory.byMachine[machine.Name].expiryRead) >= time.Hour
}

func describeNode(server *objects.Server, machine *state.Machine) {
	machine.Node.Created = server.Node.CreationTimestamp.Time
	machine.Node.RemovalRequested = metav1.HasAnnotation(server.Node.ObjectMeta, rke2.RemoveMemberAnnotation)
	if ready := noderefutil.GetReadyCondition(&server.Node.Status); ready != nil && ready.Status != corev1.ConditionUnknown {
		machine.Node.Ready = state.Known(ready.Status == corev1.ConditionTrue)
	}
	if server.Config != nil {
		machine.Node.Annotated = state.Known(len(objects.MissingNodeAnnotations(server)) == 0)
	}
}

func describePod(list podList, node *state.Node, component state.Component) state.Pod {
	unknown := func(problem string) state.Pod { return state.Pod{Component: component, Problem: problem} }
	switch {
	case node.Name == "":
		return unknown("it has no Node yet")
	case node.Exists == state.Unknown:
		return unknown("its Node cannot be read")
	case node.Exists == state.No:
		return unknown(fmt.Sprintf("its Node %s does not exist", node.Name))
	case node.Ready == state.Unknown:
		// The pods' status is stale.
		return unknown(fmt.Sprintf("the kubelet of Node %s has stopped reporting", node.Name))
	}

	pods, err := list()
	if err != nil {
		return unknown("its pods cannot be read")
	}
	name := workload.PodName(component, node.Name)
	i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.Name == name })
	if i < 0 {
		return state.Pod{Component: component, Ready: state.No, Problem: fmt.Sprintf("pod %s does not exist", name)}
	}
	for _, condition := range pods[i].Status.Conditions {
		if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue {
			return state.Pod{Component: component, Ready: state.Yes}
		}
	}
	problem := fmt.Sprintf("pod %s is not ready", name)
	for _, container := range pods[i].Status.ContainerStatuses {
		if waiting := container.State.Waiting; waiting != nil && waiting.Reason != "" {
			return state.Pod{Component: component, Ready: state.No, Problem: problem + " (" + waiting.Reason + ")"}
		}
	}
	return state.Pod{Component: component, Ready: state.No, Problem: problem}
}

func readCertificateExpiry(ctx context.Context, seen *Observation, server *objects.Server, machine *state.Machine) {
	serverCA, usable := seen.Inventory.CA(pki.ServerCA)
	if !usable {
		return
	}
	var err error
	if server.CertificatesExpire, err = seen.Workload.CertificateExpiry(ctx, server.Node.Name, serverCA); err != nil {
		ctrl.LoggerFrom(ctx).V(2).Info("Could not read the API server's certificate",
			"Machine", server.Machine.Name, "err", err)
		return
	}
	// On the Machine, the annotation is the user's override.
	if !metav1.HasAnnotation(server.Machine.ObjectMeta, clusterv1.MachineCertificatesExpiryDateAnnotation) {
		machine.CertificatesExpire = server.CertificatesExpire
	}
}
