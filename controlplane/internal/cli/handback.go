package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/cli/takeover"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/pkg/render"
)

const (
	// handBackAnnotation marks a Cluster that hand-back has paused. It holds whether the Cluster was paused before.
	handBackAnnotation = "rke2.controlplane.cluster.x-k8s.io/hand-back-was-paused"

	pauseTimeout = time.Minute
	pausePoll    = 500 * time.Millisecond
)

type handBackCommand struct {
	access

	dryRun, force, finish, cancel bool
}

// HandBack is `drover hand-back`.
func HandBack() *cobra.Command {
	var h handBackCommand
	cmd := &cobra.Command{
		Use:   "hand-back",
		Short: "Prepare a management cluster's RKE2 clusters for going back to CAPRKE2",
		Long: "Hand-back checks that CAPRKE2 " + takeover.CAPRKE2Version +
			" can run every RKE2 cluster, or those of --namespace, and pauses them.\n" +
			"If one needs attention, it changes nothing and exits with 1.\n" +
			"Once CAPRKE2 is installed, --finish puts the objects in the form that it expects, and resumes the clusters.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return asText(h.run(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr()))
		},
	}
	h.addKubectlFlags(cmd.Flags())
	h.addWorkloadFlag(cmd.Flags())
	h.addOutputFlag(cmd.Flags())
	h.completeFlags(cmd)
	cmd.Flags().BoolVar(&h.dryRun, "dry-run", false, "Only report.")
	cmd.Flags().BoolVar(&h.force, "force", false, "Go on although a cluster needs attention.")
	cmd.Flags().BoolVar(&h.finish, "finish", false, "Convert and resume the clusters that hand-back has paused.")
	cmd.Flags().BoolVar(&h.cancel, "cancel", false, "Resume them under Drover instead, and convert nothing.")
	cmd.MarkFlagsMutuallyExclusive("finish", "cancel", "dry-run")
	cmd.MarkFlagsMutuallyExclusive("finish", "cancel", "output")
	return cmd
}

func (h *handBackCommand) run(ctx context.Context, out, progress io.Writer) error {
	if err := h.check(); err != nil {
		return err
	}
	m, err := h.connect()
	if err != nil {
		return err
	}
	return h.runOn(ctx, m, out, progress)
}

func (h *handBackCommand) runOn(ctx context.Context, m *management, out, progress io.Writer) error {
	clusters, err := m.readReturns(ctx)
	switch {
	case err != nil:
		return err
	case h.finish:
		return m.finishHandBack(ctx, clusters, h.force, out)
	case h.cancel:
		return m.cancelHandBack(ctx, clusters, out)
	}
	if err := m.readLoneMembers(ctx, clusters); err != nil {
		return err
	}
	verdicts := judgeReturns(clusters)
	if err := h.printVerdicts(out, "HandBackReport", verdicts); err != nil {
		return err
	}
	if err := errors.Join(h.refuse(verdicts), m.checkBinding(ctx)); err != nil || h.dryRun {
		return err
	}
	if err := h.pause(ctx, m, clusters); err != nil {
		return fmt.Errorf("%w; `drover hand-back --cancel` resumes the clusters", err)
	}
	if err := m.checkAllPaused(ctx); err != nil {
		fmt.Fprintf(progress, "These clusters are paused, but do not install CAPRKE2 yet: %v.\n", asText(err))
		return nil
	}
	fmt.Fprintf(progress, "The clusters are paused. Install CAPRKE2 %s, and then run `drover hand-back --finish`.\n",
		takeover.CAPRKE2Version)
	return nil
}

