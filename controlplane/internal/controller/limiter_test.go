package controller

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

func TestReadersAreAdmittedInOrderAndTellTheirBacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, limiter := NewWithT(t), NewReadLimiter(2, time.Minute)
		served := make(chan int, 8)
		finish := make([]chan struct{}, cap(served))
		impatient, giveUp := context.WithCancel(t.Context())
		for i := range finish {
			ctx := t.Context()
			if i == 3 {
				ctx = impatient
			}
			finish[i] = make(chan struct{})
			go func() {
				limiter.Do(ctx, func(context.Context) {
					served <- i
					<-finish[i]
				})
			}()
			synctest.Wait()
		}
		g.Expect(served).To(HaveLen(2))
		g.Expect(limiter.backlog()).To(Equal(3))

		giveUp()
		synctest.Wait()
		for _, next := range []int{0, 1, 2, 4, 5, 6, 7} {
			g.Expect(served).To(Receive(Equal(next)))
			close(finish[next])
			synctest.Wait()
		}
		g.Expect(limiter.backlog()).To(BeZero())
	})
}

func TestNoReaderKeepsATurnOrWaitsForOneForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, limiter := NewWithT(t), NewReadLimiter(1, time.Minute)
		g.Expect(func() { limiter.Do(t.Context(), func(context.Context) { panic("a bug") }) }).To(Panic())

		admitted, ended := make([]bool, 3), make([]error, 3)
		for i := range admitted {
			go func() {
				admitted[i] = limiter.Do(t.Context(), func(ctx context.Context) {
					<-ctx.Done()
					ended[i] = ctx.Err()
				})
			}()
			time.Sleep(time.Second)
		}
		time.Sleep(2 * time.Minute)
		synctest.Wait()
		g.Expect(admitted).To(Equal([]bool{true, true, false}))
		g.Expect(ended).To(Equal([]error{context.DeadlineExceeded, context.DeadlineExceeded, nil}))
	})
}
