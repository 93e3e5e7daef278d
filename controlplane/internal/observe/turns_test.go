package observe

import (
	"context"
	"testing"
	"testing/synctest"

	. "github.com/onsi/gomega"
)

func TestTurnsComeInOrderAndTellTheirBacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, turns := NewWithT(t), NewTurns(2)
		served := make(chan int, 8)
		finish := make([]func(), cap(served))
		impatient, giveUp := context.WithCancel(t.Context())
		for i := range finish {
			ctx := t.Context()
			if i == 3 {
				ctx = impatient
			}
			go func() {
				if done, err := turns.take(ctx); err == nil {
					finish[i] = done
					served <- i
				}
			}()
			synctest.Wait()
		}
		g.Expect(served).To(HaveLen(2))
		g.Expect(turns.Backlog()).To(Equal(3))

		giveUp()
		synctest.Wait()
		for _, next := range []int{0, 1, 2, 4, 5, 6, 7} {
			g.Expect(served).To(Receive(Equal(next)))
			finish[next]()
			synctest.Wait()
		}
		g.Expect(turns.Backlog()).To(BeZero())
	})
}
