package cli_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/drover-capi/drover/controlplane/internal/cli"
)

// To turn a bug report into a test, put its saved file into testdata/saved and run with -update.
func TestSavedFilesReplay(t *testing.T) {
	paths, err := filepath.Glob("testdata/saved/*.json")
	NewWithT(t).Expect(paths, err).NotTo(BeEmpty())
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".json")
		t.Run(name, func(t *testing.T) {
			got := run(t, cli.Status(), "", "--from", path)
			NewWithT(t).Expect(got.status).To(BeZero(), got.err)
			expectGolden(t, "saved/"+name+".txt", got.out)
		})
	}
}

const troubled = "testdata/saved/troubled.json"

func TestStatusFormats(t *testing.T) {
	expectGolden(t, "status.json", run(t, cli.Status(), "", "--from", troubled, "-o", "json").out)
	expectGolden(t, "lines.txt", run(t, cli.Status(), "", "--from", troubled, "-A").out)
}

func TestTextFromTheClusterStaysText(t *testing.T) {
	g := NewWithT(t)
	hostile := strings.ReplaceAll(read(t, troubled), "prod-b", `b\u001b[2J\n\u009b\u202e`)
	g.Expect(run(t, cli.Status(), hostile, "--from", "-").out).To(And(ContainSubstring(`b\x1b[2J\n\u009b\u202e`), Not(MatchRegexp("[\x1b\u009b\u202e]"))))

	text := run(t, cli.Status(), hostile, "--from", "-", "-o", "json").out
	g.Expect(text).NotTo(MatchRegexp("[\x1b\u009b\u202e]"))
	var status struct {
		ControlPlanes []struct{ Servers []struct{ Machine string } }
	}
	g.Expect(json.Unmarshal([]byte(text), &status)).To(Succeed())
	g.Expect(status.ControlPlanes[0].Servers[1].Machine).To(Equal("b\x1b[2J\n\u009b\u202e"))
}

func TestASavedFileSurvivesWindows(t *testing.T) {
	g := NewWithT(t)
	text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(read(t, troubled), "\n", "\r\n"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(run(t, cli.Status(), text, "--from", "-").out).To(Equal(read(t, "testdata/saved/troubled.txt")))
}

func TestWhatCannotBeReplayed(t *testing.T) {
	saved := read(t, troubled)
	for want, text := range map[string]string{
		"not the JSON that --save writes": saved[:100],
		`but --save writes`:               read(t, "testdata/status.json"),
		`unknown field "controlPlanes[0]`: strings.Replace(saved, `"initialized"`, `"fromTheFuture"`, 1),
		"needs a name and a time":         strings.Replace(saved, `"name": "prod-servers"`, `"name": ""`, 1),
	} {
		got := run(t, cli.Status(), text, "--from", "-")
		NewWithT(t).Expect(got.err).To(ContainSubstring(want))
		NewWithT(t).Expect(got.status).To(Equal(1))
	}
}

func TestStatusWithoutAKubeconfigSaysSo(t *testing.T) {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "mistyped"))
	got := run(t, cli.Status(), "", "prod")
	NewWithT(t).Expect(got.err).To(ContainSubstring("no kubeconfig names a management cluster"))
}
