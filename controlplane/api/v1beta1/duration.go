package v1beta1

import (
	"fmt"
	"math"
	"time"

	"k8s.io/utils/ptr"
)

// Duration is a length of time, such as "90s" or "5m". Unlike metav1.Duration, it keeps its spelling.
type Duration string

func (d Duration) check() error {
	if _, err := time.ParseDuration(string(d)); d != "" && err != nil {
		return fmt.Errorf(`%q is not a duration such as "90s" or "5m"`, d)
	}
	return nil
}

// seconds returns the duration in whole seconds, or nil if it cannot be parsed. It rounds away from zero, because zero
// means no limit.
func (d Duration) seconds() *int32 {
	length, err := time.ParseDuration(string(d))
	if err != nil {
		return nil
	}
	whole := min(math.Ceil(length.Abs().Seconds()), math.MaxInt32)
	return new(int32(math.Copysign(whole, length.Seconds())))
}

func (d Duration) ifRespelt() Duration {
	if durationDown(d.seconds(), "") == d {
		return ""
	}
	return d
}

// durationDown converts seconds to v1beta1. It keeps the spelling as written if that still means the same.
func durationDown(seconds *int32, asWritten Duration) Duration {
	switch {
	case seconds == nil:
		return ""
	case ptr.Equal(seconds, asWritten.seconds()):
		return asWritten
	}
	return Duration((time.Duration(*seconds) * time.Second).String())
}
