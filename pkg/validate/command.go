package validate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-capi/drover/pkg/manifest"
	"github.com/drover-capi/drover/pkg/terminal"
)

// maxObjectSize is the largest request that etcd takes by default.
const maxObjectSize = 1536 << 10

// result is what `-o json` prints.
type result struct {
	metav1.TypeMeta `json:",inline"`

	// Checked is the number of RKE2 objects.
	Checked  int                `json:"checked"`
	Errors   int                `json:"errors"`
	Warnings int                `json:"warnings"`
	Findings []manifest.Finding `json:"findings"`
}

// Command returns `drover validate`.
func Command(kinds ...Kind) *cobra.Command {
	var input manifest.Input
	var output string
	var strict bool
	cmd := &cobra.Command{
		Use:   "validate FILE...",
		Short: "Check RKE2 objects against the schema and the admission rules",
		Long: `Check RKE2 objects against the schema and the admission rules, without a cluster.

Other kinds are passed over, and the objects that a spec names need not be there.
The exit status is 1 if there is an error. Warnings leave it 0, unless you give --strict.`,
		Example: "  drover validate cluster.yaml\n  drover validate -k overlays/prod --strict\n" +
			"  clusterctl generate cluster prod | drover validate -",
		Args: func(_ *cobra.Command, args []string) error { return input.Require(args) },
		RunE: func(cmd *cobra.Command, args []string) error {
			if output != "text" && output != "json" {
				return fmt.Errorf("--output is %q, not text or json", output)
			}
			validator, err := New(kinds...)
			if err != nil {
				return err
			}
			input.Paths = append(input.Paths, args...)
			objects, strays, findings := input.ReadAll(cmd.InOrStdin())
			// A generator that failed earlier in a pipe must not pass.
			if len(objects)+len(findings) == 0 {
				return errors.New("the input holds no object")
			}
			findings = append(findings, strays.Warnings()...)
			return validator.checkAll(cmd.Context(), objects, findings).print(cmd.OutOrStdout(), output == "json", strict)
		},
	}
	input.AddFlags(cmd.Flags())
	cmd.Flags().StringVarP(&output, "output", "o", "text", "Output format: text or json.")
	cmd.Flags().BoolVar(&strict, "strict", false, "Fail on a warning too.")
	terminal.CompleteFlag(cmd, "output", "text", "json")
	return cmd
}

func (v *Validator) checkAll(ctx context.Context, objects []manifest.Object, unreadable []manifest.Finding) result {
	r := result{TypeMeta: metav1.TypeMeta{APIVersion: terminal.APIVersion, Kind: "Validation"}}
	r.Findings = append([]manifest.Finding{}, unreadable...)
	for _, object := range objects {
		// It was decoded from JSON, so it encodes.
		switch text, _ := json.Marshal(object.Object); {
		case len(text) > maxObjectSize:
			r.Findings = append(r.Findings, object.Fault("",
				fmt.Sprintf("it takes %d KiB, and etcd stores no object over %d KiB",
					len(text)>>10, maxObjectSize>>10)))
		case !v.Judges(object):
		case object.Encrypted():
			r.Findings = append(r.Findings, object.Warning("it is encrypted, so it is not checked"))
		default:
			r.Checked++
			r.Findings = append(r.Findings, v.Check(ctx, object)...)
		}
	}
	r.Findings = append(r.Findings, manifest.Conflicts(objects)...)
	r.Errors = manifest.Errors(r.Findings)
	r.Warnings = len(r.Findings) - r.Errors
	return r
}

// print writes the result. If the input fails validation, it returns the summary as an error.
func (r result) print(out io.Writer, asJSON, strict bool) (err error) {
	summary := fmt.Sprintf("%s checked: %s, %s",
		terminal.Count(r.Checked, "RKE2 object"), terminal.Count(r.Errors, "error"), terminal.Count(r.Warnings, "warning"))
	if asJSON {
		err = terminal.WriteJSON(out, r)
	} else {
		manifest.Report(out, r.Findings)
	}
	switch {
	case r.Errors > 0 || strict && r.Warnings > 0:
		return errors.New(summary)
	case !asJSON:
		_, err = fmt.Fprintln(out, summary)
	}
	return err
}
