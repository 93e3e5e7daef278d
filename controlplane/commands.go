package controlplane

import (
	"github.com/spf13/cobra"

	"github.com/drover-capi/drover/controlplane/internal/cli"
	"github.com/drover-capi/drover/controlplane/internal/host"
)

// Commands returns the operator's commands for control planes.
func Commands() []*cobra.Command {
	return []*cobra.Command{
		cli.Status(), cli.Logs(), cli.Diff(), cli.Rollout(),
		cli.Snapshot(), cli.Restore(), cli.TakeoverCheck(), cli.HandBack(), host.Command(),
	}
}
