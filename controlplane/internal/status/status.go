// Package status turns a decision into the status of a control plane and the conditions of its Machines.
// It does no I/O, and nothing is ever planned from what it writes.
package status

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/pkg/rke2"
)

// probeGrace is how long probes may fail before a healthy member is reported otherwise. The tunnel to every member runs
// through one API server, so each rollout breaks a few. The planner gets no such grace.
const probeGrace = 5 * time.Second

// Report is what one pass has to say.
type Report struct {
	plan.Decision
	// Endpoint is the host of the Cluster's control-plane endpoint.
	Endpoint string
	// Grace is how long conditions about Nodes and pods keep their values once the cluster cannot be reached.
	Grace   time.Duration
	Manager controlplanev1.ManagerStatus
}

// ControlPlane updates a control plane's status.
func (r *Report) ControlPlane(cp *controlplanev1.RKE2ControlPlane) {
	v := r.View
	conditions.Set(cp, flag(clusterv1.PausedCondition, v.Paused, clusterv1.PausedReason, clusterv1.NotPausedReason, ""))
	if !r.starting() || !conditions.Has(cp, controlplanev1.WaitingCondition) {
		SetWaiting(cp, r.Blockers)
	}
	if v.Paused {
		return
	}

	if len(r.blockedBy(controlplanev1.WaitStepFailed)) == 0 {
		cp.Status.ObservedGeneration = cp.Generation
	}
	if v.Initialized {
		cp.Status.Initialization.ControlPlaneInitialized = new(true)
	}
	r.count(&cp.Status)
	r.registration(cp)
	if last := r.lastRemediation(); last != nil {
		cp.Status.LastRemediation = &controlplanev1.LastRemediationStatus{
			Machine: last.Machine, Timestamp: metav1.NewTime(last.Timestamp), RetryCount: last.RetryCount,
		}
	}
	cp.Status.Manager, cp.Status.LastSnapshot, cp.Status.Restore =
		r.Manager, objects.LastSnapshot.Lookup(cp), objects.RestoreAnswer(cp)
	for _, condition := range r.progress() {
		conditions.Set(cp, condition)
	}
	r.health(cp)
}

// starting is true until this process has tried to reach a running cluster. Until then, the conditions that the
// previous process wrote are kept.
func (r *Report) starting() bool {
	return r.observed() && r.View.Initialized && !r.View.Workload.Attempted
}

// observed reports whether the pass has read the Secrets and the workload cluster.
func (r *Report) observed() bool {
	v := r.View
	return !v.Paused && !v.Deleting && !v.Cluster.Deleting && v.Cluster.Name != ""
}

// withinGrace reports whether the cluster has been out of reach too briefly to doubt what its Nodes last said.
func (r *Report) withinGrace() bool {
	workload := r.View.Workload
	return r.starting() || !workload.Connected && r.View.Now.Sub(workload.LastContact) < r.Grace
}

func (r *Report) withinProbeGrace(s *plan.Server) bool {
	return r.starting() || !s.Etcd.FailingSince.IsZero() && r.View.Now.Sub(s.Etcd.FailingSince) < probeGrace
}

func (r *Report) count(status *controlplanev1.RKE2ControlPlaneStatus) {
	v := r.View
	if v.Cluster.Name != "" {
		status.Selector = labels.Set{clusterv1.ClusterNameLabel: v.Cluster.Name}.String() + "," +
			clusterv1.MachineControlPlaneLabel
	}
	counted := func(matches func(*plan.Server) bool) *int32 { return new(int32(len(r.servers(matches)))) }
	status.Replicas = counted(func(*plan.Server) bool { return true })
	status.ReadyReplicas = counted(func(s *plan.Server) bool { return s.Ready })
	status.AvailableReplicas = counted(func(s *plan.Server) bool { return s.Available && !s.Updating() })
	status.UpToDateReplicas = counted(func(s *plan.Server) bool { return Staleness(s) == "" })

	status.Version, status.Versions = "", RunningVersions(v)
	if len(status.Versions) > 0 {
		status.Version = status.Versions[0].Version
	}
}

