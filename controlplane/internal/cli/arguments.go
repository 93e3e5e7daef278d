package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/drover-capi/drover/pkg/terminal"
)

// completionTimeout is how long a shell may wait for its suggestions.
const completionTimeout = 3 * time.Second

// oneCluster checks the arguments of a command that needs a CLUSTER.
func oneCluster(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return fmt.Errorf("name the cluster, as in: %s", cmd.UseLine())
	}
	return optionalCluster(cmd, args)
}

func optionalCluster(_ *cobra.Command, args []string) error {
	if len(args) > 1 {
		return fmt.Errorf("name one cluster, not %d: %s", len(args), terminal.Escape(strings.Join(args, " ")))
	}
	return nil
}

// completeFlags registers shell completion for the shared flags. Call it after they have been added.
func (a *access) completeFlags(cmd *cobra.Command) {
	if cmd.Flags().Lookup("output") != nil {
		terminal.CompleteFlag(cmd, "output", a.formats...)
	}
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("context",
		func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			config, err := a.loadingRules().Load()
			if err != nil {
				return nil, cobra.ShellCompDirectiveError
			}
			return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
		}))
	namespaces := func(ctx context.Context, m *management, _ []string) (names []string, err error) {
		all, err := m.controlPlanes(ctx, "")
		for i := range all {
			names = append(names, all[i].Namespace)
		}
		return names, err
	}
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("namespace", a.suggest(namespaces)))
}

// completeCluster is completeFlags for a command whose argument is a cluster.
func (a *access) completeCluster(cmd *cobra.Command) {
	a.completeFlags(cmd)
	cmd.ValidArgsFunction = a.suggest(func(ctx context.Context, m *management, args []string) (names []string, err error) {
		if len(args) > 0 {
			return nil, nil
		}
		all, err := m.controlPlanes(ctx, m.namespace)
		for i := range all {
			names = append(names, cmp.Or(clusterOf(&all[i]), all[i].Name))
		}
		return names, err
	})
}

// suggest completes a word with names from the management cluster.
func (a *access) suggest(
	list func(ctx context.Context, m *management, args []string) ([]string, error),
) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		a.kubectl.Timeout = completionTimeout.String()
		m, err := a.connect()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		// Completion has nowhere to show an error. The command itself will report it.
		names, _ := list(ctx, m, args)
		names = slices.DeleteFunc(names, func(name string) bool {
			return !strings.HasPrefix(name, typed) || terminal.Escape(name) != name
		})
		return sets.List(sets.New(names...)), cobra.ShellCompDirectiveNoFileComp
	}
}

// snapshotNames lists the snapshots of the cluster that the arguments name.
func snapshotNames(ctx context.Context, m *management, args []string) (names []string, err error) {
	if len(args) == 0 {
		return nil, nil
	}
	cp, err := m.one(ctx, args[0])
	if err != nil {
		return nil, err
	}
	snapshots, err := m.snapshots(ctx, cp)
	for _, snapshot := range snapshots {
		names = append(names, snapshot.Name)
	}
	return names, err
}
