package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/status"
)

// gauges returns a control plane's gauges. What is unknown gets no series, so that no alert fires on a guess.
func gauges(v *plan.View) []gauge {
	if v == nil || v.Deleting || v.Cluster.Deleting {
		return nil
	}
	var all []gauge
	add := func(desc *prometheus.Desc, value int64, labels ...string) {
		all = append(all, gauge{desc: desc, value: float64(value), labels: labels})
	}

	var toReplace, current int64
	var earliest time.Time
	for _, s := range v.Servers {
		if len(s.Outdated) > 0 {
			toReplace++
		}
		if status.Staleness(s) == "" {
			current++
		}
		if expires := s.CertificatesExpire; !s.Deleting() && !expires.IsZero() &&
			(earliest.IsZero() || expires.Before(earliest)) {
			earliest = expires
		}
	}
	add(replicas, int64(v.Spec.Replicas))
	add(outdated, toReplace)
	add(upToDate, current)
	add(wanted, 1, v.Spec.Version)
	for _, running := range status.RunningVersions(v) {
		add(machines, int64(running.Replicas), running.Version)
	}
	if saved := v.Intent.LastSnapshot.Time; !saved.IsZero() {
		add(snapshot, saved.Unix())
	}
	for certificate, expires := range map[string]time.Time{"servers": earliest, "kubeconfig": v.Secrets.Kubeconfig.Expires} {
		if !expires.IsZero() {
			add(expiry, expires.Unix(), certificate)
		}
	}
	if s := status.Fullest(v); s != nil {
		add(dbSize, s.Etcd.DBSize)
		add(dbQuota, s.Etcd.DBQuota)
	}

	switch {
	case v.Quorate():
		add(quorum, 1)
		add(tolerance, int64(v.FaultTolerance()))
		for state, count := range membersByState(v.Members) {
			add(members, count, state)
		}
	case v.Initialized && v.HasMembers() && v.Workload.Attempted:
		add(quorum, 0)
	}
	return all
}

// membersByState counts each member once.
func membersByState(list []*plan.Member) map[string]int64 {
	counts := map[string]int64{"healthy": 0, "learner": 0, "alarmed": 0, "down": 0, "silent": 0, "unowned": 0}
	for _, m := range list {
		switch {
		case m.Server == nil:
			counts["unowned"]++
		case m.Learner:
			counts["learner"]++
		case m.Liveness == plan.Down:
			counts["down"]++
		case m.Liveness == plan.Silent:
			counts["silent"]++
		case m.Alarm != "":
			counts["alarmed"]++
		default:
			counts["healthy"]++
		}
	}
	return counts
}
