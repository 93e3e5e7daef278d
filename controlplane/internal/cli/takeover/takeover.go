// Package takeover judges what would happen if Drover took over a cluster from CAPRKE2, or handed one back.
// It does no I/O.
package takeover

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/cluster-api/util/secret"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/cli/report"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/pkg/nodespec"
	"github.com/drover-capi/drover/pkg/pki"
)

// Topic is a kind of finding.
type Topic string

// The topics. All but Note and Legacy need attention before the switch.
const (
	MachineRolls      Topic = "MachineRolls"
	OtherNamespace    Topic = "OtherNamespace"
	AuthorityMismatch Topic = "AuthorityMismatch"
	StrayMember       Topic = "StrayMember"
	Unrenderable      Topic = "Unrenderable"
	Blocked           Topic = "Blocked"
	NotSeen           Topic = "NotSeen"
	Legacy            Topic = "Legacy"
	Note              Topic = "Note"
)

// Finding is one thing to know about a cluster.
type Finding struct {
	Topic   Topic  `json:"topic"`
	Message string `json:"message"`
}

// NeedsAttention reports whether the finding should be dealt with before the switch.
func (f Finding) NeedsAttention() bool {
	return f.Topic != Note && f.Topic != Legacy && f.Topic != JoinToken
}

// Cluster is the verdict on one cluster.
type Cluster struct {
	Namespace    string    `json:"namespace"`
	Name         string    `json:"name"`
	ControlPlane string    `json:"controlPlane"`
	Ready        bool      `json:"ready"`
	Findings     []Finding `json:"findings,omitempty"`
}

// Input is what was read of one cluster.
type Input struct {
	Capture report.Capture
	// Inventory is nil if the cluster's objects could not be read.
	Inventory *objects.Inventory
	// WorkerTemplates are the templates from which the cluster's workers are made.
	WorkerTemplates []bootstrapv1.RKE2ConfigTemplate
	// Configs are all of the cluster's RKE2Configs. Only those of MachinePools have no template.
	Configs []bootstrapv1.RKE2Config
	// AnyNamespace says that the managers will allow references to other namespaces.
	AnyNamespace bool
}

// Judge lists the findings about a cluster.
func Judge(in Input) Cluster {
	observed := &in.Capture.Snapshot
	c := Cluster{Namespace: observed.Namespace, Name: observed.Cluster.Name, ControlPlane: observed.Name}
	for _, unseen := range in.Capture.Unseen {
		c.add(NotSeen, "could not read %s", unseen)
	}
	if in.Inventory != nil {
		decision := plan.Decide(observed)
		c.servers(decision.View)
		if !in.Capture.Partial {
			c.cas(in.Inventory, decision.View)
			for _, blocker := range decision.Blockers {
				c.add(Blocked, "%s", blocker)
			}
		}
		c.specs(in)
	}
	c.Ready = !slices.ContainsFunc(c.Findings, Finding.NeedsAttention)
	return c
}

func (c *Cluster) add(topic Topic, format string, args ...any) {
	c.Findings = append(c.Findings, Finding{Topic: topic, Message: fmt.Sprintf(format, args...)})
}

func (c *Cluster) servers(view *plan.View) {
	for _, s := range view.Servers {
		if len(s.Outdated) > 0 && !s.Deleting() {
			c.add(MachineRolls, "Machine %s would be replaced: it differs in %s", s.Name, strings.Join(s.Outdated, ", "))
		}
	}
	for _, m := range view.Members {
		if m.Server == nil {
			c.add(StrayMember, "etcd member %s at %s matches no Machine, and would be removed",
				m, strings.Join(m.PeerHosts, ", "))
		}
	}
	if view.Spec.Datastore == state.EtcdWithoutCredentials {
		c.add(Legacy, "there are no etcd credentials: members would be judged by their Nodes, and strays cannot be seen")
	}
}

func (c *Cluster) cas(inv *objects.Inventory, view *plan.View) {
	if slices.ContainsFunc(view.Servers, func(s *plan.Server) bool { return s.Etcd.Untrusted }) {
		c.add(AuthorityMismatch, "Secret %s did not sign the certificates of the running etcd",
			pki.EtcdServerCA.SecretName(c.Name))
	}
	// A kubeconfig that works shows which CAs the servers use.
	if !view.Workload.Connected || inv.Kubeconfig == nil {
		return
	}
	for _, purpose := range []pki.Purpose{pki.ServerCA, pki.ClientCA} {
		ca, usable := inv.CA(purpose)
		if usable && !pki.KubeconfigUses(inv.Kubeconfig.Data[secret.KubeconfigDataName], purpose, ca) {
			c.add(AuthorityMismatch, "Secret %s is not the CA of the working kubeconfig, so a renewed one would fail",
				purpose.SecretName(c.Name))
		}
	}
}

func (c *Cluster) specs(in Input) {
	cp, at := in.Inventory.ControlPlane, specAt
	c.spec(in, "RKE2ControlPlane "+cp.Name, func(namespace string) ([]string, field.ErrorList) {
		warnings, errs := nodespec.Validate(&cp.Spec.RKE2ConfigSpec, namespace, at)
		serverWarnings, serverErrs := nodespec.ValidateServer(&cp.Spec.ServerConfig, namespace, at.Child("serverConfig"))
		manifests := nodespec.ValidateReference(
			&cp.Spec.ManifestsConfigMapReference, "ConfigMap", namespace, at.Child("manifestsConfigMapReference"))
		return slices.Concat(warnings, serverWarnings, manifests), slices.Concat(errs, serverErrs)
	})
	for i := range in.WorkerTemplates {
		template := &in.WorkerTemplates[i]
		c.spec(in, "RKE2ConfigTemplate "+template.Name, func(namespace string) ([]string, field.ErrorList) {
			return nodespec.Validate(&template.Spec.Template.Spec, namespace, templateAt)
		})
	}
	for i := range in.Configs {
		if config := &in.Configs[i]; poolOf(config) != "" {
			c.spec(in, "RKE2Config "+config.Name, func(namespace string) ([]string, field.ErrorList) {
				return nodespec.Validate(&config.Spec, namespace, at)
			})
		}
	}
}

// spec reports what validation says of one object. A warning is about another namespace if it goes away when the
// object's own namespace is not given.
func (c *Cluster) spec(in Input, owner string, validate func(namespace string) ([]string, field.ErrorList)) {
	warnings, errs := validate(in.Inventory.ControlPlane.Namespace)
	anywhere, _ := validate("")
	for _, warning := range warnings {
		topic := Note
		if !in.AnyNamespace && !slices.Contains(anywhere, warning) {
			topic = OtherNamespace
		}
		c.add(topic, "%s: %s", owner, warning)
	}
	for _, err := range errs {
		// Without the value, which may be a secret.
		c.add(Unrenderable, "%s: %s: %s", owner, err.Field, err.Detail)
	}
}
