package controller

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

func TestABacklogSlowsStatusOnlySoFar(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		last := pause{time.Now(), 2 * time.Second}
		time.Sleep(time.Second)
		for backlog, left := range map[int]time.Duration{0: time.Second, 4: 9 * time.Second, 250: slowestReport - time.Second} {
			NewWithT(t).Expect(last.left(backlog)).To(Equal(left), "with a backlog of %d", backlog)
		}
	})
}
