package main

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	"mvdan.cc/sh/v3/syntax"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/yaml"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/manager"
	"github.com/drover-capi/drover/pkg/manifest"
)

var (
	codeBlock    = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	inlineCall   = regexp.MustCompile("`((?:(?:bin/)?drover|make) [^`]+)`")
	relativeLink = regexp.MustCompile(`\]\(([^):#]+)(?:#([^)]*))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor  = regexp.MustCompile(`[^\w -]`)
	placeholders = strings.NewReplacer("\n", " ", "<", "", ">", "", `\|`, "|")
	hasKind      = regexp.MustCompile(`(?m)^kind: `)
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(text)
}

func TestManual(t *testing.T) {
	top, _ := filepath.Glob("README.md")
	pages, err := filepath.Glob("docs/*.md")
	NewWithT(t).Expect(pages, err).NotTo(BeEmpty())
	for _, page := range append(top, pages...) {
		t.Run(page, func(t *testing.T) {
			for _, fault := range pageFaults(t, filepath.Dir(page), readFile(t, page)) {
				t.Error(fault)
			}
		})
	}
}

func TestManualCheckFindsFaults(t *testing.T) {
	const template = "apiVersion: bootstrap.cluster.x-k8s.io/v1beta2\nkind: RKE2ConfigTemplate\nmetadata: {name: a}\nspec: {template: {spec: {typo: 1}}}\n"
	for _, page := range []string{
		"`drover stats`", "`drover manager worker`", "`drover status --typo`", "`make typo`", "[a](typo.md)", "[a](safety.md#typo)",
		"```sh\ncat a | bin/drover status a b\n```", "```console\n$ drover render --role founder\n```", "```sh\nfor\n```",
		"```yaml\n" + template + "```", "```sh\nkubectl apply -f - <<EOF\n" + template + "EOF\n```",
		"```yaml\nspec: {replica: 3}\n```", "```yaml\napiVersion: v1\nkind: Secret\ntypo: 1\n```",
	} {
		NewWithT(t).Expect(pageFaults(t, "docs", page)).NotTo(BeEmpty(), page)
	}
}

func pageFaults(t *testing.T, folder, page string) (faults []string) {
	t.Helper()
	for _, block := range codeBlock.FindAllStringSubmatch(page, -1) {
		switch language, code := block[1], block[2]; language {
		case "yaml":
			faults = append(faults, manifestFaults(code)...)
		case "sh", "bash", "shell":
			faults = append(faults, scriptFaults(t, code, true)...)
		case "console":
			for line := range strings.Lines(code) {
				if command, typed := strings.CutPrefix(line, "$ "); typed {
					faults = append(faults, scriptFaults(t, command, true)...)
				}
			}
		}
	}
	prose := codeBlock.ReplaceAllString(page, "")
	for _, call := range inlineCall.FindAllStringSubmatch(prose, -1) {
		faults = append(faults, scriptFaults(t, placeholders.Replace(call[1]), false)...)
	}
	for _, link := range relativeLink.FindAllStringSubmatch(prose, -1) {
		if _, err := os.Stat(filepath.Join(folder, link[1])); err != nil {
			faults = append(faults, "a link leads nowhere: "+link[1])
		} else if link[2] != "" && !slices.Contains(anchors(readFile(t, filepath.Join(folder, link[1]))), link[2]) {
			faults = append(faults, link[1]+" has no heading for #"+link[2])
		}
	}
	return faults
}

func anchors(page string) (found []string) {
	for _, title := range heading.FindAllStringSubmatch(page, -1) {
		found = append(found, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
	}
	return found
}

// scriptFaults demands arguments and required flags only of a whole command line, not of a mention in a sentence.
func scriptFaults(t *testing.T, script string, whole bool) (faults []string) {
	t.Helper()
	parsed, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return []string{script + ": " + err.Error()}
	}
	source := func(word *syntax.Word) string { return script[word.Pos().Offset():word.End().Offset()] }
	syntax.Walk(parsed, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Redirect:
			if node.Hdoc != nil && hasKind.MatchString(source(node.Hdoc)) {
				faults = append(faults, manifestFaults(strings.TrimSuffix(source(node.Hdoc), strings.Trim(source(node.Word), `'"`)))...)
			}
		case *syntax.CallExpr:
			var words []string
			for _, word := range node.Args {
				words = append(words, strings.Trim(source(word), `'"`))
			}
			if fault := callFault(t, words, whole); fault != "" {
				faults = append(faults, strings.Join(words, " ")+": "+fault)
			}
		}
		return true
	})
	return faults
}

