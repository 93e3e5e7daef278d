package workload

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"

	"k8s.io/client-go/util/cert"

	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/pkg/pki"
	"github.com/drover-capi/drover/pkg/rke2"
)

const (
	supervisorPort = 9345
	// bootstrapURL is what a joining server asks for first. Every server's certificate has the name localhost.
	bootstrapURL     = "https://localhost/v1-rke2/server-bootstrap"
	maxBootstrapData = 1 << 20
)

// bootstrapNames holds RKE2's name for each CA in its bootstrap data.
var bootstrapNames = map[pki.Purpose]string{
	pki.ServerCA: "ServerCA", pki.ClientCA: "ClientCA", pki.EtcdServerCA: "ETCDServerCA", pki.EtcdPeerCA: "ETCDPeerCA",
}

// Joiner is the token, hosts and CAs that a new server would be given.
type Joiner struct {
	Token string
	// Hosts are the names under which it would reach the running servers.
	Hosts []string
	// CAs holds PEM certificates, and must have the server CA.
	CAs map[pki.Purpose][]byte
}

// TryJoin makes a joining server's first request to RKE2 on a Node, and returns what the joiner has wrong. It changes
// nothing, and sends the token only to a server that the joiner's CA verifies. An error means that the answer is
// unknown.
func (c *Cluster) TryJoin(ctx context.Context, node string, joiner Joiner) (state.Mismatches, error) {
	var wrong state.Mismatches
	roots, err := cert.NewPoolFromBytes(joiner.CAs[pki.ServerCA])
	if err != nil {
		return wrong, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.Timeouts.Dial)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, bootstrapURL, http.NoBody)
	if err != nil {
		return wrong, err
	}
	request.SetBasicAuth("server", rke2.TokenPassword(joiner.Token))
	response, err := (&http.Transport{
		TLSClientConfig:   &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		DisableKeepAlives: true,
		// The static pods are on the host's network, and so share its ports with RKE2.
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			return c.dial(ctx, state.APIServer, node, supervisorPort)
		},
	}).RoundTrip(request)
	if errors.As(err, &x509.UnknownAuthorityError{}) {
		return state.Mismatches{CAs: []string{string(pki.ServerCA)}}, nil
	} else if err != nil {
		return wrong, err
	}
	defer response.Body.Close()

	for _, host := range joiner.Hosts {
		if response.TLS.PeerCertificates[0].VerifyHostname(strings.Trim(host, "[]")) != nil {
			wrong.Hosts = append(wrong.Hosts, host)
		}
	}
	switch response.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		wrong.Token = true
	case http.StatusOK:
		wrong.CAs, err = unknownCAs(io.LimitReader(response.Body, maxBootstrapData), joiner.CAs)
	default:
		err = fmt.Errorf("RKE2 on %s answers %s", node, response.Status)
	}
	return wrong, err
}

// unknownCAs lists the CAs whose key is in none of the certificates that the bootstrap data has for their purpose. A
// renewal keeps the key, and a rotation keeps the old certificate beside the new.
func unknownCAs(bootstrapData io.Reader, cas map[pki.Purpose][]byte) ([]string, error) {
	var files map[string]struct{ Content []byte }
	if json.NewDecoder(bootstrapData).Decode(&files) != nil {
		// The decoder's error could quote a private key.
		return nil, errors.New("RKE2's bootstrap data cannot be read")
	}
	var unknown []string
	for _, purpose := range pki.Purposes(true) {
		ours, ourErr := cert.ParseCertsPEM(cas[purpose])
		theirs, theirErr := cert.ParseCertsPEM(files[bootstrapNames[purpose]].Content)
		if ourErr == nil && theirErr == nil && !slices.ContainsFunc(theirs, func(c *x509.Certificate) bool {
			return bytes.Equal(c.RawSubjectPublicKeyInfo, ours[0].RawSubjectPublicKeyInfo)
		}) {
			unknown = append(unknown, string(purpose))
		}
	}
	return unknown, nil
}