// checkAllPaused looks at every namespace, because replacing the providers affects them all.
func (m *management) checkAllPaused(ctx context.Context) error {
	all, err := m.controlPlanes(ctx, metav1.NamespaceAll)
	if err != nil {
		return err
	}
	var left []string
	for i := range all {
		key := client.ObjectKey{Namespace: all[i].Namespace, Name: objects.OwnerCluster(&all[i])}
		if key.Name == "" {
			continue
		}
		var cluster clusterv1.Cluster
		if err := m.Get(ctx, key, &cluster); err != nil {
			return err
		}
		if !metav1.HasAnnotation(cluster.ObjectMeta, handBackAnnotation) || !ptr.Deref(cluster.Spec.Paused, false) {
			left = append(left, key.String())
		}
	}
	if len(left) > 0 {
		return fmt.Errorf("it would also get %s, which hand-back has not prepared", strings.Join(left, ", "))
	}
	return nil
}

func (h *handBackCommand) refuse(verdicts []takeover.Cluster) error {
	if h.force {
		return nil
	}
	return needAttention(verdicts)
}

func judgeReturns(clusters []*takeover.Return) []takeover.Cluster {
	verdicts := make([]takeover.Cluster, len(clusters))
	for i, cluster := range clusters {
		verdicts[i] = takeover.JudgeReturn(cluster)
	}
	return verdicts
}

// checkBinding fails if the ClusterRoleBinding of Drover's first release is still there, because CAPRKE2 cannot be
// installed over it.
func (m *management) checkBinding(ctx context.Context) error {
	const name = "rke2-control-plane-manager-rolebinding"
	var binding rbacv1.ClusterRoleBinding
	if err := m.Get(ctx, client.ObjectKey{Name: name}, &binding); err != nil {
		return client.IgnoreNotFound(err)
	}
	if binding.RoleRef.Name == "rke2-control-plane-aggregated-manager-role" {
		return nil
	}
	return fmt.Errorf("CAPRKE2 cannot be installed over a binding of Drover's first release: "+
		"upgrade Drover if you have not, and run `kubectl delete clusterrolebinding %s`", name)
}

// pause pauses the clusters, and returns once the controller has stopped. It checks them again, since a step may have
// begun meanwhile.
func (h *handBackCommand) pause(ctx context.Context, m *management, clusters []*takeover.Return) error {
	for _, c := range clusters {
		if err := m.patch(ctx, c.Cluster, func() {
			if !metav1.HasAnnotation(c.Cluster.ObjectMeta, handBackAnnotation) {
				metav1.SetMetaDataAnnotation(&c.Cluster.ObjectMeta, handBackAnnotation,
					fmt.Sprint(ptr.Deref(c.Cluster.Spec.Paused, false)))
			}
			c.Cluster.Spec.Paused = new(true)
		}); err != nil {
			return err
		}
	}
	for _, c := range clusters {
		cp := c.ControlPlane
		if err := wait.PollUntilContextTimeout(ctx, pausePoll, pauseTimeout, true, func(ctx context.Context) (bool, error) {
			err := m.Get(ctx, client.ObjectKeyFromObject(cp), cp)
			return conditions.IsTrue(cp, clusterv1.PausedCondition), err
		}); err != nil && !h.force {
			return fmt.Errorf("the controller has not confirmed the pause of %s: %w", client.ObjectKeyFromObject(cp), err)
		}
	}
	clusters, err := m.readReturns(ctx)
	if err != nil {
		return err
	}
	return h.refuse(judgeReturns(clusters))
}

// readLoneMembers asks etcd for its members in each cluster of one server, the only kind that can have a placeholder.
func (m *management) readLoneMembers(ctx context.Context, clusters []*takeover.Return) error {
	var asking errgroup.Group
	asking.SetLimit(clustersAtOnce)
	for _, c := range clusters {
		if len(c.Servers) != 1 {
			continue
		}
		asking.Go(func() error {
			seen, _, err := m.capture(ctx, m, client.ObjectKeyFromObject(c.ControlPlane))
			for i := range seen.Snapshot.Machines {
				c.Members = append(c.Members, seen.Snapshot.Machines[i].Etcd.Members...)
			}
			return err
		})
	}
	return asking.Wait()
}

