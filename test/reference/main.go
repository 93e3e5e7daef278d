// Reference writes the two generated pages of the manual: the API from the CRDs, and the commands from their help.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
)

const generatedNote = "<!-- Written by `make generate`. Edit the Go source instead. -->\n\n"

func main() {
	binary := flag.String("drover", "", "the drover binary")
	docs := flag.String("docs", "", "the folder to write to")
	flag.Parse()

	api, apiErr := apiPage()
	commands, commandsErr := commandsPage(context.Background(), *binary)
	err := errors.Join(apiErr, commandsErr)
	if err == nil {
		err = errors.Join(
			os.WriteFile(filepath.Join(*docs, "api.md"), []byte(generatedNote+api), 0o644),
			os.WriteFile(filepath.Join(*docs, "commands.md"), []byte(generatedNote+commands), 0o644),
		)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
