package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/backup"
	"github.com/drover-capi/drover/controlplane/internal/cli/report"
	"github.com/drover-capi/drover/pkg/render"
	"github.com/drover-capi/drover/pkg/terminal"
)

// This file holds the code shared by the commands that make a request of the controller and wait for its answer.

const answerPoll = 500 * time.Millisecond

// one finds the control plane that a CLUSTER argument means.
func (m *management) one(ctx context.Context, cluster string) (*controlplanev1.RKE2ControlPlane, error) {
	found, err := (&statusCommand{cluster: cluster}).choose(ctx, m)
	if err != nil {
		return nil, err
	}
	if len(found) != 1 {
		return nil, fmt.Errorf("%q names %d control planes in namespace %s, not one", cluster, len(found), m.namespace)
	}
	return &found[0], nil
}

func (m *management) bucket(ctx context.Context, cp *controlplanev1.RKE2ControlPlane) (*backup.Bucket, error) {
	return backup.Open(ctx, cp, clusterOf(cp), m.anyNamespace, render.FromAPI(m))
}

func (m *management) snapshots(ctx context.Context, cp *controlplanev1.RKE2ControlPlane) ([]backup.Snapshot, error) {
	store, err := m.bucket(ctx, cp)
	if err != nil {
		return nil, err
	}
	defer store.Close()
	return store.List(ctx)
}

// request calls change and patches the control plane with only the difference.
func (m *management) request(ctx context.Context, cp *controlplanev1.RKE2ControlPlane, change func()) error {
	before := cp.DeepCopy()
	// This puts the UID in the patch, so that it fails if the object was created anew since it was read.
	before.UID = ""
	change()
	return m.writer.Patch(ctx, cp, client.MergeFrom(before))
}

// await polls a control plane until done returns true, and prints each new thing that the controller waits for.
func (m *management) await(
	ctx context.Context, progress io.Writer, cp *controlplanev1.RKE2ControlPlane, done func(*report.Waiting) (bool, error),
) error {
	var told string
	return wait.PollUntilContextCancel(ctx, answerPoll, false, func(ctx context.Context) (bool, error) {
		fresh := &controlplanev1.RKE2ControlPlane{}
		if err := m.Get(ctx, client.ObjectKeyFromObject(cp), fresh); err != nil {
			return false, err
		}
		*cp = *fresh
		waiting := waitingCondition(cp)
		if ended, err := done(waiting); ended || err != nil {
			return ended, err
		}
		if news := waiting.First().String(); news != "" && news != told {
			told = news
			fmt.Fprintln(progress, terminal.Escape(news))
		}
		return false, nil
	})
}
