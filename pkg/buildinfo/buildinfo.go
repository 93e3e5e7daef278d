// Package buildinfo says which build of Drover is running.
package buildinfo

import (
	"cmp"
	"encoding/json"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/drover-capi/drover/pkg/terminal"
)

// release is set by the linker in release builds. Other builds report the module version that Go stamps.
var release string

// Info identifies a build.
type Info struct {
	Version  string `json:"version"`
	Commit   string `json:"commit,omitempty"`
	Modified bool   `json:"modified,omitempty"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// Read describes the running binary.
func Read() Info {
	build, ok := debug.ReadBuildInfo()
	if !ok {
		build = &debug.BuildInfo{}
	}
	info := Info{
		Version:  cmp.Or(release, build.Main.Version, "(devel)"),
		Go:       runtime.Version(),
		Platform: runtime.GOOS + "/" + runtime.GOARCH,
	}
	for _, setting := range build.Settings {
		switch setting.Key {
		case "vcs.revision":
			info.Commit = setting.Value
		case "vcs.modified":
			info.Modified = setting.Value == "true"
		}
	}
	return info
}

func (i Info) String() string {
	source := ""
	if i.Commit != "" {
		source = fmt.Sprintf("commit %.12s, ", i.Commit)
	}
	if i.Modified {
		source += "modified, "
	}
	return fmt.Sprintf("drover %s (%s%s, %s)", i.Version, source, i.Go, i.Platform)
}

// Command returns `drover version`.
func Command() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the version, commit and platform of this build",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch output {
			case "text":
				_, err := fmt.Fprintln(cmd.OutOrStdout(), Read())
				return err
			case "json":
				return json.NewEncoder(cmd.OutOrStdout()).Encode(Read())
			}
			return fmt.Errorf("--output is %q: it must be text or json", output)
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "text", "Format: text or json.")
	terminal.CompleteFlag(cmd, "output", "text", "json")
	return cmd
}
