package state_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

func TestClosed(t *testing.T) {
	type windows = []controlplanev1.MaintenanceWindow
	hours := func(schedule string, n int, zone string) controlplanev1.MaintenanceWindow {
		return controlplanev1.MaintenanceWindow{Schedule: schedule, Duration: metav1.Duration{Duration: time.Duration(n) * time.Hour}, TimeZone: zone}
	}
	saturdayNight := hours("0 22 * * SAT", 4, "")
	for _, c := range []struct {
		name      string
		windows   windows
		now, want string
	}{
		{"no window", nil, "2026-01-03T12:00:00Z", "open"},
		{"before", windows{saturdayNight}, "2026-01-03T21:59:59Z", "2026-01-03T22:00:00Z"},
		{"first second", windows{saturdayNight}, "2026-01-03T22:00:00Z", "open"},
		{"last second, on the next day", windows{saturdayNight}, "2026-01-04T01:59:59Z", "open"},
		{"end", windows{saturdayNight}, "2026-01-04T02:00:00Z", "2026-01-10T22:00:00Z"},
		{"the earlier of two", windows{saturdayNight, hours("0 3 * * TUE", 1, "")}, "2026-01-04T02:00:00Z", "2026-01-06T03:00:00Z"},
		{"one of two", windows{saturdayNight, hours("0 3 * * TUE", 1, "")}, "2026-01-06T03:30:00Z", "open"},
		{"winter time", windows{hours("0 4 * * *", 1, "Europe/Berlin")}, "2026-01-03T00:00:00Z", "2026-01-03T03:00:00Z"},
		{"summer time", windows{hours("0 4 * * *", 1, "Europe/Berlin")}, "2026-07-03T00:00:00Z", "2026-07-03T02:00:00Z"},
		{"an hour that the clocks skip", windows{hours("30 2 * * *", 1, "Europe/Berlin")}, "2026-03-29T00:00:00Z", "2026-03-30T00:30:00Z"},
		{"no such day", windows{hours("0 0 30 2 *", 1, "")}, "2026-01-03T00:00:00Z", "never"},
		{"unreadable", windows{hours("TZ=", 1, ""), hours("* * * * *", 1, "Local")}, "2026-01-03T00:00:00Z", "never"},
	} {
		now, err := time.Parse(time.RFC3339, c.now)
		if err != nil {
			t.Fatal(err)
		}
		closed, opens := state.WindowsClosed(c.windows, now)
		got := opens.Format(time.RFC3339)
		if !closed {
			got = "open"
		} else if opens.IsZero() {
			got = "never"
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}
