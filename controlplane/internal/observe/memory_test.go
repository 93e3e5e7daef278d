package observe

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/drover-capi/drover/controlplane/internal/etcd"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

func TestHowLongAPeerHasBeenIdle(t *testing.T) {
	read := func(term uint64, asked, answered int64, received uint64) reading {
		return reading{term: term, traffic: etcd.Traffic{3: float64(received)}, asked: time.Unix(asked, 0), answered: time.Unix(answered, 0)}
	}
	first := read(1, 0, 0, 70)
	for name, test := range map[string]struct {
		readings []reading
		seconds  int
	}{
		"one reading shows no silence":  {[]reading{first}, 0},
		"a silence":                     {[]reading{first, read(1, 9, 9, 70)}, 9},
		"short silences add up":         {[]reading{first, read(1, 6, 6, 70), read(1, 12, 12, 70)}, 12},
		"a byte ends a silence":         {[]reading{first, read(1, 20, 20, 70), read(1, 21, 21, 71)}, 0},
		"a new term begins again":       {[]reading{first, read(3, 60, 60, 70)}, 0},
		"slow answers are no silence":   {[]reading{read(1, 0, 4, 70), read(1, 13, 17, 70)}, 9},
		"a new connection begins again": {[]reading{first, {term: 1}, read(1, 20, 20, 70)}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			var activity peerActivity
			var idle, want []state.IdlePeer
			for _, latest := range test.readings {
				idle = activity.update(latest)
			}
			if test.seconds > 0 {
				want = []state.IdlePeer{{Member: 3, For: time.Duration(test.seconds) * time.Second}}
			}
			NewWithT(t).Expect(idle).To(Equal(want))
		})
	}
}
