// Drover is a Cluster API bootstrap and control-plane provider for RKE2, and the commands to operate it.
package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover-capi/drover/bootstrap"
	"github.com/drover-capi/drover/controlplane"
	"github.com/drover-capi/drover/pkg/buildinfo"
	"github.com/drover-capi/drover/pkg/manager"
	"github.com/drover-capi/drover/pkg/terminal"
	"github.com/drover-capi/drover/pkg/validate"
)

func main() {
	var chosen interface{ ExitCode() int }
	switch err := calledAs(os.Args[0], os.Args[1:]).Execute(); {
	case errors.As(err, &chosen):
		os.Exit(chosen.ExitCode())
	case err != nil:
		os.Exit(1)
	}
}

// calledAs returns the root command for the program's name. kubectl runs a plugin under one name, and asks for its
// completions under another.
func calledAs(program string, args []string) *cobra.Command {
	root := newCommand()
	switch strings.TrimSuffix(filepath.Base(program), ".exe") {
	case "kubectl-drover":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl drover"}
	case "kubectl_complete-drover":
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	root.SetArgs(args)
	return root
}

func newCommand() *cobra.Command {
	root := &cobra.Command{
		Use:          "drover",
		Short:        "A Cluster API bootstrap and control-plane provider for RKE2",
		Version:      buildinfo.Read().String(),
		SilenceUsage: true,
	}
	root.SetVersionTemplate("{{.Version}}\n")
	terminal.SplitHelp(root)
	kinds := append(bootstrap.Kinds(), controlplane.Kinds()...)
	root.AddCommand(
		buildinfo.Command(),
		manager.Command(bootstrap.Manager(), controlplane.Manager()),
		validate.Command(kinds...),
	)
	root.AddCommand(bootstrap.Commands(kinds...)...)
	root.AddCommand(controlplane.Commands()...)
	// Cobra checks the arguments only of a command that runs, so an unknown shell would pass for success.
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	return root
}
