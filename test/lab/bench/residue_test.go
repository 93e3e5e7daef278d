package bench

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	. "github.com/onsi/gomega"
)

func TestOnlyWhatLastsIsCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		repeating := func(counts ...int) func(context.Context) (int, error) {
			taken := -1
			return func(context.Context) (int, error) {
				taken++
				return counts[taken%len(counts)], nil
			}
		}
		g.Expect(lasting(t.Context(), repeating(602, 603, 601))).To(Equal(601), "passing work is no leak")
		g.Expect(lasting(t.Context(), repeating(603, 602))).To(Equal(602), "one goroutine that stays shows")

		unanswered := errors.New("no answer")
		g.Expect(lasting(t.Context(), func(context.Context) (int, error) { return 0, unanswered })).Error().To(MatchError(unanswered))
	})
}
