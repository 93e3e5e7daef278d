package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-capi/drover/controlplane/internal/cli/forecast"
	"github.com/drover-capi/drover/controlplane/internal/webhook"
	"github.com/drover-capi/drover/pkg/manifest"
	"github.com/drover-capi/drover/pkg/terminal"
	"github.com/drover-capi/drover/pkg/validate"
)

// exitError chooses the exit status of the process.
type exitError struct {
	error

	code int
}

func (e exitError) ExitCode() int { return e.code }

// errDiffers exits with 1, which as with kubectl diff only means that something differs.
var errDiffers = exitError{errors.New("the files differ"), 1}

func diffFailure(err error) error {
	if err == nil {
		return nil
	}
	return exitError{asText(err), 2}
}

var errFaultyFiles = errors.New("the files have errors")

// loadSchemas compiles the schemas once, because that is costly.
var loadSchemas = sync.OnceValues(func() (*validate.Validator, error) { return validate.New(webhook.Kinds()...) })

type diffCommand struct {
	access

	input manifest.Input
	from  []string
}

// Diff is `drover diff`.
func Diff() *cobra.Command {
	var d diffCommand
	cmd := &cobra.Command{
		Use:   "diff NEW... [--from OLD]",
		Short: "Predict what a change will do to each cluster's servers and workers",
		Long: `Diff shows each changed field with its effect, how a new server's files differ, and the steps that the
controller would take. It follows ClusterClasses, and lists whatever differs that it cannot judge.
It compares with the live cluster through a dry run, which stores nothing, or with --from wholly offline.

The exit status is 0 if nothing changes, 1 if something does, and 2 for an error or a change that would be refused.`,
		Example: "  drover diff cluster.yaml\n  drover diff -k overlays/prod --from ../main/overlays/prod -o markdown\n" +
			"  git show main:cluster.yaml | drover diff cluster.yaml --from -",
		Args: func(_ *cobra.Command, args []string) error { return diffFailure(d.checkInput(args)) },
		RunE: func(cmd *cobra.Command, args []string) error {
			d.input.Paths = append(d.input.Paths, args...)
			diff, err := d.predict(cmd)
			if err == nil {
				err = d.print(cmd.OutOrStdout(), &diff)
			}
			switch {
			case err != nil:
				return diffFailure(err)
			case diff.Summary[forecast.Refused] > 0:
				return diffFailure(errors.New("the change would be refused"))
			case len(diff.Summary) > 0:
				cmd.SilenceErrors = true
				return errDiffers
			}
			return nil
		},
	}
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return diffFailure(err) })
	flags := cmd.Flags()
	d.addKubectlFlags(flags)
	d.addWorkloadFlag(flags)
	d.addReferenceFlag(flags)
	d.addOutputFlag(flags, "markdown")
	d.input.AddFlags(flags)
	flags.StringArrayVar(&d.from, "from", nil,
		"The old manifests: a file, a folder, a kustomization or -. With it, no cluster is contacted.")
	d.completeFlags(cmd)
	return cmd
}

func (d *diffCommand) checkInput(args []string) error {
	switch named := len(d.input.Paths) + len(d.input.Kustomizations); {
	// With --from old/*.yaml, every file but the first would be taken for a new one.
	case len(d.from) > 0 && len(args) > 0 && named+len(args) > 1:
		return fmt.Errorf("is %s old or new? With --from, name folders, or give each file its own -f or --from",
			args[len(args)-1])
	case slices.Contains(d.from, "-") && slices.Contains(slices.Concat(d.input.Paths, args), "-"):
		return errors.New("only one of -f and --from can read standard input")
	}
	return d.input.Require(args)
}

func (d *diffCommand) predict(cmd *cobra.Command) (forecast.Diff, error) {
	schemas, err := loadSchemas()
	if err := errors.Join(err, d.check()); err != nil {
		return forecast.Diff{}, err
	}
	c := &comparison{schemas: schemas, anyNamespace: d.anyNamespace, refusals: map[manifest.ID][]metav1.StatusCause{}}
	if len(d.from) > 0 {
		return d.offline(cmd, c)
	}
	return d.live(cmd, c)
}

func (d *diffCommand) readNew(
	cmd *cobra.Command, schemas *validate.Validator, namespace func(manifest.Object) string,
) (*side, error) {
	files, err := readSide(cmd, schemas, d.input, namespace)
	// Empty input, as from a generator that failed earlier in a pipe, must not be read as deleting everything or as no
	// change.
	if err == nil && len(files.objects) == 0 {
		err = errors.New("the new files hold no object")
	}
	return files, err
}

// readSide prints what is wrong with the files, and fails if anything is. namespace is for objects that name none.
func readSide(
	cmd *cobra.Command, schemas *validate.Validator, input manifest.Input, namespace func(manifest.Object) string,
) (*side, error) {
	objects, strays, findings := input.ReadAll(cmd.InOrStdin())
	for _, object := range objects {
		if schemas.Judges(object) && !object.Encrypted() {
			findings = append(findings, schemas.CheckSchema(cmd.Context(), object)...)
		}
		object.SetNamespace(cmp.Or(object.GetNamespace(), namespace(object)))
	}
	// Two different objects of one name are an error: whichever were used, a change to the other would go unseen.
	for _, conflict := range manifest.Conflicts(objects) {
		conflict.Warning, conflict.Message = false,
			conflict.Message+": compare the files of one management cluster at a time"
		findings = append(findings, conflict)
	}
	var files *side
	if len(findings) == 0 {
		files, findings = newSide(cmd.Context(), objects, nil)
	}
	if manifest.Report(cmd.ErrOrStderr(), findings) > 0 {
		return nil, errFaultyFiles
	}
	files.strays = strays
	return files, nil
}

// affectsClusters reports whether an object is of a kind that machines are made from.
func affectsClusters(object manifest.Object) bool {
	return isData(object.ID()) || strings.HasSuffix(object.ID().Group, "cluster.x-k8s.io")
}

func (d *diffCommand) print(out io.Writer, diff *forecast.Diff) error {
	switch d.output {
	case "json":
		return terminal.WriteJSON(out, diff)
	case "markdown":
		return diff.WriteMarkdown(out)
	}
	page := terminal.NewPage(out)
	diff.Print(page)
	_, err := page.WriteTo(out)
	return err
}
