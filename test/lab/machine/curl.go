package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/drover-capi/drover/test/lab/shell"
)

// curl knows RKE2's installer, for which it opens no connection, and this lab's own management API.
func (m *Machine) curl(ctx context.Context, c shell.Call) error {
	for _, arg := range c.Args {
		switch management := m.spec.Management; {
		case strings.TrimSuffix(arg, "/") == installerURL:
			if output := values(c, "-o", "--output"); len(output) > 0 {
				return os.WriteFile(c.Disk.Path(c.Abs(output[0])), []byte(installScript), 0o600)
			}
			_, err := fmt.Fprint(c.Stdout, installScript)
			return err
		case management != nil && strings.HasPrefix(arg, management.Host+"/"):
			return callManagement(ctx, c, management, arg)
		}
	}
	return errors.New("(6) could not resolve host: the lab's machines reach only " + installerURL + " and the management cluster")
}

// callManagement sends no credentials but those on the command line.
func callManagement(ctx context.Context, c shell.Call, management *rest.Config, url string) error {
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(management))
	if err != nil {
		return err
	}
	method, body := cmp.Or(strings.Join(values(c, "-X"), ""), http.MethodGet), strings.Join(values(c, "-d", "--data"), "&")
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	for _, header := range values(c, "-H", "--header") {
		name, value, _ := strings.Cut(header, ":")
		request.Header.Set(name, strings.TrimSpace(value))
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(c.Stdout, response.Body)
	return err
}

// values returns what follows each use of an option.
func values(c shell.Call, spellings ...string) []string {
	var found []string
	for i := 1; i < len(c.Args); i++ {
		if slices.Contains(spellings, c.Args[i-1]) {
			found = append(found, c.Args[i])
		}
	}
	return found
}
