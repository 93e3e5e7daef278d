package rke2

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"time"

	"k8s.io/client-go/util/cert"

	"github.com/drover-capi/drover/test/lab/control"
)

// The supervisor's port, routes, users and headers.
const (
	supervisorPort = "9345"

	pingRoute       = "/ping"
	caRoute         = "/cacerts"
	configRoute     = "/v1-rke2/config"
	apiServersRoute = "/v1-rke2/apiservers"
	kubeletRoute    = "/v1-rke2/serving-kubelet.crt"
	bootstrapRoute  = "/v1-rke2/server-bootstrap"
	membersRoute    = "/db/info"

	nodeUser   = "node"
	serverUser = "server"

	nameHeader     = "Rke2-Node-Name"
	passwordHeader = "Rke2-Node-Password"
	addressHeader  = "Rke2-Node-Ip"
)

// kubeletCredentials are what a node is given for its kubelet.
type kubeletCredentials struct {
	Client  control.Credentials `json:"client"`
	Serving control.Credentials `json:"serving"`
	// Proxy is for kube-proxy, and the pods' network.
	Proxy control.Credentials `json:"proxy"`
}

// secureTokenPrefix marks RKE2's secure token format.
const secureTokenPrefix = "K10"

// bootstrapToken matches Kubernetes' format, an ID and a secret.
var bootstrapToken = regexp.MustCompile(`^[a-z0-9]{6}\.[a-z0-9]{16}$`)

// token is a bare password or bootstrap token, or <secureTokenPrefix><digest of the CA>:: and then <user>:<password>
// or a bootstrap token. The user is dropped: RKE2 logs in by its role.
type token struct{ caDigest, password, bearer string }

func parseToken(text string) token {
	rest, long := strings.CutPrefix(text, secureTokenPrefix)
	digest, credentials, found := strings.Cut(rest, "::")
	if !long || !found {
		digest, credentials = "", text
		if !bootstrapToken.MatchString(text) {
			return token{password: text}
		}
	}
	if bootstrapToken.MatchString(credentials) {
		return token{caDigest: digest, bearer: credentials}
	}
	_, password, _ := strings.Cut(credentials, ":")
	return token{caDigest: digest, password: password}
}

// digestOf is that of the file's bytes, or of the root if the file is a chain.
func digestOf(ca []byte) string {
	if chain, err := cert.ParseCertsPEM(ca); err == nil && len(chain) > 1 {
		for _, c := range chain[1:] {
			if c.CheckSignatureFrom(c) == nil {
				ca = c.Raw
			}
		}
	}
	return fmt.Sprintf("%x", sha256.Sum256(ca))
}

// remote is another server's supervisor.
type remote struct {
	url   string
	user  string
	token token
	http  *http.Client
}

// dialSupervisor learns the CA from the server itself, as RKE2 does, and trusts only that CA from then on.
func dialSupervisor(ctx context.Context, network netip.Prefix, server, user, tokenText string, identity ...tls.Certificate) (*remote, error) {
	if parsed, err := url.Parse(server); err != nil || parsed.Scheme != "https" {
		return nil, fmt.Errorf("only https:// URLs are supported, invalid server: %q", server)
	}
	if tokenText == "" {
		return nil, errors.New("token must not be empty")
	}
	t := parseToken(tokenText)
	r := &remote{url: strings.TrimSuffix(server, "/"), user: user, token: t}
	r.http = confinedClient(network, &tls.Config{InsecureSkipVerify: true}) // The CA is not known yet.
	var ca []byte
	if err := r.get(ctx, caRoute, nil, &ca); err != nil {
		return nil, fmt.Errorf("failed to get CA certs: %w", err)
	}
	if t.caDigest != "" && t.caDigest != digestOf(ca) {
		return nil, errors.New("token CA hash does not match the cluster CA certificate hash")
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	r.http = confinedClient(network, &tls.Config{RootCAs: roots, Certificates: identity, MinVersion: tls.VersionTLS12})
	return r, nil
}

func confinedClient(network netip.Prefix, config *tls.Config) *http.Client {
	dial := func(ctx context.Context, _, hostPort string) (net.Conn, error) {
		if err := reachable(network, hostPort); err != nil {
			return nil, err
		}
		return new(net.Dialer).DialContext(ctx, "tcp", hostPort)
	}
	return &http.Client{Timeout: 20 * time.Second, Transport: &http.Transport{DialContext: dial, TLSClientConfig: config, IdleConnTimeout: 15 * time.Second}}
}

// reachable keeps a machine's traffic within its cluster's addresses, whatever its configuration names.
func reachable(network netip.Prefix, hostPort string) error {
	if target, err := netip.ParseAddrPort(hostPort); err != nil || !network.Contains(target.Addr()) {
		return fmt.Errorf("no route to %s: the machine reaches only %s", hostPort, network)
	}
	return nil
}

func (r *remote) get(ctx context.Context, route string, header http.Header, reply any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url+route, nil)
	if err != nil {
		return err
	}
	if header != nil {
		request.Header = header
	}
	switch {
	case route == caRoute:
	case r.token.bearer != "":
		request.Header.Set("Authorization", "Bearer "+r.token.bearer)
	default:
		request.SetBasicAuth(r.user, r.token.password)
	}
	response, err := r.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s: %s", route, response.Status, strings.TrimSpace(string(body)))
	}
	return json.Unmarshal(body, reply)
}

// at returns the supervisor at another address of the same cluster.
func (r *remote) at(address string) *remote {
	other := *r
	other.url = supervisorURL(address)
	return &other
}

func supervisorURL(address string) string {
	return "https://" + net.JoinHostPort(address, supervisorPort)
}
