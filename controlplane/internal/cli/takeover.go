package cli

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/cli/takeover"
	"github.com/drover-capi/drover/pkg/terminal"
)

// TakeoverCheck is `drover takeover-check`.
func TakeoverCheck() *cobra.Command {
	var flags access
	cmd := &cobra.Command{
		Use:   "takeover-check",
		Short: "Report what switching a management cluster from CAPRKE2 to Drover would do",
		Long: "Takeover-check reads every RKE2 cluster, or those of --namespace, " +
			"and reports Machines that would be replaced, references\n" +
			"to other namespaces, CAs that do not match the servers, stray etcd members and ignored fields.\n" +
			"It only reads, and exits with 1 if a cluster needs attention first.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return asText(checkTakeover(cmd.Context(), &flags, cmd.OutOrStdout()))
		},
	}
	flags.addFlags(cmd.Flags())
	flags.completeFlags(cmd)
	return cmd
}

// takeoverReport is the JSON form of the report.
type takeoverReport struct {
	metav1.TypeMeta `json:",inline"`

	Clusters []takeover.Cluster `json:"clusters"`
}

func checkTakeover(ctx context.Context, flags *access, out io.Writer) error {
	if err := flags.check(); err != nil {
		return err
	}
	m, err := flags.connect()
	if err != nil {
		return err
	}
	all, err := m.controlPlanes(ctx, flags.kubectl.Context.Namespace)
	if err != nil {
		return err
	}
	clusters := make([]takeover.Cluster, len(all))
	var looking errgroup.Group
	looking.SetLimit(clustersAtOnce)
	for i := range all {
		looking.Go(func() error {
			clusters[i] = takeover.Judge(m.readForTakeover(ctx, &all[i]))
			return nil
		})
	}
	if err := looking.Wait(); err != nil {
		return err
	}

	if err := flags.printVerdicts(out, "TakeoverReport", clusters); err != nil {
		return err
	}
	return needAttention(clusters)
}

func needAttention(clusters []takeover.Cluster) error {
	if unready := slices.DeleteFunc(slices.Clone(clusters), func(c takeover.Cluster) bool {
		return c.Ready
	}); len(unready) > 0 {
		return fmt.Errorf("attend to %s before switching", terminal.Count(len(unready), "cluster"))
	}
	return nil
}

func (m *management) readForTakeover(ctx context.Context, cp *controlplanev1.RKE2ControlPlane) takeover.Input {
	in := takeover.Input{AnyNamespace: m.anyNamespace}
	var err error
	if in.Capture, in.Inventory, err = m.capture(ctx, m, client.ObjectKeyFromObject(cp)); err != nil {
		return takeover.Input{Capture: unreadable(cp, err)}
	}
	if in.WorkerTemplates, err = m.workerTemplates(ctx, cp.Namespace, clusterOf(cp)); err != nil {
		in.Capture.Unseen = append(in.Capture.Unseen, "its workers' templates: "+err.Error())
	}
	if in.Configs, err = m.configs(ctx, cp.Namespace, clusterOf(cp)); err != nil {
		in.Capture.Unseen = append(in.Capture.Unseen, "its pools' RKE2Configs: "+err.Error())
	}
	return in
}

func (m *management) configs(ctx context.Context, namespace, cluster string) ([]bootstrapv1.RKE2Config, error) {
	var list bootstrapv1.RKE2ConfigList
	err := m.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabels{clusterv1.ClusterNameLabel: cluster})
	return list.Items, err
}

func (m *management) workerTemplates(
	ctx context.Context, namespace, cluster string,
) ([]bootstrapv1.RKE2ConfigTemplate, error) {
	var deployments clusterv1.MachineDeploymentList
	if err := m.List(
		ctx, &deployments, client.InNamespace(namespace), client.MatchingLabels{clusterv1.ClusterNameLabel: cluster},
	); err != nil {
		return nil, err
	}
	var templates []bootstrapv1.RKE2ConfigTemplate
	for i := range deployments.Items {
		ref := deployments.Items[i].Spec.Template.Spec.Bootstrap.ConfigRef
		if ref.Kind != "RKE2ConfigTemplate" ||
			slices.ContainsFunc(templates, func(t bootstrapv1.RKE2ConfigTemplate) bool { return t.Name == ref.Name }) {
			continue
		}
		var template bootstrapv1.RKE2ConfigTemplate
		if err := m.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, &template); err != nil {
			return templates, err
		}
		templates = append(templates, template)
	}
	return templates, nil
}

func (a *access) printVerdicts(out io.Writer, kind string, clusters []takeover.Cluster) error {
	if a.json() {
		return terminal.WriteJSON(out, takeoverReport{
			metav1.TypeMeta{APIVersion: terminal.APIVersion, Kind: kind}, clusters,
		})
	}
	page := terminal.NewPage(out)
	if len(clusters) == 0 {
		page.Line(terminal.Plain.Text("No RKE2ControlPlane was found."))
	}
	for _, c := range clusters {
		verdict := terminal.Green.Text("ready; no Machine would be replaced")
		if !c.Ready {
			verdict = terminal.Red.Text("needs attention")
		}
		page.Line(terminal.Bold.Text("%s/%s: ", c.Namespace, c.Name), verdict)
		for _, finding := range c.Findings {
			style := terminal.Plain
			if finding.NeedsAttention() {
				style = terminal.Yellow
			}
			page.Line(style.Text("  %s: ", finding.Topic), terminal.Plain.Text("%s", finding.Message))
		}
	}
	_, err := page.WriteTo(out)
	return err
}
