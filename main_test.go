package main

import (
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
