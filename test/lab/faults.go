package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	"github.com/drover-capi/drover/test/lab/control"
)

// namespaced adds --namespace, and returns what qualifies a name with it.
func namespaced(cmd *cobra.Command) func(name string) types.NamespacedName {
	namespace := cmd.Flags().StringP("namespace", "n", "default", "the namespace of the Machine or Cluster")
	return func(name string) types.NamespacedName { return types.NamespacedName{Namespace: *namespace, Name: name} }
}

func (c *cli) fault() *cobra.Command {
	cmd := &cobra.Command{
		Use: "fault KIND MACHINE", Short: "Make something go wrong with a Machine", Args: cobra.ExactArgs(2),
		Long: fmt.Sprintf("Make something go wrong with a Machine. KIND is one of %v, or on real hosts of %v.",
			control.Faults(), control.HostFaults()),
	}
	qualify := namespaced(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.client().Fault(cmd.Context(), qualify(args[1]), control.Fault(args[0]))
	}
	return cmd
}

func (c *cli) pause() *cobra.Command {
	cmd := &cobra.Command{
		Use: "pause STAGE CLUSTER", Short: "Pause the start of a cluster's next server, until it is healed", Args: cobra.ExactArgs(2),
		Long: fmt.Sprintf("Pause the start of a cluster's next server, until it is healed. STAGE is one of %v.", control.Stages()),
	}
	qualify := namespaced(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.client().Trap(cmd.Context(), qualify(args[1]), control.Trap{PauseAt: control.Stage(args[0])})
	}
	return cmd
}

func (c *cli) heal() *cobra.Command {
	cmd := &cobra.Command{Use: "heal MACHINE", Short: "End a Machine's faults and its pause", Args: cobra.ExactArgs(1)}
	qualify := namespaced(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return c.client().Heal(cmd.Context(), qualify(args[0])) }
	return cmd
}

func (c *cli) report() *cobra.Command {
	cmd := &cobra.Command{
		Use: "report [CLUSTER]", Short: "Print the observer's timeline and verdict; fail on a lost write or a violation", Args: cobra.MaximumNArgs(1),
	}
	qualify := namespaced(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var name types.NamespacedName
		if len(args) == 1 {
			name = qualify(args[0])
		} else if name, err = c.onlyCluster(cmd.Context()); err != nil {
			return err
		}
		report, err := c.client().Report(cmd.Context(), name)
		if err != nil {
			return err
		}
		if *asJSON {
			err = json.NewEncoder(cmd.OutOrStdout()).Encode(report)
		} else {
			err = report.Print(cmd.OutOrStdout())
		}
		if err == nil && (report.Writes.Lost > 0 || len(report.Violations) > 0) {
			return fmt.Errorf("cluster %s broke an invariant", name)
		}
		return err
	}
	return cmd
}

func (c *cli) onlyCluster(ctx context.Context) (types.NamespacedName, error) {
	info, err := c.client().Info(ctx)
	switch {
	case err != nil:
		return types.NamespacedName{}, err
	case len(info.Clusters) == 0:
		return types.NamespacedName{}, errors.New("the lab has had no cluster yet")
	case len(info.Clusters) > 1:
		return types.NamespacedName{}, fmt.Errorf("name one of the clusters %v", info.Clusters)
	}
	return info.Clusters[0], nil
}
