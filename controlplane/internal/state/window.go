package state

import (
	"cmp"
	"errors"
	"strings"
	"time"
	_ "time/tzdata" // The image has no zone files.

	"github.com/robfig/cron/v3"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

// WindowZone reads a window's time zone.
func WindowZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(cmp.Or(name, "UTC"))
	if err != nil || zone == time.Local {
		return nil, errors.New("is not the IANA name of a time zone, such as Europe/Berlin")
	}
	return zone, nil
}

// WindowSchedule reads a window's schedule. It is in the zone of the times that it is asked about.
func WindowSchedule(text string) (cron.Schedule, error) {
	if strings.Contains(text, "TZ=") {
		return nil, errors.New("must not name a time zone: use timeZone")
	}
	return cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow).Parse(text)
}

// WindowsClosed reports whether there are windows and none is open, and then when the next one opens. A window that
// cannot be parsed never opens.
func WindowsClosed(windows []controlplanev1.MaintenanceWindow, now time.Time) (closed bool, opens time.Time) {
	for _, w := range windows {
		zone, zoneErr := WindowZone(w.TimeZone)
		schedule, err := WindowSchedule(w.Schedule)
		if zoneErr != nil || err != nil {
			continue
		}
		switch start := schedule.Next(now.Add(-w.Duration.Duration).In(zone)); {
		case start.IsZero():
		case !start.After(now):
			return false, time.Time{}
		case opens.IsZero() || start.Before(opens):
			opens = start
		}
	}
	return len(windows) > 0, opens.UTC()
}
