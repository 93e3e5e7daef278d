// Package metrics tells Prometheus what the controller last saw and decided. Names and labels are a public interface.
package metrics

import (
	"cmp"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/observe"
	"github.com/drover-capi/drover/controlplane/internal/plan"
)

const prefix = "drover_control_plane_"

// describe returns the descriptor of a metric for each control plane. It avoids the labels "namespace" and "cluster",
// which a scrape usually sets to the manager's own.
func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(prefix+name, help,
		append([]string{"cluster_namespace", "cluster_name", "control_plane"}, labels...), nil)
}

var (
	replicas  = describe("desired_replicas", "Servers that the spec asks for.")
	outdated  = describe("outdated_machines", "Machines that are yet to be replaced.")
	upToDate  = describe("up_to_date_machines", "Machines whose UpToDate condition is true.")
	wanted    = describe("desired_version_info", "The version that the spec asks for. It is always 1.", "version")
	machines  = describe("machines", "Machines by the version that they run.", "version")
	snapshot  = describe("last_snapshot_timestamp_seconds", "When Drover last saved a snapshot.")
	quorum    = describe("etcd_quorum", "1 if some etcd member proved a quorum, else 0.")
	tolerance = describe("fault_tolerance", "How many more servers can fail before etcd loses quorum.")
	members   = describe("etcd_members", "etcd members by state.", "state")
	dbSize    = describe("etcd_database_size_bytes", "The size of the etcd database that is nearest to its quota.")
	dbQuota   = describe("etcd_database_quota_bytes", "The quota of that database.")
	expiry    = describe("certificate_expiry_timestamp_seconds",
		"When the servers' earliest certificate, or the kubeconfig's, expires.", "certificate")
	secrets = describe("machines_with_outdated_secrets",
		"Machines that have older content of a Secret or ConfigMap.", "role")
	waiting = describe("waiting_seconds", "How long the present wait for a reason has lasted.", "reason")
	waited  = describe("waited_seconds_total", "Time spent waiting for a reason.", "reason")
)

// Recorder is a prometheus.Collector. A nil one records nothing.
type Recorder struct {
	Now func() time.Time

	mu            sync.Mutex
	controlPlanes map[types.NamespacedName]*controlPlane
	steps         *prometheus.HistogramVec
}

type controlPlane struct {
	cluster string
	gauges  []gauge
	secrets *observe.OutdatedSecrets
	waits   map[controlplanev1.WaitReason]*wait
}

type gauge struct {
	desc   *prometheus.Desc
	value  float64
	labels []string
}

// wait tracks the waits for one reason. It keeps times and not durations, so that the metrics grow between passes.
type wait struct {
	// began is when the wait began, perhaps before this process, and noticed when we first saw it. Both are zero
	// between waits.
	began, noticed time.Time
	earlier        time.Duration
}

// New returns a Recorder.
func New() *Recorder {
	return &Recorder{
		Now:           time.Now,
		controlPlanes: map[types.NamespacedName]*controlPlane{},
		steps: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    prefix + "step_duration_seconds",
			Help:    "Time that the controller took to make a step, without the waits before and after it.",
			Buckets: []float64{.01, .03, .1, .3, 1, 3, 10, 30},
		}, []string{"action", "result"}),
	}
}

// Pass replaces all that is known of a control plane. A decision without a view says that it could not be read.
func (r *Recorder) Pass(key types.NamespacedName, decision plan.Decision) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	cp := r.controlPlanes[key]
	if cp == nil {
		cp = &controlPlane{waits: map[controlplanev1.WaitReason]*wait{}}
		r.controlPlanes[key] = cp
	}
	if decision.View != nil {
		cp.cluster = decision.View.Cluster.Name
	}
	cp.gauges = gauges(decision.View)
	cp.noteWaits(decision.Blockers, r.Now())
}

func (cp *controlPlane) noteWaits(blockers []plan.Blocker, now time.Time) {
	// began holds each present reason, with the earliest start that a blocker knows of.
	began := map[controlplanev1.WaitReason]time.Time{}
	for _, blocker := range blockers {
		if known := began[blocker.Reason]; known.IsZero() || !blocker.Since.IsZero() && blocker.Since.Before(known) {
			began[blocker.Reason] = blocker.Since
		}
		if cp.waits[blocker.Reason] == nil {
			cp.waits[blocker.Reason] = &wait{}
		}
	}
	for reason, w := range cp.waits {
		since, present := began[reason]
		if !present {
			*w = wait{earlier: w.total(now)}
			continue
		}
		w.noticed = cmp.Or(w.noticed, now)
		w.began = cmp.Or(since, w.noticed)
	}
}

func (w *wait) total(now time.Time) time.Duration {
	if w.noticed.IsZero() {
		return w.earlier
	}
	return w.earlier + now.Sub(w.noticed)
}

// OutdatedSecrets records the count for a control plane that has had a Pass. Nil says that it is unknown.
func (r *Recorder) OutdatedSecrets(key types.NamespacedName, count *observe.OutdatedSecrets) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if cp := r.controlPlanes[key]; cp != nil {
		cp.secrets = count
	}
}

// Step records an attempt at a step.
func (r *Recorder) Step(action plan.Action, took time.Duration, err error) {
	if r == nil {
		return
	}
	result := "success"
	if err != nil {
		result = "failure"
	}
	r.steps.WithLabelValues(string(action), result).Observe(took.Seconds())
}

// Forget drops every series of a control plane that is gone.
func (r *Recorder) Forget(key types.NamespacedName) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.controlPlanes, key)
}

// Describe implements prometheus.Collector.
func (r *Recorder) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		replicas, outdated, upToDate, wanted, machines, snapshot, quorum, tolerance, members, expiry, waiting, waited,
		secrets, dbSize, dbQuota,
	} {
		out <- desc
	}
	r.steps.Describe(out)
}

// Collect implements prometheus.Collector.
func (r *Recorder) Collect(out chan<- prometheus.Metric) {
	r.steps.Collect(out)
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.Now()
	for key, cp := range r.controlPlanes {
		send := func(desc *prometheus.Desc, kind prometheus.ValueType, value float64, labels ...string) {
			out <- prometheus.MustNewConstMetric(desc, kind, value,
				append([]string{key.Namespace, cp.cluster, key.Name}, labels...)...)
		}
		for _, g := range cp.gauges {
			send(g.desc, prometheus.GaugeValue, g.value, g.labels...)
		}
		if cp.secrets != nil && len(cp.gauges) > 0 {
			send(secrets, prometheus.GaugeValue, float64(cp.secrets.Servers), "server")
			send(secrets, prometheus.GaugeValue, float64(cp.secrets.Workers), "worker")
		}
		for reason, w := range cp.waits {
			send(waited, prometheus.CounterValue, w.total(now).Seconds(), string(reason))
			if !w.began.IsZero() {
				send(waiting, prometheus.GaugeValue, max(0, now.Sub(w.began).Seconds()), string(reason))
			}
		}
	}
}
