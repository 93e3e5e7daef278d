// Package updater is Drover's runtime extension, which updates servers and workers in place.
//
// It keeps nothing in memory, so any replica can answer any call. An attempt's progress is an annotation of the
// Machine's RKE2Config, and the work is done on the node by package host.
package updater

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/events"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/kubeconfig"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/host"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/pkg/pki"
	"github.com/drover-capi/drover/pkg/render"
	"github.com/drover-capi/drover/pkg/rke2"
)

const (
	requestTimeout       = 5 * time.Second
	defaultHealthSeconds = 600
)

// Updater updates Machines in place.
type Updater struct {
	Client client.Client
	// Live reads from the API server. Nothing here is decided from a cache.
	Live     client.Reader
	Recorder events.EventRecorder
	// Image is Drover's own, as the nodes of workload clusters can pull it.
	Image string
	// AnyNamespace lets a spec name Secrets and ConfigMaps in other namespaces.
	AnyNamespace bool
}

// WaitError says what an update waits for, in the normal course of things.
type WaitError string

func (e WaitError) Error() string { return string(e) }

// subject is a Machine, and what its host has and should get.
type subject struct {
	*Updater
	*objects.Inventory
	*objects.Server

	from, to render.Input
	workload kubernetes.Interface
}

// readCluster reads a Cluster and its control plane, which is nil if it is of another provider.
func (u *Updater) readCluster(ctx context.Context, namespace, name string) (*objects.Inventory, error) {
	inv := &objects.Inventory{Cluster: &clusterv1.Cluster{}}
	if err := u.Live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, inv.Cluster); err != nil {
		return nil, err
	}
	ref := inv.Cluster.Spec.ControlPlaneRef
	if ref.APIGroup != controlplanev1.GroupVersion.Group || ref.Kind != controlplanev1.Kind {
		return inv, nil
	}
	inv.ControlPlane = &controlplanev1.RKE2ControlPlane{}
	return inv, u.Live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, inv.ControlPlane)
}

func (u *Updater) readConfig(ctx context.Context, machine *clusterv1.Machine) (*objects.Server, error) {
	ref, config := machine.Spec.Bootstrap.ConfigRef, &bootstrapv1.RKE2Config{}
	if ref.Kind != objects.ConfigKind {
		return nil, errors.New("the Machine is not bootstrapped by an " + objects.ConfigKind)
	}
	err := u.Live.Get(ctx, client.ObjectKey{Namespace: machine.Namespace, Name: ref.Name}, config)
	return &objects.Server{Machine: machine, Config: config}, err
}

func (u *Updater) newSubject(ctx context.Context, inv *objects.Inventory, server *objects.Server) (*subject, error) {
	data, err := kubeconfig.FromSecret(ctx, u.Live, inv.ClusterKey())
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config, err := pki.LoadKubeconfig(data)
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig of Cluster %s cannot be used: %w", inv.Cluster.Name, err)
	}
	config.Timeout, config.UserAgent, config.QPS = requestTimeout, "drover-updater", -1
	workload, err := kubernetes.NewForConfig(config)
	return &subject{Updater: u, Inventory: inv, Server: server, workload: workload}, err
}

func (s *subject) isServer() bool { return util.IsControlPlaneMachine(s.Machine) }

func (s *subject) node() string { return s.Machine.Status.NodeRef.Name }

// runningSpec is the spec that a worker's host has.
func runningSpec(config *bootstrapv1.RKE2Config) (bootstrapv1.RKE2ConfigSpec, error) {
	running := config.DeepCopy()
	recorded, err := objects.RunningSpec.Read(config)
	if recorded != nil {
		running.Spec = *recorded
	}
	return objects.WithoutTurtles(running), err
}

func (s *subject) job(id string) host.Job {
	agent, settings := &s.to.Spec.AgentConfig, s.ControlPlane.Spec.Maintenance.InPlace
	job := host.Job{
		ID: id, Node: s.node(), Version: "v" + strings.TrimPrefix(s.to.Version, "v"),
		Agent: !s.isServer(), Etcd: s.isServer() && s.to.Server.ExternalDatastoreSecret == nil,
		DataDir: cmp.Or(agent.DataDir, rke2.DefaultDataDir), ArtifactURL: cmp.Or(settings.ArtifactURL, rke2.ReleasesURL),
		Timeout: time.Duration(cmp.Or(settings.HealthTimeoutSeconds, defaultHealthSeconds)) * time.Second,
	}
	if agent.AirGapped {
		job.ArtifactURL, job.Checksum = settings.ArtifactURL, strings.ToLower(strings.TrimSpace(agent.AirGappedChecksum))
	}
	return job
}

// bootstrapData reads the Secret that the host booted from, which records what its Secrets and ConfigMaps held. It is
// empty if that is gone.
func (s *subject) bootstrapData(ctx context.Context) (*corev1.Secret, error) {
	data, name := &corev1.Secret{}, s.Machine.Spec.Bootstrap.DataSecretName
	if name == nil {
		return data, nil
	}
	return data, client.IgnoreNotFound(s.Live.Get(ctx, client.ObjectKey{Namespace: s.Machine.Namespace, Name: *name}, data))
}

// change renders what the host must get, and what its bootstrap data should record then.
func (s *subject) change(ctx context.Context) (change render.Change, sources string, err error) {
	data, err := s.bootstrapData(ctx)
	if err != nil {
		return change, "", err
	}
	is := render.FromAPI(s.Live)
	changed, known, err := render.Changed(ctx, data, is)
	if err != nil {
		return change, "", err
	}
	was := func(ctx context.Context, ref render.Ref) (map[string][]byte, bool, error) {
		if !known || slices.Contains(changed, ref) {
			return render.Unseen(ctx, ref)
		}
		return is(ctx, ref)
	}
	s.from.AnyNamespace, s.to.AnyNamespace = s.AnyNamespace, s.AnyNamespace
	if change, err = render.Changes(ctx, s.from, s.to, was, is); err != nil {
		return change, "", err
	}
	sources, err = change.Sources(data.Data[render.DataKey])
	return change, sources, err
}

// edit calls change and patches the object, unless it has changed since it was read.
func (u *Updater) edit(ctx context.Context, object client.Object, change func() error) error {
	before, _ := object.DeepCopyObject().(client.Object)
	if err := change(); err != nil || equality.Semantic.DeepEqual(before, object) {
		return err
	}
	return u.Client.Patch(ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}
