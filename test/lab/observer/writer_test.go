package observer

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
)

func TestEveryFailedWriteIsCountedAndTheLatestAreKept(t *testing.T) {
	g := NewWithT(t)
	w := &writer{running: true}
	for n := range 25 {
		w.count("write", fmt.Errorf("failure %d", n))
	}
	g.Expect(w.failed).To(Equal(25))
	kept := w.latestFailures()
	g.Expect(kept).To(HaveLen(20))
	g.Expect(kept[0].Error).To(Equal("failure 5"))
	g.Expect(kept[19].Error).To(Equal("failure 24"))
}
