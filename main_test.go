package main

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestOperationsCommandLine(t *testing.T) {
	for line, want := range map[string]string{
		"drover --version":                  `^drover \S+ \(.*go1`,
		"drover status --help":              `(?s)Flags:.*--watch.*as for kubectl:\n +--as `,
		"kubectl-drover status --help":      `Usage:\n  kubectl drover status`,
		"kubectl_complete-drover diff -o m": `^text\njson\nmarkdown\n`,
		"drover __complete render --role ":  `^founder\njoiner\nworker\n`,
		"drover snapshot save":              `name the cluster, as in: drover snapshot save CLUSTER`,
		"drover restore prod":               `name the snapshot with --snapshot; drover snapshot list prod shows them`,
		"drover completion bogus":           `^Error: unknown command "bogus"`,
		"drover status a b":                 `name one cluster, not 2`,
		"drover render --role worker":       `name the manifests`,
	} {
		var out strings.Builder
		words := strings.Split(line, " ")
		root := calledAs("/usr/bin/"+words[0], words[1:])
		root.SetOut(&out)
		root.SetErr(&out)
		_ = root.Execute()
		NewWithT(t).Expect(out.String()).To(MatchRegexp(want), line)
	}
}

func TestOperationsNoCommandOnlyCountsItsArguments(t *testing.T) {
	for commands := newCommand().Commands(); len(commands) > 0; commands = append(commands[1:], commands[0].Commands()...) {
		for _, args := range [][]string{nil, {"a", "b"}} {
			err := commands[0].ValidateArgs(args)
			NewWithT(t).Expect(fmt.Sprint(err)).NotTo(ContainSubstring("arg(s)"), commands[0].CommandPath())
		}
	}
}
