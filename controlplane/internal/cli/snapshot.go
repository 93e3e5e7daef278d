package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/backup"
	"github.com/drover-capi/drover/controlplane/internal/cli/report"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/pkg/terminal"
)

// Snapshot is `drover snapshot`.
func Snapshot() *cobra.Command {
	cmd := &cobra.Command{
		Use: "snapshot", Short: "Save or list the etcd snapshots in a cluster's S3 bucket",
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(snapshotSave(), snapshotList())
	return cmd
}

// onControlPlane makes the body of a command whose one argument is a cluster.
func (a *access) onControlPlane(
	run func(*cobra.Command, *management, *controlplanev1.RKE2ControlPlane) error,
) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := a.check(); err != nil {
			return asText(err)
		}
		m, err := a.connect()
		if err != nil {
			return asText(err)
		}
		cp, err := m.one(cmd.Context(), args[0])
		if err != nil {
			return asText(err)
		}
		return asText(run(cmd, m, cp))
	}
}

func snapshotSave() *cobra.Command {
	var a access
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "save CLUSTER",
		Short: "Have the controller save and verify a snapshot, and print its name",
		Args:  oneCluster,
		RunE: a.onControlPlane(func(cmd *cobra.Command, m *management, cp *controlplanev1.RKE2ControlPlane) error {
			if err := m.save(cmd, cp, timeout); err != nil {
				return err
			}
			_, err := fmt.Fprintln(cmd.OutOrStdout(), terminal.Escape(cp.Status.LastSnapshot.Name))
			return err
		}),
	}
	a.addKubectlFlags(cmd.Flags())
	cmd.Flags().DurationVar(&timeout, "timeout", 15*time.Minute, "How long to wait before the request is withdrawn.")
	a.completeCluster(cmd)
	return cmd
}

func (m *management) save(cmd *cobra.Command, cp *controlplanev1.RKE2ControlPlane, timeout time.Duration) error {
	if cp.Spec.ServerConfig.ExternalDatastoreSecret != nil {
		return errors.New("the cluster has an external datastore, and no etcd to save")
	}
	if err := backup.Check(&cp.Spec.SharedSpec); err != nil {
		return err
	}
	// An interrupt withdraws the request too.
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	before := ptr.Deref(cp.Status.LastSnapshot, controlplanev1.SnapshotStatus{})
	const key = controlplanev1.SnapshotRequestAnnotation
	id := time.Now().UTC().Format(time.RFC3339Nano)
	if err := m.request(ctx, cp, func() { metav1.SetMetaDataAnnotation(&cp.ObjectMeta, key, id) }); err != nil {
		return err
	}

	// A failure must last before the command gives up: it may be from before the request, or from a tunnel that a
	// rollout has cut.
	const failureGrace = 15 * time.Second
	lastWell := time.Now()
	err := m.await(ctx, cmd.ErrOrStderr(), cp, func(waiting *report.Waiting) (bool, error) {
		first := waiting.First()
		if first.Reason != string(controlplanev1.WaitStepFailed) || first.Action != string(plan.SaveSnapshot) {
			lastWell = time.Now()
		} else if time.Since(lastWell) > failureGrace {
			return false, errors.New(first.What)
		}
		if cp.Annotations[key] == before.Request {
			return false, errors.New("someone has taken the request back, " +
				"as a GitOps tool does if it owns the annotation " + key)
		}
		// A later request by someone else serves ours too.
		last := cp.Status.LastSnapshot
		return last != nil && last.Request == cp.Annotations[key] && last.Name != before.Name, nil
	})
	if err == nil {
		return nil
	} else if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no snapshot was saved within %s", timeout)
	}
	return errors.Join(err, m.request(context.WithoutCancel(ctx), cp, func() {
		if cp.Annotations[key] == id {
			delete(cp.Annotations, key)
		}
	}))
}

// readVersions fills in the version of each snapshot. With inspect, it downloads those that record none.
func (m *management) readVersions(
	ctx context.Context, cp *controlplanev1.RKE2ControlPlane, snapshots []backup.Snapshot, inspect bool,
) error {
	store, err := m.bucket(ctx, cp)
	if err != nil {
		return err
	}
	defer store.Close()
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(4)
	for i := range snapshots {
		reads.Go(func() (err error) {
			s := &snapshots[i]
			if s.ByDrover {
				s.Version, err = store.RecordedVersion(ctx, s.Name)
			}
			if err == nil && s.Version == "" && inspect {
				s.Version, err = store.InspectVersion(ctx, s.Name)
			}
			if _, unusable := errors.AsType[backup.UnusableError](err); unusable {
				// It has just been pruned, or is no snapshot.
				return nil
			}
			return err
		})
	}
	return reads.Wait()
}

func snapshotList() *cobra.Command {
	var a access
	var inspect bool
	cmd := &cobra.Command{
		Use:   "list CLUSTER",
		Short: "List Drover's snapshots and RKE2's, the oldest first",
		Long:  "List reads the bucket from this computer, with the credentials that the control plane names.",
		Args:  oneCluster,
		RunE: a.onControlPlane(func(cmd *cobra.Command, m *management, cp *controlplanev1.RKE2ControlPlane) error {
			snapshots, err := m.snapshots(cmd.Context(), cp)
			if err != nil {
				return err
			}
			if err := m.readVersions(cmd.Context(), cp, snapshots, inspect); err != nil {
				return err
			}
			list := report.ListOf(snapshots)
			if a.json() {
				return terminal.WriteJSON(cmd.OutOrStdout(), list)
			}
			page := terminal.NewPage(cmd.OutOrStdout())
			list.Print(page, time.Now())
			_, err = page.WriteTo(cmd.OutOrStdout())
			return err
		}),
	}
	a.addKubectlFlags(cmd.Flags())
	a.addReferenceFlag(cmd.Flags())
	a.addOutputFlag(cmd.Flags())
	cmd.Flags().BoolVar(&inspect, "inspect", false,
		"Download each snapshot that records no version, as RKE2's do not, and read the version from it.")
	a.completeCluster(cmd)
	return cmd
}
