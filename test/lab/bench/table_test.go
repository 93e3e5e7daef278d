package bench

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestOnlyAFleetThatEndedIsJudged(t *testing.T) {
	g := NewWithT(t)
	printed := func(f *fleet) string {
		var out strings.Builder
		g.Expect((&result{Fleet: []*fleet{f}}).print(&out)).To(Succeed())
		return out.String()
	}
	g.Expect(printed(&fleet{Clusters: 200, RSSMiB: 280, IdleCPUPercent: 10.3})).To(And(
		MatchRegexp(`MiB RSS +280 +at most 400 +met`), MatchRegexp(`core at rest +10.3 +at most 10 +MISSED`)))
	g.Expect(printed(&fleet{Clusters: 200, RSSMiB: 200, StoppedWhile: "at rest"})).To(And(
		ContainSubstring("stopped while at rest"), MatchRegexp(`MiB RSS +200`), Not(ContainSubstring("at most"))))
}
