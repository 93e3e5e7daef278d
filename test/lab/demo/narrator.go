package demo

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/drover-capi/drover/test/lab/timeline"
)

// patience is the longest that the demo stays silent.
const patience = 10 * time.Second

// narrator turns a timeline into plain lines, each said once.
type narrator struct {
	out          io.Writer
	start, spoke time.Time
	heard        int
	said         map[string]bool

	// machines names the Machine at each address.
	machines map[string]string
	// lists holds the latest member list of each server.
	lists  map[string][]timeline.Member
	leader uint64
}

func newNarrator(out io.Writer) *narrator {
	return &narrator{
		out: out, start: time.Now(),
		said: map[string]bool{}, machines: map[string]string{}, lists: map[string][]timeline.Member{},
	}
}

func (n *narrator) heading(text string) {
	n.spoke = time.Now()
	_, _ = fmt.Fprintf(n.out, "\n%s\n", text)
}

func (n *narrator) say(at time.Time, format string, args ...any) {
	n.spoke = time.Now()
	elapsed := int(at.Sub(n.start).Seconds())
	_, _ = fmt.Fprintf(n.out, "  %d:%02d  %s\n", elapsed/60, elapsed%60, fmt.Sprintf(format, args...))
}

func (n *narrator) once(at time.Time, machine, happening string) {
	if line := machine + " " + happening; !n.said[line] {
		n.said[line] = true
		n.say(at, "%s", line)
	}
}

func (n *narrator) fillSilence(waitingFor string) {
	if time.Since(n.spoke) >= patience {
		// The first blocker, without what ends it, fits on a line.
		first, _, _ := strings.Cut(waitingFor, ";")
		n.say(time.Now(), "... %s", strings.Replace(first, "* ", "", 1))
	}
}

func (n *narrator) tell(events []timeline.Event) {
	n.heard += len(events)
	for _, e := range events {
		switch e.Kind {
		case timeline.PoweredOn:
			n.machines[e.Host.Address] = e.Machine
			n.once(e.At, e.Machine, "is powered on at "+e.Host.Address)
		case timeline.Configured:
			if e.Host.Founder {
				n.once(e.At, e.Machine, "founds the cluster")
			}
		case timeline.PoweredOff:
			n.once(e.At, e.Machine, "is powered off")
		case timeline.ControlPlaneChanged:
			if e.ControlPlane.Initialized {
				n.once(e.At, "the cluster", "answers; from now on a client writes to it 10 times a second")
			}
		case timeline.MachineChanged:
			n.tellMachine(e)
		case timeline.Viewed:
			n.tellView(e)
		case timeline.WritesStalled:
			n.say(e.At, "writes paused for %.1f s", e.Lasted.Seconds())
		default:
		}
	}
}

func (n *narrator) tellMachine(e timeline.Event) {
	switch m := e.MachineState; {
	case m.Stage == "" && m.Node != "":
		n.once(e.At, e.Machine, "has a Node on "+m.Version)
	case m.Stage == "" || m.Stage == timeline.Gone:
	case !m.Held:
		if !n.said[e.Machine+" is draining"] && !n.said[e.Machine+" is powered off"] {
			n.once(e.At, e.Machine, "is being deleted")
		}
	case m.Stage == timeline.Drained:
		n.once(e.At, e.Machine, "is drained, and still votes")
	default:
		n.once(e.At, e.Machine, "is draining")
	}
}

func (n *narrator) tellView(e timeline.Event) {
	members := e.View.Members
	if len(members) == 0 {
		return
	}
	for _, old := range n.lists[e.Machine] {
		if !slices.ContainsFunc(members, func(m timeline.Member) bool { return m.ID == old.ID }) {
			n.once(e.At, n.name(old), "has left etcd")
		}
	}
	n.lists[e.Machine] = members
	for _, m := range members {
		machine := n.name(m)
		if m.Learner {
			n.once(e.At, machine, "joins etcd as a learner")
		} else {
			n.once(e.At, machine, "votes")
		}
		// Only the leader's own word is never stale.
		if e.View.Leader == e.View.Self && m.ID == e.View.Self && m.ID != n.leader {
			n.leader = m.ID
			n.say(e.At, "%s leads", machine)
		}
	}
}

// name returns a member's Machine, or its address if it has none, as the placeholder learner does.
func (n *narrator) name(m timeline.Member) string {
	return cmp.Or(n.machines[m.Address], "a member without a Machine, at "+m.Address+",")
}
