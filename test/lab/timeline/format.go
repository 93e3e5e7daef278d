package timeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

func (e Event) String() string {
	line := fmt.Sprintf("%s %-19s %s", e.At.Format(clock), e.Kind, words(e.Machine, e.payload(), e.Detail))
	if e.Actor != "" {
		line += fmt.Sprintf(" (by %s)", e.Actor)
	}
	return line
}

func (e Event) payload() string {
	switch {
	case e.Host != nil:
		return words(e.Host.Address, e.Host.Node, flag(e.Host.Server, "server"), flag(e.Host.Founder, "founder"))
	case e.Member != nil:
		return e.Member.String()
	case e.Kind == Listed:
		return fmt.Sprint(e.View.Members)
	case e.View != nil:
		return e.View.String()
	case e.MachineState != nil:
		m := e.MachineState
		return words(m.Version, flag(m.Node != "", "node="+m.Node), string(m.Stage), flag(m.Held, "held"),
			strings.Join(m.ForeignHooks, " "), flag(m.Unhealthy, "unhealthy"), flag(m.CertificatesExpiring, "expiring"),
			flag(m.MemberHealthy, "member-healthy"), flag(m.Paused, "paused"))
	case e.Node != nil:
		n := e.Node
		return words(n.Name, flag(n.Ready, "ready"), flag(n.Excluded, "excluded"), flag(n.Retired, "retired"), flag(n.Gone, "gone"))
	case e.ControlPlane != nil:
		c := e.ControlPlane
		return words(fmt.Sprintf("replicas=%d maxSurge=%d %s template=%s", c.Replicas, c.MaxSurge, c.Version, c.Template),
			flag(c.Initialized, "initialized"), flag(c.EtcdHealthy, "etcd-healthy"), flag(c.Paused, "paused"),
			flag(c.Restore != "", "restore="+c.Restore), flag(c.Blocker != "", "waiting="+c.Blocker))
	case e.Secret != nil:
		return words(e.Secret.Name, cmp.Or(e.Secret.Digest, "gone"))
	case e.Request != nil:
		return words(e.Request.User, e.Request.Verb, e.Request.Resource, e.Request.Name)
	case e.Lasted != 0:
		return e.Lasted.Round(time.Millisecond).String()
	}
	return string(e.Process)
}

func (m Member) String() string {
	return cmp.Or(m.Name, fmt.Sprintf("%x@%s", m.ID, m.Address)) + flag(m.Learner, "(learner)")
}

// String marks the leader with a star.
func (v View) String() string {
	if v.Self == 0 {
		return "no answer"
	}
	members := make([]string, len(v.Members))
	for i, m := range v.Members {
		members[i] = m.String() + flag(m.ID == v.Leader, "*")
	}
	return words(fmt.Sprintf("cluster=%x %v", v.ClusterID, members), flag(v.Leader == 0, "no leader"))
}

func flag(set bool, word string) string {
	if set {
		return word
	}
	return ""
}

func words(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(word string) bool { return word == "" }), " ")
}
