package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/backup"
	"github.com/drover-capi/drover/controlplane/internal/cli/report"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/pkg/terminal"
)

type restoreCommand struct {
	access

	request             controlplanev1.RestoreRequest
	yes, wait, rollBack bool
}

// Restore is `drover restore`.
func Restore() *cobra.Command {
	var r restoreCommand
	cmd := &cobra.Command{
		Use:   "restore CLUSTER --snapshot NAME",
		Short: "Replace every server, and start the cluster again from a snapshot",
		Long: "Restore shows what will be lost, asks, and then sets spec.restore. " +
			"The controller verifies the snapshot before it touches\n" +
			"a server. Once the request is made, the restore goes on whether or not this command does.",
		Example: "  drover snapshot list prod\n  drover restore prod --snapshot drover-default-prod-1798192800",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 && r.request.Snapshot == "" {
				return asText(fmt.Errorf("name the snapshot with --snapshot; drover snapshot list %s shows them", args[0]))
			}
			return oneCluster(cmd, args)
		},
		RunE: r.onControlPlane(r.run),
	}
	flags := cmd.Flags()
	r.addKubectlFlags(flags)
	r.addWorkloadFlag(flags)
	r.addReferenceFlag(flags)
	flags.StringVar(&r.request.Snapshot, "snapshot", "", "Name of the snapshot, as drover snapshot list shows it.")
	flags.BoolVar(&r.request.Force, "force", false, "Restore even though etcd has quorum.")
	flags.BoolVar(&r.request.AllowUnreachable, "allow-unreachable", false,
		"Restore even though the cluster does not answer, and so may still have quorum.")
	flags.BoolVar(&r.rollBack, "roll-back", false, "Also set spec.version to the version that the snapshot was saved on.")
	flags.BoolVarP(&r.yes, "yes", "y", false, "Do not ask.")
	flags.BoolVar(&r.wait, "wait", true, "Follow the restore until every server is ready.")
	r.completeCluster(cmd)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("snapshot", r.suggest(snapshotNames)))
	return cmd
}

func (r *restoreCommand) run(cmd *cobra.Command, m *management, cp *controlplanev1.RKE2ControlPlane) error {
	ctx := cmd.Context()
	if err := backup.Check(&cp.Spec.SharedSpec); err != nil {
		return err
	}
	// The cluster is observed with the request set, because only then is its API asked what the controller will ask it.
	requested := cp.DeepCopy()
	requested.Spec.Restore = r.requestNow(cp)
	if r.rollBack {
		var err error
		if requested.Spec.Version, err = r.snapshotVersion(ctx, m, cp); err != nil {
			return err
		}
	}
	capture, _, err := m.capture(ctx, edited{Reader: m, controlPlane: requested}, client.ObjectKeyFromObject(cp))
	if err != nil {
		return err
	}
	seen := &capture.Snapshot
	if why := plan.Assess(seen).RestoreRefusal(); why != "" {
		return refusal(why)
	}
	if r.rollBack && seen.Cluster.PendingVersion != "" {
		return refusal(fmt.Sprintf("the Cluster's topology would upgrade it to %s again: first set spec.topology.version "+
			"to %s, with the annotation %s on the Cluster", seen.Cluster.PendingVersion, seen.Spec.Version,
			clusterv1.ClusterTopologyUnsafeUpdateVersionAnnotation))
	}
	saved, err := r.savedAt(ctx, m, cp)
	if err != nil {
		return err
	}
	if err := r.confirm(cmd, seen, saved); err != nil {
		return err
	}

	r.request = r.requestNow(cp)
	version := cp.Spec.Version
	if err := m.request(ctx, cp, func() { cp.Spec.Restore, cp.Spec.Version = r.request, requested.Spec.Version }); err != nil {
		return err
	}
	fmt.Fprintln(cmd.OutOrStdout(), "The restore is requested.")
	if !r.wait {
		return nil
	}
	return r.follow(cmd, m, cp, version)
}

func (r *restoreCommand) snapshotVersion(
	ctx context.Context, m *management, cp *controlplanev1.RKE2ControlPlane,
) (string, error) {
	store, err := m.bucket(ctx, cp)
	if err != nil {
		return "", err
	}
	defer store.Close()
	version, err := store.RecordedVersion(ctx, r.request.Snapshot)
	if err == nil && version == "" {
		version, err = store.InspectVersion(ctx, r.request.Snapshot)
	}
	switch {
	case err != nil:
		return "", refusal("the snapshot's version cannot be read: " + err.Error())
	case version == "":
		return "", refusal("the snapshot holds no server's Node, and so no version")
	}
	return version, nil
}

// requestNow returns the request with the current time. It dates it after the last answered request, which may be from
// this very second, or from a clock that is ahead.
func (r *restoreCommand) requestNow(cp *controlplanev1.RKE2ControlPlane) controlplanev1.RestoreRequest {
	request := r.request
	request.RequestedAt = metav1.Now().Rfc3339Copy()
	if answer := objects.RestoreAnswer(cp); answer != nil && !request.RequestedAt.After(answer.RequestedAt.Time) {
		request.RequestedAt = metav1.NewTime(answer.RequestedAt.Add(time.Second))
	}
	return request
}

