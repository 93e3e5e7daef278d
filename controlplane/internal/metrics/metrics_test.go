package metrics_test

import (
	"encoding/json"
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/prometheus/common/expfmt"
	"k8s.io/apimachinery/pkg/types"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/metrics"
	"github.com/drover-capi/drover/controlplane/internal/observe"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

const version = "v1.34.3+rke2r1"

var (
	key   = types.NamespacedName{Namespace: "fleet", Name: "prod"}
	start = time.Unix(1000, 0)
)

// oneDown has three servers, of which the leader has lost the last.
func oneDown() *state.ControlPlane {
	members := []state.Member{{ID: 1}, {ID: 2}, {ID: 3, Name: "c-0123abcd"}}
	return &state.ControlPlane{
		Now: start, Initialized: true, Spec: state.Spec{Replicas: 3, Version: version},
		Cluster:  state.Cluster{Name: "prod", InfrastructureReady: true, HasEndpoint: true},
		Secrets:  state.Secrets{Kubeconfig: state.Kubeconfig{Expires: time.Unix(9000, 0)}},
		Workload: state.Workload{Connected: true, Attempted: true},
		Intent:   state.Intent{LastSnapshot: state.SavedSnapshot{Time: time.Unix(500, 0)}},
		Machines: []state.Machine{
			{Name: "a", Version: version, CertificatesExpire: time.Unix(7000, 0), Node: state.Node{Name: "a", Exists: state.Yes},
				Etcd: state.MemberStatus{Member: 1, Leader: 1, Members: members, Disconnected: []state.ID{3}, DBSize: 500, DBQuota: 2000}},
			{Name: "b", Version: version, CertificatesExpire: time.Unix(6000, 0), Node: state.Node{Name: "b", Exists: state.Yes},
				Etcd: state.MemberStatus{Member: 2, Leader: 1, Members: members, DBSize: 400, DBQuota: 1000}},
			{Name: "c", Version: version, KubeletVersion: "v1.34.2+rke2r1", Node: state.Node{Name: "c", Exists: state.Yes}, Etcd: state.MemberStatus{FailingSince: start.Add(-time.Minute)}},
		},
	}
}

type bench struct {
	*metrics.Recorder
	*WithT

	now time.Time
}

func newBench(t *testing.T) *bench {
	b := &bench{Recorder: metrics.New(), WithT: NewWithT(t), now: start}
	b.Now = func() time.Time { return b.now }
	return b
}

// scrape returns the samples, without the prefix and the labels that all share.
func (b *bench) scrape() []string {
	registry := prometheus.NewPedanticRegistry()
	b.Expect(registry.Register(b.Recorder)).To(Succeed())
	families, err := registry.Gather()
	b.Expect(err).NotTo(HaveOccurred())
	var text strings.Builder
	for _, family := range families {
		b.Expect(expfmt.MetricFamilyToText(&text, family)).Error().NotTo(HaveOccurred())
	}
	shared := regexp.MustCompile(`(?m)^#.*\n|drover_control_plane_|,?(cluster_name="(prod)?",)?cluster_namespace="fleet",control_plane="prod",?`)
	return strings.FieldsFunc(shared.ReplaceAllString(text.String(), ""), func(r rune) bool { return r == '\n' })
}

func TestADeadMember(t *testing.T) {
	b := newBench(t)
	b.Pass(key, plan.Decide(oneDown()))
	b.Expect(b.scrape()).To(ConsistOf(
		`desired_replicas{} 3`, `outdated_machines{} 0`, `etcd_quorum{} 1`, `fault_tolerance{} 0`,
		`up_to_date_machines{} 2`, `desired_version_info{version="v1.34.3+rke2r1"} 1`, `last_snapshot_timestamp_seconds{} 500`,
		`etcd_database_size_bytes{} 400`, `etcd_database_quota_bytes{} 1000`,
		`machines{version="v1.34.3+rke2r1"} 2`, `machines{version="v1.34.2+rke2r1"} 1`,
		`etcd_members{state="healthy"} 2`, `etcd_members{state="down"} 1`, `etcd_members{state="learner"} 0`,
		`etcd_members{state="alarmed"} 0`, `etcd_members{state="silent"} 0`, `etcd_members{state="unowned"} 0`,
		`certificate_expiry_timestamp_seconds{certificate="servers"} 6000`, `certificate_expiry_timestamp_seconds{certificate="kubeconfig"} 9000`,
		`waiting_seconds{reason="MemberUnhealthy"} 60`, `waited_seconds_total{reason="MemberUnhealthy"} 0`,
	))

	b.Forget(key)
	b.Expect(b.scrape()).To(BeEmpty())
}

func TestWhatIsUnknownHasNoSeries(t *testing.T) {
	for name, c := range map[string]struct {
		edit   func(*state.ControlPlane)
		quorum []string
	}{
		"lost quorum":          {func(*state.ControlPlane) {}, []string{"etcd_quorum{} 0"}},
		"not asked yet":        {func(s *state.ControlPlane) { s.Workload = state.Workload{} }, nil},
		"not started":          {func(s *state.ControlPlane) { s.Initialized = false }, nil},
		"an external database": {func(s *state.ControlPlane) { s.Spec.Datastore = state.External }, nil},
		"being deleted":        {func(s *state.ControlPlane) { s.Deleting = true }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			b, observed := newBench(t), oneDown()
			b.Pass(key, plan.Decide(observed))
			for i := range observed.Machines {
				observed.Machines[i].Etcd = state.MemberStatus{}
			}
			c.edit(observed)
			b.Pass(key, plan.Decide(observed))
			b.Expect(regexp.MustCompile(`(etcd|fault)_.*`).FindAllString(strings.Join(b.scrape(), "\n"), -1)).To(Equal(c.quorum))
		})
	}
}

