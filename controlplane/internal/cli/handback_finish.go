package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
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

// finishHandBack converts and resumes the clusters that hand-back has paused. One that fails stays paused.
func (m *management) finishHandBack(ctx context.Context, clusters []*takeover.Return, force bool, out io.Writer) error {
	// Between the two providers there are no webhooks, and the writes would convert nothing.
	for _, provider := range []string{"bootstrap", "control-plane"} {
		key := client.ObjectKey{Name: "rke2-" + provider + "-mutating-webhook-configuration"}
		if err := m.Get(ctx, key, &admissionv1.MutatingWebhookConfiguration{}); err != nil {
			return fmt.Errorf("install the %s provider first: %w", provider, err)
		}
	}
	var errs []error
	converted := slices.DeleteFunc(clusters, func(c *takeover.Return) bool {
		if !metav1.HasAnnotation(c.Cluster.ObjectMeta, handBackAnnotation) {
			return true
		}
		err := m.convert(ctx, c, force)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s stays paused: %w", c.ClusterKey(), err))
		}
		return err != nil
	})
	if len(converted)+len(errs) == 0 {
		fmt.Fprintln(out, "No cluster is being handed back.")
		return nil
	}
	time.Sleep(cacheDelay)
	for _, c := range converted {
		err := m.patch(ctx, c.Cluster, func() {
			if c.Cluster.Annotations[handBackAnnotation] != "true" {
				c.Cluster.Spec.Paused = nil
			}
			delete(c.Cluster.Annotations, handBackAnnotation)
		})
		if errs = append(errs, err); err == nil {
			fmt.Fprintf(out, "%s: done\n", c.ClusterKey())
			for _, warning := range takeover.ExpiringTokens(c) {
				fmt.Fprintf(out, "  %s: %s\n", warning.Topic, warning.Message)
			}
		}
	}
	return errors.Join(errs...)
}

// convert gives a cluster's objects the form in which CAPRKE2 would have left them.
//
// CAPRKE2 compares specs literally, and its webhooks respell each spec that is written. So every spec is written once
// through those webhooks, even without a change.
func (m *management) convert(ctx context.Context, c *takeover.Return, force bool) error {
	cp := c.ControlPlane
	// CAPRKE2 does not know the defaults that a cluster was founded with, so they become part of the spec.
	if err := m.patch(ctx, cp, func() {
		cp.Spec.ServerConfig = nodespec.InEffect(cp.Spec.ServerConfig, cp.Annotations)
	}); err != nil {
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
