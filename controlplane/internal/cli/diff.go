package cli

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/controlplane/internal/cli/forecast"
	"github.com/drover-capi/drover/controlplane/internal/webhook"
	"github.com/drover-capi/drover/pkg/terminal"
)

// exitError chooses the exit status of the process.
type exitError struct {
	error

	code int
}

func (e exitError) ExitCode() int { return e.code }

// As with kubectl diff, 1 only means that something differs.
var errDiffers = exitError{errors.New("the files differ"), 1}

func diffFailure(err error) error {
	if err == nil {
		return nil
	}
	return exitError{asText(err), 2}
}

type diffCommand struct {
	access

	paths, from []string
}

// Diff is `drover diff`.
func Diff() *cobra.Command {
	var d diffCommand
	cmd := &cobra.Command{
		Use:   "diff -f NEW [--from OLD]",
		Short: "Predict what a change to a control plane will do",
		Long: "Diff shows each changed field with its effect, how a new server's files differ, and the steps that the controller would take.\n" +
			"It compares with the live cluster, which it only reads, or with --from wholly offline.\n\n" +
			"The exit status is 0 if nothing changes, 1 if something does, and 2 for an error or a change that would be refused.",
		Example: "  drover diff -f cluster.yaml\n  git show main:cluster.yaml | drover diff -f cluster.yaml --from -",
		Args:    func(cmd *cobra.Command, args []string) error { return diffFailure(cobra.NoArgs(cmd, args)) },
		RunE: func(cmd *cobra.Command, _ []string) error {
			diff, err := d.predict(cmd)
			if err == nil {
				err = d.print(cmd, diff)
			}
			switch {
			case err != nil:
				return diffFailure(err)
			case diff.Has(forecast.Refused):
				return diffFailure(errors.New("the change would be refused"))
			// Offline, what is not judged is always a difference between the two sides.
			case diff.Has() || len(d.from) > 0 && len(diff.NotJudged) > 0:
				cmd.SilenceErrors = true
				return errDiffers
			}
			return nil
		},
	}
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return diffFailure(err) })
	flags := cmd.Flags()
	d.addFlags(flags)
	flags.StringArrayVarP(&d.paths, "filename", "f", nil, "The new manifests: a YAML or JSON file, a folder of them, or - for standard input. May be repeated.")
	flags.StringArrayVar(&d.from, "from", nil, "The old manifests, given as for -f. With it, no cluster is contacted.")
	return cmd
}

func (d *diffCommand) predict(cmd *cobra.Command) (forecast.Diff, error) {
	switch {
	case len(d.paths) == 0:
		return forecast.Diff{}, errors.New("give the new manifests with -f")
	case slices.Contains(d.paths, "-") && slices.Contains(d.from, "-"):
		return forecast.Diff{}, errors.New("only one of -f and --from can read standard input")
	}
	if err := d.check(); err != nil {
		return forecast.Diff{}, err
	}
	ctx := cmd.Context()
	readNew := func(namespace string) (*files, error) {
		next, err := readFiles(ctx, d.paths, namespace, cmd.InOrStdin(), cmd.ErrOrStderr())
		// A generator that failed upstream in a pipe must not pass for "no change".
		if err == nil && len(next.objects) == 0 {
			err = errors.New("the new files hold no object")
		}
		return next, err
	}

	if len(d.from) > 0 {
		namespace := cmp.Or(d.kubectl.Context.Namespace, metav1.NamespaceDefault)
		old, err := readFiles(ctx, d.from, namespace, cmd.InOrStdin(), cmd.ErrOrStderr())
		if err != nil {
			return forecast.Diff{}, err
		}
		next, err := readNew(namespace)
		if err != nil {
			return forecast.Diff{}, err
		}
		return d.offline(ctx, old, next)
	}
	m, err := d.connect()
	if err != nil {
		return forecast.Diff{}, err
	}
	next, err := readNew(m.namespace)
	if err != nil {
		return forecast.Diff{}, err
	}
	return m.diff(ctx, next)
}

func (d *diffCommand) print(cmd *cobra.Command, diff forecast.Diff) error {
	out := cmd.OutOrStdout()
	if d.json() {
		return terminal.WriteJSON(out, diff)
	}
	page := terminal.NewPage(out)
	diff.Print(page)
	_, err := page.WriteTo(out)
	return err
}

// admit fills in the new control plane's defaults and the webhook's answer.
func admit(ctx context.Context, live client.Reader, edit *forecast.Edit) (err error) {
	edit.Warnings, err = webhook.Admit(ctx, live, edit.Before.ControlPlane, edit.After.ControlPlane)
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsInvalid(err) {
		edit.Refusals = refusal.ErrStatus.Details.Causes
		return nil
	}
	return err
}

func sortedKeys[V any](objects map[client.ObjectKey]V) []client.ObjectKey {
	return slices.SortedFunc(maps.Keys(objects), func(a, b client.ObjectKey) int { return strings.Compare(a.String(), b.String()) })
}
