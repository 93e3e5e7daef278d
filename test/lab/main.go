// Lab runs a whole Cluster API installation, with RKE2 clusters, as local processes. See docs/lab.md.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/drover-capi/drover/test/lab/control"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// cli holds what all commands share.
type cli struct {
	binary string
	dir    string
}

func run(ctx context.Context) (err error) {
	c := &cli{}
	if c.binary, err = os.Executable(); err != nil {
		return err
	}
	root := &cobra.Command{
		Use:               "lab",
		Short:             "Run Cluster API and RKE2 clusters as local processes",
		SilenceUsage:      true,
		SilenceErrors:     true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		PersistentPreRunE: func(*cobra.Command, []string) (err error) {
			c.dir, err = filepath.Abs(c.dir)
			return err
		},
	}
	root.PersistentFlags().StringVar(&c.dir, "dir", c.inProject("out", "lab"), "the lab's folder")
	root.AddCommand(c.tools(), c.up(), c.serve(), c.status(), c.restart(), c.upgrade(), c.down(), c.demo(), c.bench(), c.fault(), c.pause(), c.heal(), c.report(), c.s3(), systemctl())
	return root.ExecuteContext(ctx)
}

// inProject returns a path in the source tree whose bin folder holds this program.
func (c *cli) inProject(path ...string) string {
	return filepath.Join(filepath.Dir(filepath.Dir(c.binary)), filepath.Join(path...))
}

func (c *cli) client() *control.Client { return control.Connect(c.dir) }
