package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/drover-capi/drover/test/lab/bench"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/daemon"
	"github.com/drover-capi/drover/test/lab/demo"
	"github.com/drover-capi/drover/test/lab/tools"
)

// withProviders adds the flags that choose the providers, and makes their paths absolute before the command runs.
func (c *cli) withProviders(cmd *cobra.Command, run func(*cobra.Command, control.Providers) error) *cobra.Command {
	var providers control.Providers
	cmd.Args = cobra.NoArgs
	cmd.Flags().StringVar(&providers.Repository, "repository", c.inProject("out", "release"),
		"clusterctl repository of the bootstrap and control-plane providers")
	cmd.Flags().StringToStringVar(&providers.Managers, "manager", nil,
		"PROVIDER=BINARY: what to run for a provider such as "+control.ControlPlaneProvider+", in place of bin/drover")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if providers.Repository, err = filepath.Abs(providers.Repository); err != nil {
			return err
		}
		for provider, binary := range providers.Managers {
			if providers.Managers[provider], err = filepath.Abs(binary); err != nil {
				return err
			}
		}
		return run(cmd, providers)
	}
	return cmd
}

// imageFlag adds the flag that asks for real hosts.
func imageFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("image", "", "run on real hosts in Docker, with the providers as Pods from this image")
}

func (c *cli) tools() *cobra.Command {
	return &cobra.Command{
		Use: "tools", Short: "Get the programs that the lab runs, and print their folder", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			set, err := tools.Ensure(cmd.Context(), c.inProject("test"), cmd.ErrOrStderr())
			if err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), set)
			}
			return err
		},
	}
}

func (c *cli) up() *cobra.Command {
	cmd := &cobra.Command{Use: "up", Short: "Start a management cluster and install the providers"}
	image := imageFlag(cmd)
	return c.withProviders(cmd, func(cmd *cobra.Command, providers control.Providers) error {
		out := cmd.OutOrStdout()
		lab, err := control.Up(cmd.Context(), control.Options{Binary: c.binary, Dir: c.dir, Providers: providers, Image: *image, Detach: true, Progress: out})
		if err != nil {
			return err
		}
		info, err := lab.Info(cmd.Context())
		if err != nil {
			return err
		}
		variables, fault := "KUBECONFIG="+info.Kubeconfig, control.KillEtcd
		if info.Hosts != nil {
			variables += " POD_CIDR=" + info.Hosts.PodCIDR + " RKE2_ARTIFACTS_DIR=" + info.Hosts.Artifacts
			fault = control.PowerOff
		}
		fmt.Fprintf(out, `
The lab is up. Try:

  export %[1]s PATH=%[2]s:$PATH
  clusterctl generate cluster demo --from %[3]s \
    --kubernetes-version v1.34.3+rke2r1 --control-plane-machine-count 3 --worker-machine-count 1 | kubectl apply -f -
  kubectl get machines --watch
  %[4]s fault %[5]s MACHINE
  %[4]s report
  %[4]s down
`, variables, info.Tools+":"+c.inProject("bin"), c.inProject("out", "release", "templates", "cluster-template-lab.yaml"),
			c.invocation(cmd), fault)
		return nil
	})
}

// invocation returns the start of a command line that reaches this lab.
func (c *cli) invocation(cmd *cobra.Command) string {
	if cmd.Flags().Changed("dir") {
		return os.Args[0] + " --dir " + c.dir
	}
	return os.Args[0]
}

func (c *cli) serve() *cobra.Command {
	cmd := &cobra.Command{Use: "serve", Short: "Be the lab's daemon", Hidden: true}
	image := imageFlag(cmd)
	return c.withProviders(cmd, func(cmd *cobra.Command, providers control.Providers) error {
		// A write to a parent that has gone must not end the daemon before it has cleaned up.
		signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
		return daemon.Serve(cmd.Context(), daemon.Options{
			Dir: c.dir, Module: c.inProject("test"), Providers: providers, DefaultManager: c.inProject("bin", "drover"), Progress: os.Stdout,
			Image: *image,
			// Letting go of the two streams tells the parent that the lab is up.
			Ready: func(log *os.File) error {
				return errors.Join(unix.Dup2(int(log.Fd()), unix.Stdout), unix.Dup2(int(log.Fd()), unix.Stderr))
			},
		})
	})
}

func (c *cli) upgrade() *cobra.Command {
	cmd := &cobra.Command{Use: "upgrade", Short: "Run `clusterctl upgrade apply`, and swap the running managers"}
	return c.withProviders(cmd, func(cmd *cobra.Command, providers control.Providers) error {
		fmt.Fprintln(cmd.OutOrStdout(), "Upgrading to the providers in", providers.Repository)
		return c.client().Upgrade(cmd.Context(), providers)
	})
}

func (c *cli) down() *cobra.Command {
	return &cobra.Command{
		Use: "down", Short: "Stop everything; the logs stay in the lab's folder", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			err := c.client().Down(cmd.Context())
			if errors.Is(err, control.ErrNotRunning) {
				fmt.Fprintln(cmd.OutOrStdout(), err)
				return nil
			}
			return err
		},
	}
}

func (c *cli) demo() *cobra.Command {
	cmd := &cobra.Command{Use: "demo", Short: "Create, upgrade, shrink and delete a cluster in a lab of its own"}
	image := imageFlag(cmd)
	result := cmd.Flags().String("result", c.inProject("out", "demo.json"), "where to write the figures")
	return c.withProviders(cmd, func(cmd *cobra.Command, providers control.Providers) error {
		if !cmd.Flags().Changed("dir") {
			c.dir = c.inProject("out", "demo")
		}
		lab, err := control.Up(cmd.Context(), control.Options{
			Binary: c.binary, Dir: c.dir, Providers: providers, Image: *image, Progress: cmd.OutOrStdout(),
		})
		if err != nil {
			return err
		}
		err = demo.Run(cmd.Context(), lab, cmd.OutOrStdout(), providers.Repository, *result)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(cmd.Context()), time.Minute)
		defer cancel()
		return errors.Join(err, lab.Down(ctx))
	})
}

func (c *cli) bench() *cobra.Command {
	var o bench.Options
	cmd := &cobra.Command{Use: "bench", Short: "Measure what the providers cost, each part in a lab of its own"}
	cmd.Flags().StringVar(&o.Result, "result", c.inProject("out", "bench.json"), "where to write the figures")
	cmd.Flags().BoolVar(&o.Rollout, "rollout", true, "roll three real servers; this part runs any provider")
	cmd.Flags().BoolVar(&o.Snapshot, "snapshot", true, "save a snapshot of a 2 GiB database")
	cmd.Flags().IntSliceVar(&o.Fleets, "fleets", []int{20, 200}, "sizes of the simulated fleets, or 0 for none")
	cmd.Flags().BoolVar(&o.Further, "further", true, "look for leaks after the first fleet, and sever a tenth of the second")
	return c.withProviders(cmd, func(cmd *cobra.Command, providers control.Providers) error {
		if !cmd.Flags().Changed("dir") {
			c.dir = c.inProject("out", "bench")
		}
		o.Fleets = slices.DeleteFunc(o.Fleets, func(size int) bool { return size < 1 })
		o.Lab = control.Options{Binary: c.binary, Dir: c.dir, Providers: providers, Progress: cmd.OutOrStdout()}
		return bench.Run(cmd.Context(), o)
	})
}
