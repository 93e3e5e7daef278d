package plan_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

func TestABootReportIsQuotedAndDecidesNothing(t *testing.T) {
	failed, silent := state.BootReport{Failed: true, Message: "could not install RKE2"}, state.BootReport{Message: "silent since noon"}
	for _, c := range []struct {
		servers string
		report  state.BootReport
		want    string
	}{
		{"A | B booting", failed, "Machine B reports BootstrapFailed: could not install RKE2"},
		{"A | B no-host", failed, "Machine B reports BootstrapFailed: could not install RKE2"},
		{"A | B booting", silent, "Machine B has no etcd member (silent since noon)"},
		{"A | B no-host", silent, "Machine B has no running host yet"},
	} {
		g, observed := NewWithT(t), parseSnapshot(t, c.servers)
		without := plan.Decide(observed)
		observed.Machines[1].BootReport = c.report
		with := plan.Decide(observed)
		g.Expect(with.Blockers).To(ConsistOf(HaveField("What", c.want)))
		g.Expect(with.Step).To(Equal(without.Step))
	}
}
