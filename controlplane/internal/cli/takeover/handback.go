package takeover

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

// The topics of a hand-back. All but JoinToken need attention.
const (
	UnderWay    Topic = "UnderWay"
	DroverOnly  Topic = "DroverOnly"
	Implied     Topic = "Implied"
	NoNamespace Topic = "NoNamespace"
	AgentToken  Topic = "AgentToken"
	Unsupported Topic = "Unsupported"
	JoinToken   Topic = "JoinToken"
)

// Return is what was read of a cluster that is to go back to CAPRKE2.
type Return struct {
	// Inventory holds the control plane, its Cluster, and each server's Machine and RKE2Config.
	objects.Inventory

	WorkerTemplates []bootstrapv1.RKE2ConfigTemplate
	// Configs are all of the cluster's RKE2Configs, those of workers and MachinePools too.
	Configs []bootstrapv1.RKE2Config
	// Class is nil for a Cluster without a topology.
	Class *clusterv1.ClusterClass
	// ClassControlPlane and ClassWorkers are the class's own templates, before its patches.
	ClassControlPlane *controlplanev1.RKE2ControlPlaneTemplate
	ClassWorkers      []bootstrapv1.RKE2ConfigTemplate
	// HasAgentToken says that the servers were given a separate token for workers.
	HasAgentToken bool
	// Members is etcd's member list, if it was read.
	Members []state.Member
}

// JudgeReturn lists what CAPRKE2 could not take over as it is.
func JudgeReturn(in *Return) Cluster {
	cp := in.ControlPlane
	c := Cluster{Namespace: cp.Namespace, Name: in.Cluster.Name, ControlPlane: cp.Name}
	c.underWay(in)
	c.implied(in)
	c.unreadable(in)
	if in.HasAgentToken {
		c.add(AgentToken,
			"the servers admit workers by an agent token, which CAPRKE2 does not know: no new worker could join")
	}
	c.Findings = append(c.Findings, ExpiringTokens(in)...)
	c.Ready = !slices.ContainsFunc(c.Findings, Finding.NeedsAttention)
	return c
}

// ExpiringTokens warns of the workers' bootstrap tokens that Drover renews and CAPRKE2 will not. They do not hold a
// hand-back, because only CAPRKE2 can write data without such a token.
func ExpiringTokens(in *Return) []Finding {
	var c Cluster
	for i := range in.Configs {
		config := &in.Configs[i]
		if !conditions.Has(config, bootstrapv1.JoinTokenAvailableCondition) {
			continue
		}
		if pool := poolOf(config); pool != "" {
			// CAPRKE2 would hand the old data to a new RKE2Config for as long as the pool names it.
			c.add(JoinToken, "the join token of MachinePool %s expires within 15 minutes of the pause, and then no machine "+
				"can join: under CAPRKE2, give the pool a new RKE2Config and remove its dataSecretName in one edit", pool)
		} else {
			c.add(JoinToken, "the join token in RKE2Config %s expires within 15 minutes of the pause: "+
				"delete its Machine if that has not joined by then", config.Name)
		}
	}
	return c.Findings
}

func poolOf(config *bootstrapv1.RKE2Config) string {
	for _, owner := range config.OwnerReferences {
		if owner.Kind == "MachinePool" {
			return owner.Name
		}
	}
	return ""
}

// underWay reports work in progress that CAPRKE2 might not finish. For example, it waits for ever for a member that
// Drover has removed.
func (c *Cluster) underWay(in *Return) {
	cp := in.ControlPlane
	switch {
	case conditions.IsTrue(cp, controlplanev1.RollingOutCondition):
		c.add(UnderWay, "a rollout has not finished")
	case len(in.Servers) != int(ptr.Deref(cp.Spec.Replicas, 1)) ||
		cp.Annotations[controlplanev1.NextMachineAnnotation] != "":
		c.add(UnderWay, "servers are being added or removed")
	}
	if slices.ContainsFunc(in.Members, state.Member.IsPlaceholder) {
		c.add(UnderWay, "Drover has yet to remove its placeholder from etcd, beside which no server can join")
	}
	for _, server := range in.Servers {
		switch machine := server.Machine; {
		case !machine.DeletionTimestamp.IsZero():
			c.add(UnderWay, "Machine %s is being deleted", machine.Name)
		case !machine.Status.NodeRef.IsDefined():
			c.add(UnderWay, "Machine %s has not joined", machine.Name)
		case len(objects.Differences(cp, server)) > 0:
			c.add(UnderWay, "Machine %s is yet to be replaced", machine.Name)
		}
	}
}

// implied reports what Drover adds to the spec. CAPRKE2 would not, and the next apply of a manifest could undo an edit
// that hand-back made.
func (c *Cluster) implied(in *Return) {
	cp := in.ControlPlane
	spelt := controlplanev1.SharedSpec{ServerConfig: objects.SpeltOut(&in.Inventory)}
	// The spec was decoded from JSON, so it converts.
	values, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&spelt)
	for _, path := range objects.Fields("serverConfig", cp.Spec.ServerConfig, spelt.ServerConfig) {
		value, _, _ := unstructured.NestedFieldNoCopy(values, strings.Split(path, ".")...)
		c.add(Implied, "the servers run with spec.%s: %v, which CAPRKE2 would not keep: write it in the manifest "+
			"or class of RKE2ControlPlane %s, which replaces no server", path, value, cp.Name)
	}
}

// caprke2Conditions are those that CAPRKE2 maintains on a control plane or an RKE2Config.
var caprke2Conditions = []string{
	controlplanev1.AvailableCondition, controlplanev1.InitializedCondition, controlplanev1.CertificatesAvailableCondition,
	controlplanev1.EtcdClusterHealthyCondition, controlplanev1.ControlPlaneComponentsHealthyCondition,
	controlplanev1.MachinesReadyCondition, controlplanev1.MachinesUpToDateCondition, controlplanev1.RollingOutCondition,
	controlplanev1.ScalingUpCondition, controlplanev1.ScalingDownCondition, controlplanev1.RemediatingCondition,
	controlplanev1.DeletingCondition, clusterv1.ReadyCondition, bootstrapv1.DataSecretAvailableCondition,
}

// podConditions are those of a Machine that only Drover maintains.
var podConditions = []string{
	controlplanev1.APIServerPodHealthyCondition, controlplanev1.ControllerManagerPodHealthyCondition,
	controlplanev1.SchedulerPodHealthyCondition, controlplanev1.EtcdPodHealthyCondition,
}

// DropConditions removes the conditions that CAPRKE2 would never update.
func DropConditions(object conditions.Setter) {
	_, machine := object.(*clusterv1.Machine)
	object.SetConditions(slices.DeleteFunc(slices.Clone(object.GetConditions()), func(c metav1.Condition) bool {
		if machine {
			return slices.Contains(podConditions, c.Type)
		}
		return !slices.Contains(caprke2Conditions, c.Type)
	}))
}
