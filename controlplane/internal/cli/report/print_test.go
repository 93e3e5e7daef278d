package report

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestOutdatedWorkersAreNotCalledAtRest(t *testing.T) {
	g, cp := NewWithT(t), &ControlPlane{Workers: &Workers{Replicas: 2, UpToDate: 2}}
	g.Expect(cp.next()).To(ContainSubstring("nothing is held back"))
	cp.Workers.UpToDate = 1
	g.Expect(cp.next()).To(ContainSubstring("what the workers wait for"))
}
