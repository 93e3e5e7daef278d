package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
)

// unitText makes systemd resume a job after a crash or a reboot. It does not order the unit after RKE2's, whose start
// may never end. The two files are where RKE2's own units find a proxy.
const unitText = `[Unit]
Description=Drover's update of RKE2
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
EnvironmentFile=-/etc/default/%[1]s
EnvironmentFile=-/etc/sysconfig/%[1]s
ExecStart=` + programFile + ` host work
Restart=on-failure
RestartSec=5

[Install]
WantedBy=multi-user.target
`

// Parcel is what only a pod can bring to the host.
type Parcel struct {
	// Program is Drover's own binary, and Change a render.Change as JSON.
	Program io.Reader
	Change  []byte
}

// Give gives an order, and waits for its answer. Only Prepare needs the parcel.
func (h *Host) Give(ctx context.Context, order Order, job Job, parcel Parcel) (Answer, error) {
	if order == Inspect {
		_, err := h.inspect(ctx, job)
		if why, refused := errors.AsType[refusalError](err); refused {
			return Answer{Phase: Refused, Why: string(why)}, nil
		}
		return Answer{Phase: Ready}, err
	}
	if order == Discard {
		return h.discard(ctx, job)
	}
	// An earlier pod may have been lost halfway, and an earlier job must end before the next begins.
	r, err := h.await(ctx, "start")
	switch known := r.Job.ID == job.ID; {
	case err != nil:
	case order == Prepare && !known:
		if err = h.install(ctx, r, job, parcel); err == nil {
			r, err = h.enter(ctx, &record{Job: job}, preparing)
		}
	case !known:
		return Answer{Phase: Refused, Why: "the host has lost what was prepared"}, nil
	case order == Commit && r.Phase == Ready && !job.NotAfter.IsZero() && time.Now().After(job.NotAfter):
		return Answer{Phase: Ready, Why: "by the host's clock, the last order to restart came too late"}, nil
	case order == Commit && r.Phase == Ready:
		r, err = h.enter(ctx, r, swapping)
	}
	return r.Answer, err
}

// discard ends a job that has not been committed, even in the middle of a download.
func (h *Host) discard(ctx context.Context, job Job) (Answer, error) {
	answer := Answer{Phase: Refused, Why: "the update was called off"}
	r, err := h.load()
	if err != nil || r.Job.ID != job.ID || r.Phase != preparing && r.Phase != Ready {
		return answer, err
	}
	return answer, inOrder(
		func() error { return h.systemctl(ctx, "stop", unitName) },
		func() (err error) {
			r, err = h.load()
			r.Answer = answer
			return err
		},
		func() error { return h.save(r) },
		func() error { return h.uninstall(ctx, r) },
	)
}

// enter records a phase, and has the unit work on it. It restarts the unit, which may be just ending its last phase.
func (h *Host) enter(ctx context.Context, r *record, phase Phase) (*record, error) {
	r.Phase = phase
	if err := h.save(r); err != nil {
		return r, err
	}
	return h.await(ctx, "restart")
}

// await returns the record once the unit has nothing to do. If it has, verb gets it going.
func (h *Host) await(ctx context.Context, verb string) (*record, error) {
	r, err := h.load()
	if err == nil && r.Phase.working() {
		err = h.systemctl(ctx, verb, unitName)
	}
	for err == nil && r.Phase.working() {
		if err = h.pause(ctx); err == nil {
			r, err = h.load()
		}
	}
	return r, err
}

// install puts the unit and its inputs on the host, in place of what is left of the last job.
func (h *Host) install(ctx context.Context, last *record, job Job, parcel Parcel) error {
	// The unit may still be removing itself. It is as well if there is none to stop.
	_ = h.systemctl(ctx, "stop", unitName)
	unit := fmt.Sprintf(unitText, strings.TrimSuffix(job.unit(), ".service"))
	return inOrder(
		func() error { return h.dropSwaps(last) },
		func() error { return h.replace(programFile, parcel.Program, 0o700) },
		func() error { return h.label(ctx, "chcon", "--type=bin_t", h.path(programFile)) },
		func() error { return h.replace(changeFile, bytes.NewReader(parcel.Change), 0o600) },
		func() error { return h.replace(unitFile, strings.NewReader(unit), 0o644) },
		func() error { return h.systemctl(ctx, "daemon-reload") },
		func() error { return h.systemctl(ctx, "enable", unitName) },
	)
}

// uninstall leaves nothing of a job that has ended but its record.
func (h *Host) uninstall(ctx context.Context, r *record) error {
	return inOrder(
		func() error { return errors.Join(h.dropSwaps(r), h.remove(changeFile)) },
		func() error { return h.systemctl(ctx, "disable", unitName) },
		func() error { return errors.Join(h.remove(unitFile), h.remove(programFile)) },
		func() error { return h.systemctl(ctx, "daemon-reload") },
	)
}

func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
