package main

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"

	"github.com/spf13/cobra"

	"github.com/drover-capi/drover/test/lab/control"
)

// systemctl is how a real program on a lab machine reaches that machine's systemd.
func systemctl() *cobra.Command {
	return &cobra.Command{
		Use: "systemctl", Hidden: true, DisableFlagParsing: true,
		RunE: func(_ *cobra.Command, args []string) error {
			response, err := http.Post(os.Getenv(control.SystemctlAddress)+"/systemctl?"+url.Values{"arg": args}.Encode(), "", nil)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			text, err := io.ReadAll(response.Body)
			if response.StatusCode != http.StatusOK {
				return errors.New(string(text))
			}
			return err
		},
	}
}