func callFault(t *testing.T, words []string, whole bool) string {
	t.Helper()
	if len(words) == 0 {
		return ""
	}
	switch filepath.Base(words[0]) {
	case "make":
		for _, word := range words[1:] {
			if !strings.ContainsAny(word, "=") && word[0] != '-' && !strings.Contains(readFile(t, "Makefile"), "\n"+word+":") {
				return "the Makefile has no target " + word
			}
		}
	case "drover":
		if err := droverFault(words[1:], whole); err != nil {
			return err.Error()
		}
	}
	return ""
}

func droverFault(args []string, whole bool) error {
	root := newCommand()
	cmd, rest, err := root.Find(args)
	if err != nil {
		return err
	}
	cmd.InitDefaultHelpFlag()
	if err := cmd.ParseFlags(rest); err != nil && (whole || !strings.Contains(err.Error(), "needs an argument")) {
		return err
	}
	rest = cmd.Flags().Args()
	switch {
	case cmd.HasSubCommands():
		return cobra.NoArgs(cmd, rest)
	case !whole || cmd.Flags().Changed("help"):
		return nil
	}
	return errors.Join(cmd.ValidateArgs(rest), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
}

// manifestFaults puts Drover's kinds through `drover validate`, and looks for unknown fields in the other kinds that we know.
func manifestFaults(text string) (faults []string) {
	if !hasKind.MatchString(text) {
		return fragmentFaults(text)
	}
	var out strings.Builder
	validate := newCommand()
	validate.SetArgs([]string{"validate", "-f", "-"})
	validate.SetIn(strings.NewReader(text))
	validate.SetOut(&out)
	validate.SetErr(&out)
	if validate.Execute() != nil {
		return []string{out.String()}
	}
	objects, _ := (&manifest.Input{Paths: []string{"-"}}).Read(strings.NewReader(text))
	for _, object := range objects {
		if typed, err := manager.Scheme().New(object.GroupVersionKind()); err == nil {
			if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, typed, true); err != nil {
				faults = append(faults, object.GetKind()+": "+err.Error())
			}
		}
	}
	return faults
}

// fragmentFaults takes a piece that starts at spec for part of a kind that the manual is about.
func fragmentFaults(text string) []string {
	var fields map[string]any
	if err := yaml.UnmarshalStrict([]byte(text), &fields); err != nil {
		return []string{text + err.Error()}
	}
	fits := func(kind any) bool {
		return runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(fields, kind, true) == nil
	}
	kinds := []any{
		&controlplanev1.RKE2ControlPlane{}, &controlplanev1.RKE2ControlPlaneTemplate{}, &bootstrapv1.RKE2ConfigTemplate{},
		&clusterv1.Cluster{}, &clusterv1.MachineHealthCheck{},
	}
	if fields["spec"] == nil || slices.ContainsFunc(kinds, fits) {
		return nil
	}
	return []string{text + "is not part of any kind"}
}

func TestTroubleshootingHasAnEntryForEachWaitReason(t *testing.T) {
	g := NewWithT(t)
	file, err := parser.ParseFile(token.NewFileSet(), "controlplane/api/v1beta2/conditions.go", nil, 0)
	g.Expect(err).NotTo(HaveOccurred())
	var reasons, entries []string
	for node := range ast.Preorder(file) {
		if constant, ok := node.(*ast.ValueSpec); ok && constant.Type != nil && types.ExprString(constant.Type) == "WaitReason" {
			reasons = append(reasons, strings.Trim(types.ExprString(constant.Values[0]), `"`))
		}
	}
	for _, entry := range regexp.MustCompile(`(?m)^### (\w+)\n\n[^#]`).FindAllStringSubmatch(readFile(t, "docs/troubleshooting.md"), -1) {
		entries = append(entries, entry[1])
	}
	g.Expect(entries).To(And(Not(BeEmpty()), ConsistOf(reasons)))
}
