package observer

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drover-capi/drover/test/lab/timeline"
)

// A restore ends one cluster and begins another. The invariants about membership rest in between, but only if the user
// asked for it, and either forced it or had lost quorum.

// restoreFault stands for the outage that the user has asked for.
const restoreFault = "restore"

func (w *world) restoreRequested() bool {
	return w.goal.Restore != "" && w.goal.Restore != w.restoreServed
}

// beginsRestore is true of a server's deletion, or of its creation if no other is left to delete.
func (w *world) beginsRestore(state timeline.MachineState) bool {
	first := state.Server && (state.Stage != "" || len(w.servers()) == 0)
	return w.restoreRequested() && first && (w.goal.RestoreForced || !w.hasQuorum())
}

func (w *world) beginRestore() {
	w.restoreServed, w.restoring, w.rollout = w.goal.Restore, true, false
	w.faults = append(w.faults, &fault{kind: restoreFault, start: w.now})
}

func (w *world) applyRestored(m *machine) {
	m.restored, w.restoredBy = true, m
	w.clusterID, w.members, w.left, w.nodes = 0, map[uint64]*member{}, map[uint64]*member{}, map[string]bool{}
}

// endRestore counts the cluster of a restored server. Until then, the provider may give it up and try with another.
func (w *world) endRestore(m *machine) {
	if w.restoredBy == m {
		w.restoredBy, w.restoring = nil, false
		w.heal("", func(kind string) bool { return kind == restoreFault })
	}
}

func restoredAlone(w *world, m moment) string {
	if m.Kind != timeline.Restored {
		return ""
	}
	if !w.restoring {
		return m.Machine + " restored a snapshot, though nobody asked for that"
	}
	if others := w.machinesWhere(func(other *machine) bool {
		return other.name != m.Machine && other.Server && (other.on || other.exists())
	}); len(others) > 0 {
		return fmt.Sprintf("%s restored a snapshot while %s was still there", m.Machine, others[0].name)
	}
	return ""
}

func restores(recorder *timeline.Recorder, since int) []timeline.Event {
	return slices.DeleteFunc(recorder.Since(since), func(e timeline.Event) bool { return e.Kind != timeline.Restored })
}

// givenUp reports whether a write was acknowledged between a snapshot and its restore. A snapshot's name ends with the
// Unix time at which it was begun.
func givenUp(acknowledged time.Time, restores []timeline.Event) bool {
	return slices.ContainsFunc(restores, func(restore timeline.Event) bool {
		name := strings.TrimSuffix(restore.Detail, ".zip")
		begun, err := strconv.ParseInt(name[strings.LastIndex(name, "-")+1:], 10, 64)
		return err == nil && acknowledged.Unix() >= begun && acknowledged.Before(restore.At)
	})
}

// anewAfterRestores runs a watch again after each restore, which takes resource versions back.
func anewAfterRestores(ctx context.Context, recorder *timeline.Recorder, watch func(context.Context)) {
	for ctx.Err() == nil {
		epoch, end := context.WithCancel(ctx)
		seen := len(recorder.Since(0))
		go every(epoch, 4*pollInterval, func() {
			if len(restores(recorder, seen)) > 0 {
				end()
			}
		})
		watch(epoch)
		<-epoch.Done()
		end()
	}
}