func refusal(why string) error {
	return errors.New("nothing was changed: " + why)
}

// savedAt says when the snapshot was saved. It is no error if this computer cannot reach the bucket, since only the
// controller and the servers have to.
func (r *restoreCommand) savedAt(ctx context.Context, m *management, cp *controlplanev1.RKE2ControlPlane) (string, error) {
	const listTimeout = 15 * time.Second
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	snapshots, err := m.snapshots(ctx, cp)
	if err != nil {
		return fmt.Sprintf("it was saved, at a time that is unknown here (%v)", err), nil
	}
	i := slices.IndexFunc(snapshots, func(s backup.Snapshot) bool { return s.Name == r.request.Snapshot })
	if i < 0 {
		return "", fmt.Errorf("nothing was changed: the bucket holds no snapshot %q", r.request.Snapshot)
	}
	return report.Ago(snapshots[i].Saved, time.Now()), nil
}

func (r *restoreCommand) confirm(cmd *cobra.Command, seen *state.ControlPlane, saved string) error {
	losses := []string{"every change to the cluster's objects since " + saved}
	for _, machine := range seen.Machines {
		losses = append(losses, "Machine "+machine.Name+", which is deleted without a drain")
	}
	page := terminal.NewPage(cmd.OutOrStdout())
	page.Line(terminal.Bold.Text("%s/%s", seen.Namespace, seen.Cluster.Name), terminal.Plain.Text(
		" will start again from %s, on %s at %s.",
		r.request.Snapshot, terminal.Count(seen.Spec.Replicas, "new server"), seen.Spec.Version))
	page.Section("This is lost:", losses)
	page.Line()
	if plan.Assess(seen).EtcdWorks() {
		page.Line(terminal.Red.Text("etcd has quorum: the cluster works, and will be down until the first new server runs."))
	} else {
		page.Line(terminal.Plain.Text("No member confirms a quorum. " +
			"A cluster that works, but cannot be reached, looks the same: be sure that it is down."))
	}
	if !r.yes {
		page.Line(terminal.Plain.Text("Type the cluster's name to go on:"))
	}
	if _, err := page.WriteTo(cmd.OutOrStdout()); err != nil || r.yes {
		return err
	}
	typed := bufio.NewScanner(cmd.InOrStdin())
	if !typed.Scan() || strings.TrimSpace(typed.Text()) != seen.Cluster.Name {
		return errors.New("nothing was changed: that is not the cluster's name")
	}
	return nil
}

// follow waits for the end of the restore. If that is refused, it puts back the version from before the request.
func (r *restoreCommand) follow(
	cmd *cobra.Command, m *management, cp *controlplanev1.RKE2ControlPlane, version string,
) error {
	err := m.await(cmd.Context(), cmd.OutOrStdout(), cp, func(waiting *report.Waiting) (bool, error) {
		answer := ptr.Deref(cp.Status.Restore, controlplanev1.RestoreStatus{})
		switch {
		case !answer.RequestedAt.Equal(&r.request.RequestedAt) && !cp.Spec.Restore.RequestedAt.Equal(&r.request.RequestedAt):
			return false, errors.New("spec.restore has been changed by someone else")
		case !answer.RequestedAt.Equal(&r.request.RequestedAt):
			return false, nil
		case answer.Phase == controlplanev1.RestoreRefused && r.rollBack:
			return false, errors.Join(refusal(answer.Message), m.request(cmd.Context(), cp, func() { cp.Spec.Version = version }))
		case answer.Phase == controlplanev1.RestoreRefused:
			return false, refusal(answer.Message)
		}
		ready := ptr.Deref(cp.Status.ReadyReplicas, 0) == ptr.Deref(cp.Spec.Replicas, 1)
		return answer.Phase == controlplanev1.RestoreCompleted && ready && waiting.First().Reason == "", nil
	})
	if err != nil {
		return err
	}
	page := terminal.NewPage(cmd.OutOrStdout())
	page.Line(terminal.Plain.Text("Restored, with %s ready.", terminal.Count(int(*cp.Status.ReadyReplicas), "server")))
	if answer := cp.Status.Restore; len(answer.WorkersToReplace) > 0 {
		page.Line(terminal.Red.Text("But %s.", answer.Message))
		if r.rollBack {
			page.Line(terminal.Plain.Text("First set their MachineDeployments back to %s, and then delete those that stay:",
				cp.Spec.Version))
		}
		page.Line(terminal.Plain.Text("  kubectl delete machine -n %s %s",
			cp.Namespace, strings.Join(answer.WorkersToReplace, " ")))
	}
	_, err = page.WriteTo(cmd.OutOrStdout())
	return err
}
