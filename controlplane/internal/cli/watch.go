package cli

import (
	"fmt"
	"reflect"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover-capi/drover/controlplane/internal/cli/report"
	"github.com/drover-capi/drover/pkg/terminal"
)

// watchInterval is how often --watch polls, the same as the controller during a change. etcd's state cannot be watched.
const watchInterval = 2 * time.Second

// follow polls until it is interrupted. It redraws a terminal after each poll, and writes a report for each change to
// any other output.
func (s *statusCommand) follow(cmd *cobra.Command, m *management, captures []report.Capture) error {
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	redraw := terminal.Interactive(out) && !s.json()
	var shown report.Status
	for {
		if gist := gistOf(captures); redraw || !reflect.DeepEqual(gist, shown) {
			page := terminal.NewPage(out)
			if redraw {
				page.Clear()
			}
			page.Line(terminal.Cyan.Text("--- %s", time.Now().Format(time.TimeOnly)))
			if err := s.print(out, page, report.Build(captures)); err != nil {
				return err
			}
			shown = gist
		}
		for fresh := false; !fresh; {
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(watchInterval):
			}
			var err error
			captures, err = s.captureAll(ctx, m)
			switch fresh = err == nil; {
			case ctx.Err() != nil:
				return nil
			case !fresh:
				fmt.Fprintln(cmd.ErrOrStderr(), "Will look again:", asText(err))
			}
		}
	}
}

// gistOf is the status without the figures that move all the time.
func gistOf(captures []report.Capture) report.Status {
	status := report.Build(captures)
	for i := range status.ControlPlanes {
		cp := &status.ControlPlanes[i]
		cp.ObservedAt = time.Time{}
		for _, server := range cp.Servers {
			if server.Etcd != nil {
				server.Etcd.Lag, server.Etcd.DatabaseSize = nil, 0
			}
		}
	}
	return status
}
