// Command transitions holds the etcd membership transitions that lab runs recorded against the planner's world model.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/drover-capi/drover/controlplane/internal/explore" //nolint:depguard // This command is a test tool, and no part of the product.
)

func main() {
	total, err := check(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Printf("the model allows all %d recorded transitions\n", total)
}

func check(files []string) (int, error) {
	total := 0
	for _, file := range files {
		record, err := os.ReadFile(file)
		if err != nil {
			return 0, err
		}
		n, err := explore.CheckRecord(record)
		if err != nil {
			return 0, fmt.Errorf("%s: %w", file, err)
		}
		total += n
	}
	if total == 0 {
		return 0, errors.New("no transition to check; usage: transitions FILE.json [FILE.json ...]")
	}
	return total, nil
}
