package cli_test

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"

	"github.com/drover-capi/drover/bootstrap"
	"github.com/drover-capi/drover/pkg/validate"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"drover": func() {
		root := &cobra.Command{Use: "drover", SilenceUsage: true}
		root.AddCommand(append(bootstrap.Commands(), validate.Command(bootstrap.Kinds()...))...)
		if root.Execute() != nil {
			os.Exit(1)
		}
	}})
}

func TestCommands(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", RequireExplicitExec: true})
}