func TestWaitsAreTimedBetweenPasses(t *testing.T) {
	b := newBench(t)
	paused := plan.Decision{Blockers: []plan.Blocker{{Reason: controlplanev1.WaitPaused}}}
	b.Pass(key, paused)
	b.now = b.now.Add(10 * time.Second)
	b.Pass(key, paused)
	b.now = b.now.Add(20 * time.Second)
	b.Expect(b.scrape()).To(ConsistOf(`waiting_seconds{reason="Paused"} 30`, `waited_seconds_total{reason="Paused"} 30`))

	b.Pass(key, plan.Decision{})
	b.now = b.now.Add(time.Hour)
	b.Expect(b.scrape()).To(ConsistOf(`waited_seconds_total{reason="Paused"} 30`))

	b.Pass(key, paused)
	b.now = b.now.Add(5 * time.Second)
	b.Expect(b.scrape()).To(ConsistOf(`waiting_seconds{reason="Paused"} 5`, `waited_seconds_total{reason="Paused"} 35`))
}

func TestSteps(t *testing.T) {
	b := newBench(t)
	b.Step(plan.RemoveMember, 2*time.Second, nil)
	b.Step(plan.RemoveMember, time.Second, errors.New("refused"))
	b.Expect(b.scrape()).To(ContainElements(
		`step_duration_seconds_sum{action="RemoveMember",result="success"} 2`, `step_duration_seconds_count{action="RemoveMember",result="failure"} 1`,
	))
}

// promtool cannot know that a rule names a metric that does not exist.
func TestAlertsAndManualNameTheRealMetrics(t *testing.T) {
	b := newBench(t)
	b.Pass(key, plan.Decide(oneDown()))
	b.Step(plan.CreateMachine, time.Second, nil)
	b.OutdatedSecrets(key, &observe.OutdatedSecrets{})
	var exported []string
	for _, sample := range b.scrape() {
		exported = append(exported, regexp.MustCompile(`(_bucket|_sum|_count)?\{.*`).ReplaceAllString(sample, ""))
	}
	named := func(path string) (names []string) {
		text, err := os.ReadFile("../../../" + path)
		b.Expect(err).NotTo(HaveOccurred())
		for _, match := range regexp.MustCompile(`drover_control_plane_(\w+)`).FindAllStringSubmatch(string(text), -1) {
			names = append(names, match[1])
		}
		return names
	}
	b.Expect(named("config/prometheus/alerts.yaml")).To(HaveEach(BeElementOf(exported)))
	b.Expect(named("config/prometheus/dashboard.json")).To(HaveEach(BeElementOf(append(exported, "step_duration_seconds_count"))))
	b.Expect(named("docs/monitoring.md")).To(HaveEach(BeElementOf(exported)))
	b.Expect(exported).To(HaveEach(BeElementOf(named("docs/monitoring.md"))))
}

func TestOperationsSeriesNameTheirCluster(t *testing.T) {
	b := newBench(t)
	b.Pass(types.NamespacedName{Namespace: "fleet", Name: "prod-x7k2p"}, plan.Decide(oneDown()))
	text, err := testutil.CollectAndFormat(b.Recorder, expfmt.TypeTextPlain, "drover_control_plane_desired_replicas")
	b.Expect(string(text), err).To(ContainSubstring(`{cluster_name="prod",cluster_namespace="fleet",control_plane="prod-x7k2p"} 3`))
}

func TestOperationsEachQueryOfTheDashboardIsTested(t *testing.T) {
	g := NewWithT(t)
	text, err := os.ReadFile("../../../config/prometheus/dashboard.json")
	g.Expect(err).NotTo(HaveOccurred())
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	g.Expect(json.Unmarshal(text, &dashboard)).To(Succeed())
	g.Expect(dashboard.Panels).NotTo(BeEmpty())
	tests, err := os.ReadFile("../../../config/prometheus/dashboard_test.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			g.Expect(string(tests)).To(ContainSubstring("expr: '%s'", strings.NewReplacer("$namespace", ".*", "$cluster", ".*").Replace(target.Expr)))
		}
	}
}

func TestAlertsKnowWhichWaitsNeedAPerson(t *testing.T) {
	g := NewWithT(t)
	api, errAPI := os.ReadFile("../../api/v1beta2/conditions.go")
	alerts, err := os.ReadFile("../../../config/prometheus/alerts.yaml")
	g.Expect(errors.Join(errAPI, err)).To(Succeed())
	// A step that still fails after the alert's ten minutes needs one too.
	needy := []string{string(controlplanev1.WaitStepFailed)}
	for _, match := range regexp.MustCompile(`WaitReason = "(\w+)"`).FindAllStringSubmatch(string(api), -1) {
		if controlplanev1.WaitReason(match[1]).NeedsOperator() {
			needy = append(needy, match[1])
		}
	}
	listed := func(operator string) []string {
		return strings.Split(regexp.MustCompile(`reason` + operator + `"([\w|]+)"`).FindStringSubmatch(string(alerts))[1], "|")
	}
	g.Expect(listed("=~")).To(ConsistOf(needy))
	g.Expect(listed("!~")).To(ConsistOf(append(needy, "Paused", "OutsideMaintenanceWindow", "RolloutHeld", "RolloutQueued")))
}
