// Drover is a Cluster API bootstrap and control-plane provider for RKE2, and the commands to operate it.
package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/drover-capi/drover/bootstrap"
	"github.com/drover-capi/drover/controlplane"
	"github.com/drover-capi/drover/pkg/buildinfo"
	"github.com/drover-capi/drover/pkg/manager"
	"github.com/drover-capi/drover/pkg/validate"
)

func main() {
	var chosen interface{ ExitCode() int }
	switch err := newCommand().Execute(); {
	case errors.As(err, &chosen):
		os.Exit(chosen.ExitCode())
	case err != nil:
		os.Exit(1)
	}
}

func newCommand() *cobra.Command {
	root := &cobra.Command{
		Use:          "drover",
		Short:        "A Cluster API bootstrap and control-plane provider for RKE2",
		SilenceUsage: true,
	}
	root.AddCommand(
		buildinfo.Command(),
		manager.Command(bootstrap.Manager(), controlplane.Manager()),
		validate.Command(append(bootstrap.Kinds(), controlplane.Kinds()...)...),
	)
	root.AddCommand(bootstrap.Commands()...)
	root.AddCommand(controlplane.Commands()...)
	return root
}
