package host

import (
	"context"
	"fmt"

	"github.com/drover-capi/drover/pkg/rke2"
)

// recoveryTimeouts is how many times the job's timeout a node has to recover once the update is undone. Nothing more
// can be done for it then, so the limit only decides what is reported.
const recoveryTimeouts = 3

// Work is the unit. It carries the recorded job on until it rests. After an error, systemd runs it again.
func (h *Host) Work(ctx context.Context) error {
	r, err := h.load()
	for err == nil && r.Phase.working() {
		r.Answer = h.work(ctx, r)
		// Being stopped, as for a reboot, is no verdict on the job.
		if err = ctx.Err(); err == nil {
			err = h.save(r)
		}
	}
	switch {
	case err != nil:
		return err
	case r.Phase == Ready:
		return h.remove(changeFile)
	}
	return h.uninstall(ctx, r)
}

// work does the work of one phase, and returns the next.
func (h *Host) work(ctx context.Context, r *record) Answer {
	switch r.Phase {
	case preparing:
		if err := h.prepare(ctx, r); err != nil {
			return Answer{Phase: Refused, Why: err.Error()}
		}
		return Answer{Phase: Ready}
	case swapping:
		err := h.swapIn(r)
		if err == nil {
			err = h.restart(ctx, r, r.Job.Version, 1)
		}
		if err != nil {
			return Answer{Phase: undoing, Why: err.Error()}
		}
		return Answer{Phase: Updated, Version: r.Job.Version}
	default:
		return h.undo(ctx, r)
	}
}

func (h *Host) undo(ctx context.Context, r *record) Answer {
	answer := Answer{Phase: Undone, Version: r.From, Why: r.Why + "; the host went back to what it had"}
	keepRelease := !r.reversible()
	if keepRelease {
		answer.Version = r.Job.Version
		answer.Why = fmt.Sprintf("%s; the host went back to its old files, but keeps %s, as %s could not read its data",
			r.Why, r.Job.Version, r.From)
	}
	// RKE2 is started whatever became of the files.
	if err := h.swapBack(r, keepRelease); err != nil {
		answer.Why += ", but for this: " + err.Error()
	}
	if err := h.restart(ctx, r, answer.Version, recoveryTimeouts); err != nil {
		answer.Why += ", and then " + err.Error()
	}
	return answer
}

// reversible reports whether the old release can run on what the new one may have written. A server's data cannot go
// back a minor version, nor from etcd 3.6 to 3.5.
func (r *record) reversible() bool {
	from, fromErr := rke2.ParseVersion(r.From)
	to, toErr := rke2.ParseVersion(r.Job.Version)
	return r.Job.Agent || fromErr == nil && toErr == nil && from.CanJoin(to, r.Job.Etcd) == nil
}

// restart restarts RKE2, and waits until the node is healthy at a version.
func (h *Host) restart(ctx context.Context, r *record, version string, timeouts int) error {
	labelled := []string{"-i", "--", h.path(rke2.ConfigFile)}
	for _, s := range r.Swaps {
		labelled = append(labelled, h.path(s.Path))
	}
	unit := r.Job.unit()
	if err := inOrder(
		func() error { return h.label(ctx, "restorecon", labelled...) },
		// A file of the job may be a drop-in of the unit.
		func() error { return h.systemctl(ctx, "daemon-reload") },
		func() error { return h.systemctl(ctx, "stop", unit) },
		// A start that fails may never end, or may succeed at systemd's next try.
		func() error { return h.systemctl(ctx, "start", "--no-block", unit) },
	); err != nil {
		return err
	}
	return h.prove(ctx, r.Job, version, timeouts)
}
