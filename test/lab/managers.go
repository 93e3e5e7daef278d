package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/drover-capi/drover/test/lab/control"
)

func (c *cli) status() *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "List the managers and their logs; fail unless all are ready", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			info, err := c.client().Info(cmd.Context())
			if err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), "kubeconfig:", info.Kubeconfig)
			for _, manager := range info.Managers {
				fmt.Fprintf(cmd.OutOrStdout(), "%s: %s\n", manager.Provider, manager.Log)
				if !manager.Ready {
					err = errors.Join(err, fmt.Errorf("%s is not ready", manager.Provider))
				}
			}
			return err
		},
	}
}

func (c *cli) restart() *cobra.Command {
	return &cobra.Command{
		Use: "restart [PROVIDER...]", Short: "Restart managers, by default the two for RKE2, from their binaries as they are now",
		RunE: func(cmd *cobra.Command, providers []string) error {
			if len(providers) == 0 {
				providers = []string{control.BootstrapProvider, control.ControlPlaneProvider}
			}
			for _, provider := range providers {
				if err := c.client().Manager(cmd.Context(), provider, control.RestartManager); err != nil {
					return err
				}
				fmt.Fprintln(cmd.OutOrStdout(), "Restarted", provider)
			}
			return nil
		},
	}
}
