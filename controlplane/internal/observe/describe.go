package observe

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

const defaultMinHealthyPeriod = time.Hour

// Describe turns the management cluster's objects into a state in which the workload cluster is unknown.
func Describe(inv *objects.Inventory, now time.Time) *state.ControlPlane {
	cp := inv.ControlPlane
	observed := &state.ControlPlane{
		Now:       now,
		Namespace: cp.Namespace,
		Name:      cp.Name,
		Paused:    annotations.HasPaused(cp),
		Deleting:  !cp.DeletionTimestamp.IsZero(),
		Spec:      describeSpec(inv),
		Intent:    describeIntent(cp),
	}
	if observed.Deleting {
		observed.Orphaning = slices.Contains(cp.Finalizers, metav1.FinalizerOrphanDependents)
		observed.Finalized = !slices.Contains(cp.Finalizers, controlplanev1.Finalizer) &&
			!slices.Contains(cp.Finalizers, controlplanev1.LegacyFinalizer)
	}
	describeMaintenance(inv, observed)
	bootstrapped := 0
	for _, server := range inv.Servers {
		machine := describeMachine(inv, server)
		observed.Machines = append(observed.Machines, machine)
		if machine.Bootstrapped {
			bootstrapped++
		}
	}
	// A second server gets bootstrap data only once the cluster has started. That shows the start even if a move has
	// dropped every record of it.
	observed.Initialized = cp.HasStarted(inv.Cluster) || bootstrapped > 1

	if cluster := inv.Cluster; cluster != nil {
		observed.Cluster = describeCluster(cluster, cp)
		observed.Paused = annotations.IsPaused(cluster, cp)
	}
	return observed
}

func describeSpec(inv *objects.Inventory) state.Spec {
	cp := inv.ControlPlane
	template := cp.Spec.MachineTemplate.Spec.InfrastructureRef
	spec := state.Spec{
		Replicas:                 int(ptr.Deref(cp.Spec.Replicas, 1)),
		Version:                  objects.Version(cp),
		Datastore:                datastore(inv),
		RolloutAfter:             cp.Spec.Rollout.After.Time,
		RolloutBeforeExpiry:      time.Duration(cp.Spec.Rollout.Before.CertificatesExpiryDays) * 24 * time.Hour,
		Retries:                  retries(cp.Spec.RemediationStrategy),
		ExcludeFromLoadBalancers: objects.ExcludesFromLoadBalancers(cp),
		Template:                 template.Kind + " " + template.Name,
		TemplateMissing:          inv.Template == nil,
	}
	// Servers join one at a time, so a surge above 1 would only hold more hosts.
	if surge, err := cp.Spec.MaxSurge(); err != nil || surge != 0 {
		spec.MaxSurge = 1
	}

	if !template.IsDefined() {
		spec.Invalid = "spec.machineTemplate.spec.infrastructureRef is not set"
	} else if inv.Cluster != nil {
		if _, err := objects.MachineName(cp.Spec.MachineNaming.Template, inv.Cluster.Name, cp.Name); err != nil {
			spec.Invalid = fmt.Sprintf("spec.machineNaming.template: %v", err)
		}
	}
	return spec
}

// datastore says where the cluster keeps its data. It goes by the servers, because a spec that got past admission may
// name another datastore.
func datastore(inv *objects.Inventory) state.Datastore {
	cp := inv.ControlPlane
	external := cp.Spec.ServerConfig.ExternalDatastoreSecret != nil
	if len(inv.Servers) > 0 {
		external = !slices.ContainsFunc(inv.Servers, func(s *objects.Server) bool {
			return objects.ServerConfigOf(cp, s.Machine).ExternalDatastoreSecret == nil
		})
	}
	switch {
	case external:
		return state.External
	case metav1.HasAnnotation(cp.ObjectMeta, controlplanev1.LegacyAnnotation):
		return state.EtcdWithoutCredentials
	}
	return state.ManagedEtcd
}

func retries(strategy *controlplanev1.RemediationStrategy) state.Retries {
	limits := state.Retries{MinHealthy: defaultMinHealthyPeriod}
	if strategy == nil {
		return limits
	}
	limits.Period = strategy.RetryPeriod.Duration
	if strategy.MaxRetry != nil {
		limits.Max = new(int(*strategy.MaxRetry))
	}
	if strategy.MinHealthyPeriod != nil {
		limits.MinHealthy = strategy.MinHealthyPeriod.Duration
	}
	return limits
}

func describeIntent(cp *controlplanev1.RKE2ControlPlane) state.Intent {
	intent := state.Intent{
		Initialized: metav1.HasAnnotation(cp.ObjectMeta, controlplanev1.InitializedAnnotation),
		Remediation: objects.RemediationInProgress.Lookup(cp),
	}
	if creation := objects.NextMachine.Lookup(cp); creation != nil {
		intent.NextMachine, intent.NextMachineOutdated = creation.Name, creation.Generation != cp.Generation
	}
	return intent
}

func describeCluster(cluster *clusterv1.Cluster, cp *controlplanev1.RKE2ControlPlane) state.Cluster {
	described := state.Cluster{
		Name:                cluster.Name,
		Deleting:            !cluster.DeletionTimestamp.IsZero(),
		InfrastructureReady: ptr.Deref(cluster.Status.Initialization.InfrastructureProvisioned, false),
		HasEndpoint:         cluster.Spec.ControlPlaneEndpoint.IsValid(),
	}
	for _, domain := range cluster.Status.FailureDomains {
		if ptr.Deref(domain.ControlPlane, false) {
			described.FailureDomains = append(described.FailureDomains, domain.Name)
		}
	}
	// A topology that upgrades through several versions names the one that the control plane should be at for now.
	version, step := cluster.Spec.Topology.Version, cluster.Annotations[clusterv1.ClusterTopologyUpgradeStepAnnotation]
	if version != "" && version != objects.Version(cp) && step != objects.Version(cp) {
		described.PendingVersion = version
	}
	return described
}
