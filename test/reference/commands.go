package main

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
)

func commandsPage(ctx context.Context, binary string) (string, error) {
	var page strings.Builder
	page.WriteString("# Commands and flags\n")
	err := writeHelp(ctx, &page, binary, nil)
	return page.String(), err
}

// writeHelp adds the help of a command, and of each command below it.
func writeHelp(ctx context.Context, page *strings.Builder, binary string, words []string) error {
	name := strings.Join(append([]string{"drover"}, words...), " ")
	help, err := exec.CommandContext(ctx, binary, slices.Concat(words, []string{"--help"})...).Output()
	if err != nil {
		return fmt.Errorf("running %s --help: %w", name, err)
	}
	fmt.Fprintf(page, "\n## %s\n\n```text\n%s```\n", name, help)

	_, rest, _ := strings.Cut(string(help), "\nAvailable Commands:\n")
	listed, _, _ := strings.Cut(rest, "\n\n")
	for line := range strings.Lines(listed) {
		word := strings.Fields(line)[0]
		if word == "help" || word == "completion" {
			continue
		}
		if err := writeHelp(ctx, page, binary, slices.Concat(words, []string{word})); err != nil {
			return err
		}
	}
	return nil
}
