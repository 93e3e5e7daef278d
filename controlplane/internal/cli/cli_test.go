package cli_test

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"
)

var update = flag.Bool("update", false, "Rewrite the expected output in testdata.")

type result struct {
	out, err string
	status   int
}

func run(t testing.TB, cmd *cobra.Command, stdin string, args ...string) result {
	t.Helper()
	var out, errOut strings.Builder
	cmd.SetArgs(args)
	cmd.SetIn(strings.NewReader(stdin))
	cmd.SetOut(&out)
	cmd.SetErr(&errOut)
	cmd.SilenceUsage = true
	var status int
	var chosen interface{ ExitCode() int }
	if err := cmd.ExecuteContext(t.Context()); errors.As(err, &chosen) {
		status = chosen.ExitCode()
	} else if err != nil {
		status = 1
	}
	return result{out.String(), errOut.String(), status}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(text)
}

func expectGolden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		NewWithT(t).Expect(os.WriteFile(path, []byte(got), 0o600)).To(Succeed())
	}
	NewWithT(t).Expect(got).To(Equal(read(t, path)))
}
