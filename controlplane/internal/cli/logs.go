package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/pkg/render"
	"github.com/drover-capi/drover/pkg/terminal"
)

// Logs is `drover logs`.
func Logs() *cobra.Command {
	var a access
	cmd := &cobra.Command{
		Use:   "logs MACHINE",
		Short: "Print the last lines that a Machine's host reported while it booted",
		Long: `Print the last lines that a Machine's host reported while it booted.

They come from cloud-init's output and RKE2's journal, and may hold secrets. A host reports
them until it has a Node. A cluster's first server has nobody to report to.`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("name one Machine, as in: %s", cmd.UseLine())
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			m, err := a.connect()
			if err != nil {
				return asText(err)
			}
			return asText(m.printLog(cmd.Context(), cmd.OutOrStdout(), args[0]))
		},
	}
	a.addKubectlFlags(cmd.Flags())
	a.completeFlags(cmd)
	cmd.ValidArgsFunction = a.suggest(machineNames)
	return cmd
}

func machineNames(ctx context.Context, m *management, args []string) (names []string, err error) {
	if len(args) > 0 {
		return nil, nil
	}
	var machines clusterv1.MachineList
	err = m.List(ctx, &machines, client.InNamespace(m.namespace))
	for i := range machines.Items {
		names = append(names, machines.Items[i].Name)
	}
	return names, err
}

func (m *management) printLog(ctx context.Context, out io.Writer, name string) error {
	var machine clusterv1.Machine
	if err := m.Get(ctx, client.ObjectKey{Namespace: m.namespace, Name: name}, &machine); err != nil {
		return fmt.Errorf("in namespace %s: %w", m.namespace, err)
	}
	var log corev1.Secret
	err := m.Get(ctx, client.ObjectKey{
		Namespace: m.namespace, Name: render.LogSecretName(machine.Spec.Bootstrap.ConfigRef.Name),
	}, &log)
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("the host of Machine %s has joined, or has reported nothing: look there, in "+
			"/var/log/cloud-init-output.log and `journalctl -u rke2-install -u rke2-server -u rke2-agent`", name)
	} else if err != nil {
		return err
	}
	for line := range strings.Lines(string(log.Data[render.DataKey])) {
		if _, err := fmt.Fprintln(out, terminal.Escape(strings.TrimRight(line, "\r\n"))); err != nil {
			return err
		}
	}
	return nil
}
