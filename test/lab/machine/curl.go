package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	"github.com/drover-capi/drover/test/lab/shell"
)

// curl knows RKE2's installer, for which it opens no connection, this lab's own management API, and the API
// of the machine's own cluster.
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
			return call(ctx, c, rest.AnonymousClientConfig(management), arg)
		case m.inCluster(arg):
			file := func(option string) []byte { return []byte(c.Disk.Text(c.Abs(strings.Join(values(c, option), "")))) }
			identity := rest.TLSClientConfig{CAData: file("--cacert"), CertData: file("--cert"), KeyData: file("--cert")}
			return call(ctx, c, &rest.Config{TLSClientConfig: identity, Proxy: noProxy}, arg)
		}
	}
	return errors.New("(6) could not resolve host: the lab's machines reach only " + installerURL + ", their own cluster and the management cluster")
}

func (m *Machine) inCluster(arg string) bool {
	after, secure := strings.CutPrefix(arg, "https://")
	hostPort, _, _ := strings.Cut(after, "/")
	target, err := netip.ParseAddrPort(hostPort)
	return secure && err == nil && m.spec.Cluster.Network().Contains(target.Addr())
}

func noProxy(*http.Request) (*url.URL, error) { return nil, nil }

// call sends no credentials but those on the command line.
func call(ctx context.Context, c shell.Call, config *rest.Config, target string) error {
	transport, err := rest.TransportFor(config)
	if err != nil {
		return err
	}
	defer utilnet.CloseIdleConnectionsFor(transport)
	if limit, err := time.ParseDuration(strings.Join(values(c, "--max-time"), "") + "s"); err == nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	method, body := cmp.Or(strings.Join(values(c, "-X"), ""), http.MethodGet), strings.Join(values(c, "-d", "--data"), "&")
	var content io.Reader = strings.NewReader(body)
	if slices.Contains(values(c, "--data-binary"), "@-") {
		content = io.NopCloser(c.Stdin)
	}
	request, err := http.NewRequestWithContext(ctx, method, target, content)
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
