package workload

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/pkg/etcd"
)

func TestHearing(t *testing.T) {
	read := func(term uint64, asked, answered int64, traffic etcd.Traffic) reading {
		return reading{term: term, traffic: traffic, asked: time.Unix(asked, 0), answered: time.Unix(answered, 0)}
	}
	first := read(1, 0, 0, etcd.Traffic{2: 50, 3: 70})
	for name, test := range map[string]struct {
		readings []reading
		heard    []state.ID
	}{
		"one reading shows no silence":  {[]reading{first}, []state.ID{2, 3}},
		"a short silence":               {[]reading{first, read(1, 9, 9, etcd.Traffic{2: 60, 3: 70})}, []state.ID{2, 3}},
		"a long silence":                {[]reading{first, read(1, 10, 10, etcd.Traffic{2: 60, 3: 70})}, []state.ID{2}},
		"short silences add up":         {[]reading{first, read(1, 6, 6, etcd.Traffic{2: 55, 3: 70}), read(1, 12, 12, etcd.Traffic{2: 60, 3: 70})}, []state.ID{2}},
		"a byte ends a silence":         {[]reading{first, read(1, 20, 20, etcd.Traffic{2: 55, 3: 70}), read(1, 21, 21, etcd.Traffic{2: 60, 3: 71})}, []state.ID{2, 3}},
		"a new term begins again":       {[]reading{first, read(3, 60, 60, etcd.Traffic{2: 60, 3: 70})}, []state.ID{2, 3}},
		"slow answers are no silence":   {[]reading{read(1, 0, 4, first.traffic), read(1, 13, 17, first.traffic)}, []state.ID{2, 3}},
		"a lost connection has no wait": {[]reading{first, read(1, 1, 1, etcd.Traffic{2: 60})}, []state.ID{2}},
	} {
		t.Run(name, func(t *testing.T) {
			var memory hearing
			var heard []state.ID
			for _, latest := range test.readings {
				heard = memory.note(latest)
			}
			NewWithT(t).Expect(heard).To(ConsistOf(test.heard))
		})
	}
}
