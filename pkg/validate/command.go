package validate

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/drover-capi/drover/pkg/manifest"
)

// Command returns `drover validate`.
func Command(kinds ...Kind) *cobra.Command {
	var paths []string
	cmd := &cobra.Command{
		Use:   "validate -f FILE",
		Short: "Check RKE2 objects against the schema and the admission rules",
		Long: `Check RKE2 objects against the schema and the admission rules, without a cluster.

Other kinds are passed over, and the objects that a spec names need not be there.
The exit status is 1 if there is an error; warnings leave it 0.`,
		Example: "  drover validate -f cluster.yaml\n  clusterctl generate cluster prod | drover validate -f -",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			validator, err := New(kinds...)
			if err != nil {
				return err
			}
			objects, findings := manifest.Read(paths, cmd.InOrStdin())
			judged := 0
			for _, object := range objects {
				if validator.Judges(object) {
					judged++
					findings = append(findings, validator.Check(cmd.Context(), object)...)
				}
			}
			faults := manifest.Report(cmd.OutOrStdout(), findings)
			summary := fmt.Sprintf("%s checked: %s, %s", count(judged, "RKE2 object"), count(faults, "error"), count(len(findings)-faults, "warning"))
			if faults > 0 {
				return errors.New(summary)
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), summary)
			return err
		},
	}
	manifest.AddFlag(cmd.Flags(), &paths)
	return cmd
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
