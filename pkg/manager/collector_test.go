package manager

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestTheCollectorTightensAsTheHeapGrows(t *testing.T) {
	for mebibytes, percent := range map[uint64]int{0: 300, 4: 300, 10: 220, 16: 100, 24: 33, 32: 25, 100: 20, 4096: 20} {
		NewWithT(t).Expect(collectorPercent(mebibytes<<20)).To(Equal(percent), "at %d MiB", mebibytes)
	}
}
