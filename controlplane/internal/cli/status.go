package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/cli/report"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/pkg/buildinfo"
	"github.com/drover-capi/drover/pkg/terminal"
)

// clustersAtOnce is how many clusters are observed concurrently. It is high, because one that is down costs only a
// timer.
const clustersAtOnce = 200

// failures holds, for each value of --fail-on, the health that fails.
var failures = map[string][]report.Health{
	"trouble": {report.Trouble},
	"change":  {report.Trouble, report.Progressing, report.Paused},
}

type statusCommand struct {
	access

	cluster       string
	selector      string
	failOn        string
	allNamespaces bool
	watch         bool
	save, from    string
}

// Status is `drover status`.
func Status() *cobra.Command {
	var s statusCommand
	cmd := &cobra.Command{
		Use:   "status [CLUSTER]",
		Short: "Show a control plane's servers, its next step and everything that it waits for",
		Long: "Status shows each server, how many more can fail, the controller's next step, " +
			"and every blocker with what ends it.\n" +
			"It only reads. Without CLUSTER it shows the namespace's only cluster, or one line for each.",
		Example: "  drover status prod --watch\n  drover status -A -l env=prod --fail-on trouble\n" +
			"  drover status prod --save prod.json\n  drover status --from prod.json",
		Args: optionalCluster,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				s.cluster = args[0]
			}
			status, err := s.run(cmd)
			if err != nil {
				return asText(err)
			}
			return s.verdict(status)
		},
	}
	flags := cmd.Flags()
	s.addFlags(flags)
	flags.BoolVarP(&s.allNamespaces, "all-namespaces", "A", false, "Show one line for each cluster of every namespace.")
	flags.StringVarP(&s.selector, "selector", "l", "", "Show one line for each Cluster with these labels, such as env=prod.")
	flags.StringVar(&s.failOn, "fail-on", "",
		"Exit with 2 on trouble, or with change on any cluster that is not healthy and at rest.")
	flags.BoolVarP(&s.watch, "watch", "w", false, "Keep looking, and show each change.")
	flags.StringVar(&s.save, "save", "", "Also write what was seen to this file. It holds no secrets.")
	flags.StringVar(&s.from, "from", "",
		"Decide from a file that --save wrote, or - for standard input, and contact no cluster.")
	cmd.MarkFlagsMutuallyExclusive("from", "watch")
	cmd.MarkFlagsMutuallyExclusive("from", "save")
	cmd.MarkFlagsMutuallyExclusive("watch", "save")
	cmd.MarkFlagsMutuallyExclusive("watch", "fail-on")
	cmd.MarkFlagsMutuallyExclusive("from", "selector")
	s.completeCluster(cmd)
	terminal.CompleteFlag(cmd, "fail-on", slices.Sorted(maps.Keys(failures))...)
	return cmd
}

func (s *statusCommand) run(cmd *cobra.Command) (status report.Status, err error) {
	if _, known := failures[s.failOn]; s.failOn != "" && !known {
		return status, fmt.Errorf("--fail-on is %q, not trouble or change", s.failOn)
	}
	if err := s.check(); err != nil {
		return status, err
	}
	out := cmd.OutOrStdout()
	if s.from != "" {
		captures, err := s.replay(cmd.InOrStdin())
		if err != nil {
			return status, fmt.Errorf("%s: %w", s.from, err)
		}
		status = report.Build(captures)
		return status, s.print(out, terminal.NewPage(out), status)
	}

	m, err := s.connect()
	if err != nil {
		return status, err
	}
	captures, err := s.captureAll(cmd.Context(), m)
	if err != nil {
		return status, err
	}
	if s.watch {
		return status, s.follow(cmd, m, captures)
	}
	status = report.Build(captures)
	return status, errors.Join(s.print(out, terminal.NewPage(out), status), s.store(captures))
}

// verdict gives the exit status that --fail-on asks for. A mistyped selector must not pass for a healthy fleet.
func (s *statusCommand) verdict(status report.Status) error {
	switch failing := status.Count(failures[s.failOn]...); {
	case s.failOn != "" && len(status.ControlPlanes) == 0:
		return errors.New("there is no cluster to judge")
	case failing > 0:
		return exitError{fmt.Errorf("--fail-on %s holds for %s", s.failOn, terminal.Count(failing, "cluster")), 2}
	}
	return nil
}

// captureAll observes the chosen control planes concurrently.
func (s *statusCommand) captureAll(ctx context.Context, m *management) ([]report.Capture, error) {
	chosen, err := s.choose(ctx, m)
	if err != nil {
		return nil, err
	}
	captures, errs := make([]report.Capture, len(chosen)), make([]error, len(chosen))
	var looking errgroup.Group
	looking.SetLimit(clustersAtOnce)
	for i := range chosen {
		looking.Go(func() error {
			cp := &chosen[i]
			var inv *objects.Inventory
			if captures[i], inv, errs[i] = m.capture(ctx, m, client.ObjectKeyFromObject(cp)); errs[i] != nil {
				captures[i] = unreadable(cp, errs[i])
			} else if s.detailed(len(chosen)) {
				m.inspectWorkers(ctx, &captures[i], inv.Cluster)
			}
			return errs[i]
		})
	}
	// One cluster that cannot be read does not hide the others.
	if err := looking.Wait(); len(chosen) == 1 && client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	var kept []report.Capture
	for i := range captures {
		if !apierrors.IsNotFound(errs[i]) {
			kept = append(kept, captures[i])
		}
	}
	return kept, nil
}

