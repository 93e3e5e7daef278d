package manager

import (
	"runtime"
	"runtime/metrics"
	"testing"

	. "github.com/onsi/gomega"
)

func TestTheCollectorIsTightOnlyAtANewPeak(t *testing.T) {
	c := collector{room: 48 << 20}
	for _, step := range []struct {
		mebibytes uint64
		percent   int
	}{{0, 400}, {16, 200}, {50, 16}, {100, 15}, {80, 43}, {100, 15}, {4000, 15}, {100, 400}} {
		NewWithT(t).Expect(c.percent(step.mebibytes<<20)).To(Equal(step.percent), "at %d MiB", step.mebibytes)
	}
}

func TestTheCollectorIsRetunedAfterEachCollection(t *testing.T) {
	g := NewWithT(t)
	t.Setenv("GOGC", "")
	collect := func() uint64 {
		runtime.GC()
		sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	tuneCollector(128 << 20)
	g.Eventually(collect, "30s").Should(BeEquivalentTo(mostPercent))
	held := make([]byte, 128<<20)
	g.Eventually(collect, "30s").Should(BeEquivalentTo(leastPercent))
	runtime.KeepAlive(held)
}
