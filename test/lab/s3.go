package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/test/blueprint"
)

func (c *cli) s3() *cobra.Command {
	cmd := &cobra.Command{
		Use: "s3 CLUSTER", Args: cobra.ExactArgs(1),
		Short:   "Start a cluster's S3 store, create its Secret, and print the patch that has the control plane use it",
		Example: `  kubectl patch rke2cp prod --type merge -p "$(bin/lab s3 prod)"`,
	}
	qualify := namespaced(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, name := cmd.Context(), qualify(args[0])
		info, err := c.client().Info(ctx)
		if err != nil {
			return err
		}
		config, err := info.RESTConfig()
		if err != nil {
			return err
		}
		management, err := blueprint.NewClient(config)
		if err != nil {
			return err
		}
		bucket, err := c.client().Bucket(ctx, name)
		if err != nil {
			return err
		}
		b := blueprint.New(name, 0)
		unchanged := client.MergeFrom(b.ControlPlane.DeepCopy())
		b.UseBucket(bucket, name.Name)
		// A Secret may be left from the store of an earlier cluster of this name.
		secret := b.Extra[0]
		if err := management.Delete(ctx, secret); client.IgnoreNotFound(err) != nil {
			return err
		}
		if err := management.Create(ctx, secret); err != nil {
			return err
		}
		patch, err := unchanged.Data(b.ControlPlane)
		if err == nil {
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\n", patch)
		}
		return err
	}
	return cmd
}
