package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/terminal"
)

// rolloutPoll is how often `drover rollout status` reads the control planes. The controller reports no more often.
const rolloutPoll = 2 * time.Second

// Rollout is `drover rollout`.
func Rollout() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rollout", Short: "Hold, resume, restart or follow the replacement of servers",
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		rolloutEdit("hold", "Finish the replacement under way, and begin no other. Repairs go on", "held", hold),
		rolloutEdit("resume", "End a hold", "resumed", resume),
		rolloutEdit("restart", "Replace every server, as after a change of a Secret", "restarted", restart),
		rolloutStatus(),
	)
	return cmd
}

func hold(cp *controlplanev1.RKE2ControlPlane) {
	metav1.SetMetaDataAnnotation(&cp.ObjectMeta, controlplanev1.RolloutHoldAnnotation, "")
}

func resume(cp *controlplanev1.RKE2ControlPlane) {
	delete(cp.Annotations, controlplanev1.RolloutHoldAnnotation)
}

func restart(cp *controlplanev1.RKE2ControlPlane) {
	// Timestamps have whole seconds, and a server from this very second must be replaced too.
	cp.Spec.Rollout.After = metav1.NewTime(time.Now().Truncate(time.Second).Add(time.Second))
}

// rolloutCommand makes a command that acts on one cluster, or on those of a selector.
func rolloutCommand(verb, short string, run func(*cobra.Command, *management, *statusCommand) error) *cobra.Command {
	var s statusCommand
	cmd := &cobra.Command{
		Use: verb + " (CLUSTER | -l SELECTOR)", Short: short,
		Example: fmt.Sprintf("  drover rollout %[1]s prod\n  drover rollout %[1]s -A -l env=prod", verb),
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && s.selector != "" {
				return nil
			}
			if len(args) > 0 && (s.selector != "" || s.allNamespaces) {
				return errors.New("name one cluster of a namespace, or choose several with --selector, not both")
			}
			return oneCluster(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				s.cluster = args[0]
			}
			m, err := s.connect()
			if err != nil {
				return asText(err)
			}
			return asText(run(cmd, m, &s))
		},
	}
	s.addKubectlFlags(cmd.Flags())
	cmd.Flags().StringVarP(&s.selector, "selector", "l", "", "Choose each Cluster with these labels, such as env=prod.")
	cmd.Flags().BoolVarP(&s.allNamespaces, "all-namespaces", "A", false, "Apply the selector in every namespace.")
	s.completeCluster(cmd)
	return cmd
}

// chooseSome is like choose, but fails if nothing matches, so that a mistyped selector is noticed.
func (s *statusCommand) chooseSome(ctx context.Context, m *management) ([]controlplanev1.RKE2ControlPlane, error) {
	chosen, err := s.choose(ctx, m)
	if err == nil && len(chosen) == 0 {
		err = fmt.Errorf("no Cluster with an RKE2ControlPlane has the labels %s", s.selector)
	}
	return chosen, err
}

func nameOf(cp *controlplanev1.RKE2ControlPlane) string {
	return cp.Namespace + "/" + cmp.Or(clusterOf(cp), cp.Name)
}

// rolloutEdit makes a command that edits each chosen control plane. One that fails does not stop the rest.
func rolloutEdit(verb, short, done string, edit func(*controlplanev1.RKE2ControlPlane)) *cobra.Command {
	return rolloutCommand(verb, short, func(cmd *cobra.Command, m *management, s *statusCommand) error {
		chosen, err := s.chooseSome(cmd.Context(), m)
		errs := []error{err}
		for i := range chosen {
			cp := &chosen[i]
			if err := m.request(cmd.Context(), cp, func() { edit(cp) }); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", nameOf(cp), err))
			} else {
				fmt.Fprintln(cmd.OutOrStdout(), terminal.Escape(nameOf(cp)), done)
			}
		}
		return errors.Join(errs...)
	})
}

func rolloutStatus() *cobra.Command {
	var timeout time.Duration
	const short = "Follow rollouts until every server is up to date and ready"
	cmd := rolloutCommand("status", short, func(cmd *cobra.Command, m *management, s *statusCommand) error {
		told, unfinished := map[string]string{}, 0
		// The reads have a deadline of their own, so that the last one is not cut short.
		err := wait.PollUntilContextTimeout(cmd.Context(), rolloutPoll, timeout, true, func(context.Context) (bool, error) {
			chosen, err := s.chooseSome(cmd.Context(), m)
			if len(told) > 0 && passing(err) {
				fmt.Fprintln(cmd.ErrOrStderr(), "Will try again:", asText(err))
				return false, nil
			}
			unfinished = 0
			for i := range chosen {
				name := nameOf(&chosen[i])
				progress, finished := rolloutProgress(&chosen[i], time.Now())
				if told[name] != progress {
					told[name] = progress
					fmt.Fprintln(cmd.OutOrStdout(), terminal.Escape(name+": "+progress))
				}
				if !finished {
					unfinished++
				}
			}
			return unfinished == 0, err
		})
		if wait.Interrupted(err) && unfinished > 0 {
			return fmt.Errorf("%s did not finish within %s", terminal.Count(unfinished, "rollout"), timeout)
		}
		return err
	})
	cmd.Flags().DurationVar(&timeout, "timeout", 2*time.Hour, "How long to wait. With 0, look once.")
	return cmd
}

// passing reports whether a read failed because the API server is away or busy, as happens in a wait of hours.
func passing(err error) bool {
	_, unanswered := errors.AsType[*url.Error](err)
	return unanswered || apierrors.IsInternalError(err) || apierrors.IsServiceUnavailable(err) ||
		apierrors.IsTimeout(err) || apierrors.IsTooManyRequests(err)
}

// rolloutProgress says how far a rollout has come, by the controller's own status.
func rolloutProgress(cp *controlplanev1.RKE2ControlPlane, now time.Time) (progress string, finished bool) {
	wanted, status := ptr.Deref(cp.Spec.Replicas, 1), cp.Status
	upToDate, ready := ptr.Deref(status.UpToDateReplicas, 0), ptr.Deref(status.ReadyReplicas, 0)
	progress = fmt.Sprintf("%d of %d servers are up to date, and %d ready", upToDate, wanted, ready)
	blocker := waitingCondition(cp).First().String()
	// The controller notices that spec.rollout.after has come only at its next pass.
	const nextPass = 20 * time.Second
	switch after := cp.Spec.Rollout.After.Time; {
	case blocker != "":
		return progress + "; " + blocker, false
	case status.ObservedGeneration < cp.Generation:
		return "the controller has not seen the present spec yet", false
	case now.Sub(after).Abs() < nextPass:
		return "a restart is beginning", false
	}
	return progress, upToDate == wanted && ready == wanted && ptr.Deref(status.Replicas, 0) == wanted
}