// readReturns reads the clusters to hand back. It skips a control plane that has no Cluster, and so no servers.
func (m *management) readReturns(ctx context.Context) ([]*takeover.Return, error) {
	all, err := m.controlPlanes(ctx, m.kubectl.Context.Namespace)
	if err != nil {
		return nil, err
	}
	var clusters []*takeover.Return
	for i := range all {
		if objects.OwnerCluster(&all[i]) == "" {
			continue
		}
		c := &takeover.Return{Inventory: objects.Inventory{ControlPlane: &all[i], Cluster: &clusterv1.Cluster{}}}
		if err := m.readReturn(ctx, c); err != nil {
			return nil, fmt.Errorf("reading the cluster of %s: %w", client.ObjectKeyFromObject(&all[i]), err)
		}
		clusters = append(clusters, c)
	}
	return clusters, nil
}

func (m *management) readReturn(ctx context.Context, c *takeover.Return) (err error) {
	namespace, name := c.ControlPlane.Namespace, objects.OwnerCluster(c.ControlPlane)
	get := func(name string, into client.Object) error {
		return m.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, into)
	}
	var token corev1.Secret
	var machines clusterv1.MachineList
	if err := errors.Join(
		get(name, c.Cluster),
		client.IgnoreNotFound(get(render.TokenSecretName(name), &token)),
		m.List(ctx, &machines, client.InNamespace(namespace),
			client.MatchingLabels{clusterv1.ClusterNameLabel: name}, client.HasLabels{clusterv1.MachineControlPlaneLabel}),
	); err != nil {
		return err
	}
	if c.Configs, err = m.configs(ctx, namespace, name); err != nil {
		return err
	}
	c.HasAgentToken = len(token.Data[render.AgentTokenKey]) > 0
	for i := range machines.Items {
		server, config := &objects.Server{Machine: &machines.Items[i]}, &bootstrapv1.RKE2Config{}
		c.Servers = append(c.Servers, server)
		if ref := server.Machine.Spec.Bootstrap.ConfigRef; !ref.IsDefined() {
			continue
		} else if err := get(ref.Name, config); err == nil {
			server.Config = config
		} else if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	if c.Cluster.Spec.Topology.IsDefined() {
		if err := m.readClass(ctx, c); err != nil {
			return err
		}
	}
	c.WorkerTemplates, err = m.workerTemplates(ctx, namespace, name)
	return err
}

// readClass reads a Cluster's class and its templates. A missing template is left empty, as it holds nothing to check.
func (m *management) readClass(ctx context.Context, c *takeover.Return) error {
	c.Class, c.ClassControlPlane = &clusterv1.ClusterClass{}, &controlplanev1.RKE2ControlPlaneTemplate{}
	if err := m.Get(ctx, c.Cluster.GetClassKey(), c.Class); err != nil {
		return err
	}
	get := func(name string, into client.Object) error {
		return client.IgnoreNotFound(m.Get(ctx, client.ObjectKey{Namespace: c.Class.Namespace, Name: name}, into))
	}
	var refs []clusterv1.ClusterClassTemplateReference
	for i := range c.Class.Spec.Workers.MachineDeployments {
		refs = append(refs, c.Class.Spec.Workers.MachineDeployments[i].Bootstrap.TemplateRef)
	}
	for i := range c.Class.Spec.Workers.MachinePools {
		refs = append(refs, c.Class.Spec.Workers.MachinePools[i].Bootstrap.TemplateRef)
	}
	for i, ref := range refs {
		if ref.Kind != "RKE2ConfigTemplate" || slices.Contains(refs[:i], ref) {
			continue
		}
		var template bootstrapv1.RKE2ConfigTemplate
		if err := get(ref.Name, &template); err != nil {
			return err
		}
		c.ClassWorkers = append(c.ClassWorkers, template)
	}
	return get(c.Class.Spec.ControlPlane.TemplateRef.Name, c.ClassControlPlane)
}