func unreadable(cp *controlplanev1.RKE2ControlPlane, err error) report.Capture {
	observed := state.ControlPlane{
		Now: time.Now(), Namespace: cp.Namespace, Name: cp.Name, Cluster: state.Cluster{Name: clusterOf(cp)},
	}
	observed.Spec.Version = cp.Spec.Version
	if cp.Spec.Replicas != nil {
		observed.Spec.Replicas = int(*cp.Spec.Replicas)
	}
	return report.Capture{
		Snapshot: observed, Controller: waitingCondition(cp),
		Partial: true, Unseen: []string{"its objects: " + err.Error()},
	}
}

// choose returns the control planes that the arguments select. CLUSTER is the name of a Cluster or, failing that, of a
// control plane.
func (s *statusCommand) choose(ctx context.Context, m *management) ([]controlplanev1.RKE2ControlPlane, error) {
	namespace, where := m.namespace, "namespace "+m.namespace
	if s.allNamespaces {
		namespace, where = "", "any namespace"
	}
	all, err := m.controlPlanes(ctx, namespace)
	if err == nil && s.selector != "" {
		all, err = m.selected(ctx, all, namespace, s.selector)
	}
	if err != nil || s.cluster == "" {
		return all, err
	}
	for _, nameOf := range []func(*controlplanev1.RKE2ControlPlane) string{
		clusterOf, (*controlplanev1.RKE2ControlPlane).GetName,
	} {
		named := slices.DeleteFunc(slices.Clone(all), func(cp controlplanev1.RKE2ControlPlane) bool {
			return nameOf(&cp) != s.cluster
		})
		if len(named) > 0 {
			return named, nil
		}
	}
	return nil, fmt.Errorf("no RKE2ControlPlane in %s is named %q or belongs to a Cluster of that name", where, s.cluster)
}

// selected keeps the control planes whose Clusters match a label selector.
func (m *management) selected(
	ctx context.Context, all []controlplanev1.RKE2ControlPlane, namespace, selector string,
) ([]controlplanev1.RKE2ControlPlane, error) {
	parsed, err := labels.Parse(selector)
	if err != nil {
		return nil, fmt.Errorf("--selector: %w", err)
	}
	var clusters clusterv1.ClusterList
	if err := m.List(
		ctx, &clusters, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: parsed},
	); err != nil {
		return nil, fmt.Errorf("listing Clusters: %w", err)
	}
	matching := sets.New[client.ObjectKey]()
	for i := range clusters.Items {
		matching.Insert(client.ObjectKeyFromObject(&clusters.Items[i]))
	}
	return slices.DeleteFunc(all, func(cp controlplanev1.RKE2ControlPlane) bool {
		return !matching.Has(client.ObjectKey{Namespace: cp.Namespace, Name: clusterOf(&cp)})
	}), nil
}

// detailed reports whether the user asked about one cluster, and not for a list that happens to have one.
func (s *statusCommand) detailed(clusters int) bool {
	return clusters == 1 && (s.cluster != "" || !s.allNamespaces && s.selector == "")
}

// clusterOf returns the name of a control plane's Cluster. It falls back on the label, which is there before Cluster
// API has made the Cluster the owner.
func clusterOf(cp *controlplanev1.RKE2ControlPlane) string {
	return cmp.Or(objects.OwnerCluster(cp), cp.Labels[clusterv1.ClusterNameLabel])
}

func (s *statusCommand) print(out io.Writer, page *terminal.Page, status report.Status) error {
	switch all := status.ControlPlanes; {
	case s.json():
		return terminal.WriteJSON(out, status)
	case len(all) == 0:
		page.Line(terminal.Plain.Text("No RKE2ControlPlane was found."))
	case s.detailed(len(all)):
		all[0].Print(page)
	default:
		status.PrintLines(page)
	}
	_, err := page.WriteTo(out)
	return err
}

func (s *statusCommand) store(captures []report.Capture) error {
	if s.save == "" {
		return nil
	}
	var file bytes.Buffer
	if err := report.Save(&file, buildinfo.Read().Version, captures); err != nil {
		return err
	}
	return os.WriteFile(s.save, file.Bytes(), 0o600)
}

func (s *statusCommand) replay(in io.Reader) ([]report.Capture, error) {
	if s.from != "-" {
		file, err := os.Open(s.from)
		if err != nil {
			return nil, errors.Unwrap(err)
		}
		defer file.Close()
		in = file
	}
	captures, err := report.Load(in)
	if err != nil {
		return nil, err
	}
	captures = slices.DeleteFunc(captures, func(c report.Capture) bool {
		named := s.cluster == "" || s.cluster == c.Snapshot.Cluster.Name || s.cluster == c.Snapshot.Name
		return !named || cmp.Or(s.kubectl.Context.Namespace, c.Snapshot.Namespace) != c.Snapshot.Namespace
	})
	if len(captures) == 0 && s.cluster != "" {
		return nil, fmt.Errorf("it holds no cluster %q", s.cluster)
	}
	return captures, nil
}
