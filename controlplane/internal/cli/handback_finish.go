package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/cli/takeover"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/pkg/nodespec"
)

// cacheDelay lets the manager see the converted objects before it sees that their Cluster has resumed.
const cacheDelay = 2 * time.Second

// The providers share every name, so their managers' commands tell them apart.
const (
	caprke2Command = "/manager"
	droverCommand  = "/drover"
)

// checkProviders fails unless both providers are installed, and their managers run the given command.
func (m *management) checkProviders(ctx context.Context, command string) error {
	for _, provider := range []string{"bootstrap", "control-plane"} {
		// Between the two providers there are no webhooks, and a write would convert nothing.
		key := client.ObjectKey{Name: "rke2-" + provider + "-mutating-webhook-configuration"}
		var managers appsv1.DeploymentList
		if err := errors.Join(
			m.Get(ctx, key, &admissionv1.MutatingWebhookConfiguration{}),
			m.List(ctx, &managers, client.MatchingLabels{clusterv1.ProviderNameLabel: provider + "-rke2"}),
		); err != nil {
			return fmt.Errorf("looking for the %s provider: %w", provider, err)
		}
		if len(managers.Items) == 0 {
			return fmt.Errorf("the %s provider has no Deployment", provider)
		}
		for i := range managers.Items {
			if !slices.ContainsFunc(managers.Items[i].Spec.Template.Spec.Containers, func(c corev1.Container) bool {
				return slices.Contains(c.Command, command)
			}) {
				return fmt.Errorf("the %s provider is another one", provider)
			}
		}
	}
	return nil
}

// finishHandBack converts and resumes the clusters that hand-back has paused. One that fails stays paused.
func (m *management) finishHandBack(ctx context.Context, clusters []*takeover.Return, force bool, out io.Writer) error {
	if err := m.checkProviders(ctx, caprke2Command); err != nil {
		return fmt.Errorf("install CAPRKE2 first, or stay with Drover by --cancel: %w", err)
	}
	var errs []error
	converted := slices.DeleteFunc(beingHandedBack(clusters, out), func(c *takeover.Return) bool {
		err := m.convert(ctx, c, force)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s stays paused: %w", c.ClusterKey(), err))
		}
		return err != nil
	})
	if len(converted) > 0 {
		time.Sleep(cacheDelay)
	}
	for _, c := range converted {
		err := m.endPause(ctx, c.Cluster)
		if errs = append(errs, err); err == nil {
			fmt.Fprintf(out, "%s: done\n", c.ClusterKey())
			for _, warning := range takeover.ExpiringTokens(c) {
				fmt.Fprintf(out, "  %s: %s\n", warning.Topic, warning.Message)
			}
		}
	}
	return errors.Join(errs...)
}

// cancelHandBack resumes the clusters that hand-back has paused, as they are. Only Drover can run them so.
func (m *management) cancelHandBack(ctx context.Context, clusters []*takeover.Return, out io.Writer) error {
	if err := m.checkProviders(ctx, droverCommand); err != nil {
		return fmt.Errorf("install Drover first, or go on to CAPRKE2 by --finish: %w", err)
	}
	var errs []error
	for _, c := range beingHandedBack(clusters, out) {
		err := m.endPause(ctx, c.Cluster)
		if errs = append(errs, err); err == nil {
			fmt.Fprintf(out, "%s: stays with Drover\n", c.ClusterKey())
		}
	}
	return errors.Join(errs...)
}

// beingHandedBack picks the clusters that hand-back has paused, and says so if there is none.
func beingHandedBack(clusters []*takeover.Return, out io.Writer) []*takeover.Return {
	clusters = slices.DeleteFunc(clusters, func(c *takeover.Return) bool {
		return !metav1.HasAnnotation(c.Cluster.ObjectMeta, handBackAnnotation)
	})
	if len(clusters) == 0 {
		fmt.Fprintln(out, "No cluster is being handed back.")
	}
	return clusters
}

// endPause leaves a Cluster paused only if it was before the hand-back.
func (m *management) endPause(ctx context.Context, cluster *clusterv1.Cluster) error {
	return m.patch(ctx, cluster, func() {
		if cluster.Annotations[handBackAnnotation] != "true" {
			cluster.Spec.Paused = nil
		}
		delete(cluster.Annotations, handBackAnnotation)
	})
}

// convert gives a cluster's objects the form in which CAPRKE2 would have left them.
//
// CAPRKE2 compares specs literally, and its webhooks respell each spec that is written. So every spec is written once
// through those webhooks, even without a change.
func (m *management) convert(ctx context.Context, c *takeover.Return, force bool) error {
	cp := c.ControlPlane
	// After --force, the spec may still lack what the servers run with. They are about to record it, so it must not.
	if err := m.patch(ctx, cp, func() { cp.Spec.ServerConfig = objects.SpeltOut(&c.Inventory) }); err != nil {
		return err
	}
	errs := []error{m.dropConditions(ctx, cp)}
	for _, server := range c.Servers {
		errs = append(errs, m.convertServer(ctx, cp, server, force), m.dropConditions(ctx, server.Machine))
	}
	for i := range c.Configs {
		errs = append(errs, m.dropConditions(ctx, c.Configs[i].DeepCopy()))
	}
	return errors.Join(errs...)
}

// convertServer makes a server that matches the spec by meaning match it literally, and drops its readiness gates.
func (m *management) convertServer(
	ctx context.Context, cp *controlplanev1.RKE2ControlPlane, server *objects.Server, force bool,
) error {
	machine, config := server.Machine, server.Config
	if err := m.patch(ctx, machine, func() { machine.Spec.ReadinessGates = nil }); err != nil || config == nil {
		return err
	}
	if err := m.record(ctx, machine, nodespec.InEffect(*objects.ServerConfigOf(cp, machine), cp.Annotations)); err != nil {
		return err
	}
	if err := m.patch(ctx, config, func() {}); err != nil || len(objects.Differences(cp, server)) > 0 {
		return err
	}
	if err := errors.Join(
		m.record(ctx, machine, cp.Spec.ServerConfig),
		m.patch(ctx, config, func() { config.Spec = *cp.Spec.RKE2ConfigSpec.DeepCopy() }),
	); err != nil {
		return err
	}
	if !force && !equality.Semantic.DeepEqual(objects.WithoutTurtles(config), cp.Spec.RKE2ConfigSpec) {
		return fmt.Errorf("a webhook edits RKE2Config %s, so CAPRKE2 would replace its Machine without end", config.Name)
	}
	return nil
}

// record rewrites the serverConfig that a Machine was made from.
func (m *management) record(ctx context.Context, machine *clusterv1.Machine, config controlplanev1.ServerConfig) error {
	before := machine.DeepCopy()
	if err := objects.ServerConfig.Write(machine, &config); err != nil {
		return err
	}
	return m.writer.Patch(ctx, machine, client.MergeFrom(before))
}

// patch calls change and sends a patch, even an empty one. The object then holds what was stored.
func (m *management) patch(ctx context.Context, object client.Object, change func()) error {
	before, _ := object.DeepCopyObject().(client.Object)
	change()
	return m.writer.Patch(ctx, object, client.MergeFrom(before))
}

func (m *management) dropConditions(ctx context.Context, object interface {
	client.Object
	conditions.Setter
},
) error {
	return client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if err := m.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
			return err
		}
		before, _ := object.DeepCopyObject().(client.Object)
		takeover.DropConditions(object)
		return m.writer.Status().Patch(ctx, object,
			client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	}))
}