// RunningVersions counts the servers on each release, the oldest release first.
func RunningVersions(v *plan.View) (versions []clusterv1.StatusVersion) {
	for _, s := range v.Servers {
		version := cmp.Or(s.KubeletVersion, s.Version)
		i := slices.IndexFunc(versions, func(entry clusterv1.StatusVersion) bool { return entry.Version == version })
		if i >= 0 {
			versions[i].Replicas++
		} else if version != "" {
			versions = append(versions, clusterv1.StatusVersion{Version: version, Replicas: 1})
		}
	}
	slices.SortStableFunc(versions, func(a, b clusterv1.StatusVersion) int {
		// One that cannot be parsed sorts first.
		older, _ := rke2.ParseVersion(a.Version)
		newer, _ := rke2.ParseVersion(b.Version)
		return older.Compare(newer)
	})
	return versions
}

// registration lists where new nodes join. The bootstrap controller uses the first address.
func (r *Report) registration(cp *controlplanev1.RKE2ControlPlane) {
	if !r.View.Initialized || !r.observed() {
		return
	}
	switch cp.Spec.RegistrationMethod {
	case controlplanev1.RegistrationAddress:
		cp.Status.AvailableServerIPs = nonEmpty(cp.Spec.RegistrationAddress)
	case controlplanev1.RegistrationInternalFirst, controlplanev1.RegistrationInternalOnly,
		controlplanev1.RegistrationExternalOnly:
		if addresses := r.serverAddresses(cp.Status.AvailableServerIPs); len(addresses) > 0 {
			cp.Status.AvailableServerIPs = addresses
		}
	default:
		cp.Status.AvailableServerIPs = nonEmpty(r.Endpoint)
	}
}

// serverAddresses lists the addresses of healthy servers, the newest first because it will stay longest. Deleted
// servers are listed only if there is no other, as while one waits for its successor.
func (r *Report) serverAddresses(listed []string) []string {
	var staying, leaving []string
	for _, s := range slices.Backward(r.View.Servers) {
		switch {
		case s.JoinAddress == "":
		case !r.View.Healthy(s) && (!r.withinProbeGrace(s) || !slices.Contains(listed, s.JoinAddress)):
		case s.Deleting():
			leaving = append(leaving, s.JoinAddress)
		default:
			staying = append(staying, s.JoinAddress)
		}
	}
	if len(staying) == 0 {
		return leaving
	}
	return staying
}

func (r *Report) lastRemediation() *state.Remediation {
	last := r.View.Intent.Remediation
	for _, s := range r.View.Servers {
		if s.Replaces != nil && (last == nil || s.Replaces.Timestamp.After(last.Timestamp)) {
			last = s.Replaces
		}
	}
	return last
}

func (r *Report) servers(matches func(*plan.Server) bool) []*plan.Server {
	return slices.DeleteFunc(slices.Clone(r.View.Servers), func(s *plan.Server) bool { return !matches(s) })
}

// flag is a condition with a reason for each of its two values, and a message only if true.
func flag(kind string, value bool, ifTrue, ifFalse, message string) metav1.Condition {
	if value {
		return metav1.Condition{Type: kind, Status: metav1.ConditionTrue, Reason: ifTrue, Message: message}
	}
	return metav1.Condition{Type: kind, Status: metav1.ConditionFalse, Reason: ifFalse}
}

// unless is a condition that is true unless there are problems, which become its message.
func unless(kind string, problems []string, ifTrue, ifFalse string) metav1.Condition {
	condition := flag(kind, len(problems) == 0, ifTrue, ifFalse, "")
	condition.Message = list(problems)
	return condition
}

func unknown(kind, reason, message string) metav1.Condition {
	return metav1.Condition{Type: kind, Status: metav1.ConditionUnknown, Reason: reason, Message: message}
}

// maxMessage keeps a message well within what a condition may hold, whatever other controllers' text it quotes.
const maxMessage = 8 << 10

// list is one sentence, or a bulleted list as in Cluster API's own conditions.
func list(items []string) string {
	text := strings.Join(items, "\n* ")
	if len(items) > 1 {
		text = "* " + text
	}
	return shorten(text)
}

func shorten(text string) string {
	if len(text) > maxMessage {
		text = strings.ToValidUTF8(text[:maxMessage], "") + "..."
	}
	return text
}

func nonEmpty(items ...string) []string {
	return slices.DeleteFunc(items, func(item string) bool { return item == "" })
}
