package hosts

import (
	"context"
	"fmt"
	"slices"

	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/timeline"
)

// setPower records a change of power that is about to happen.
func (h *host) setPower(on bool, by timeline.Actor) {
	h.update(func(state *control.Machine) {
		switch {
		case on == state.PoweredOn:
			return
		case on:
			h.record(timeline.Event{Kind: timeline.PoweredOn, Host: &timeline.Host{Address: state.Address}})
		default:
			h.record(timeline.Event{Kind: timeline.PoweredOff, Actor: by})
		}
		state.PoweredOn, state.EtcdRunning, h.running = on, false, nil
	})
}

func (h *host) bootUnlessPaused(ctx context.Context) error {
	if err := h.faults.Reach(ctx, control.BeforeBoot); err != nil {
		return err
	}
	h.switching.Lock()
	defer h.switching.Unlock()
	if h.State().Deleted {
		return nil
	}
	return h.start(ctx)
}

func (h *host) start(ctx context.Context) error {
	h.setPower(true, "")
	_, err := docker(ctx, "start", h.id)
	return err
}

// delete powers the host off for good. Its logs stay.
func (h *host) delete(ctx context.Context) error {
	h.switching.Lock()
	defer h.switching.Unlock()
	state := h.State()
	if state.Deleted {
		return nil
	}
	h.cluster.look(ctx)
	h.setPower(false, timeline.Provider)
	err := remove(context.WithoutCancel(ctx), h.id, state.Logs)
	h.update(func(state *control.Machine) { state.Deleted = err == nil })
	return err
}

func (h *host) inject(ctx context.Context, kind control.Fault) (err error) {
	h.switching.Lock()
	defer h.switching.Unlock()
	switch state := h.State(); {
	case !slices.Contains(control.HostFaults(), kind):
		return fmt.Errorf("a real host does not take the fault %q: choose from %v", kind, control.HostFaults())
	case !state.PoweredOn:
		return fmt.Errorf("machine %s is powered off", h.machine)
	case state.PausedAt != "":
		return fmt.Errorf("machine %s has not booted: heal it first", h.machine)
	case len(state.Faults) > 0:
		return fmt.Errorf("machine %s has the fault %s: heal it first", h.machine, state.Faults[0])
	}
	h.faults.Inject(kind)
	switch kind {
	case control.Freeze:
		_, err = docker(ctx, "pause", h.id)
	case control.CutOff:
		err = h.filter(ctx, "--insert")
	default:
		h.setPower(false, timeline.User)
		if _, err = docker(ctx, "kill", h.id); err == nil && kind == control.Reboot {
			err = h.start(ctx)
			h.faults.End(kind)
		}
	}
	return err
}

// filter inserts or deletes the rules that cut a host off.
func (h *host) filter(ctx context.Context, verb string) error {
	_, err := h.exec(ctx, "sh", "-c",
		"iptables -t mangle $0 PREROUTING -i eth0 -j DROP && iptables -t mangle $0 POSTROUTING -o eth0 -j DROP", verb)
	return err
}

func (h *host) heal(ctx context.Context) (err error) {
	h.switching.Lock()
	defer h.switching.Unlock()
	switch {
	case h.State().Deleted:
		return fmt.Errorf("machine %s has been deleted", h.machine)
	case h.faults.Has(control.PowerOff):
		err = h.start(ctx)
	case h.faults.Has(control.Freeze):
		_, err = docker(ctx, "unpause", h.id)
	case h.faults.Has(control.CutOff):
		err = h.filter(ctx, "--delete")
	}
	h.faults.Heal()
	return err
}
