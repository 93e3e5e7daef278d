package backup

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/minio/minio-go/v7"
	_ "golang.org/x/crypto/x509roots/fallback" // The image has no certificate store.
	"k8s.io/client-go/util/cert"
)

// Whoever can edit a control plane chooses the endpoint, and can read the conditions. So the manager refuses to connect
// to its host's metadata service, and never quotes what an endpoint has sent.

var (
	errLinkLocal = errors.New("the manager does not connect to link-local or metadata addresses")
	// awsMetadata is the IPv6 address of that service on AWS, which is not link-local.
	awsMetadata = netip.MustParseAddr("fd00:ec2::254")
)

// checkAddress refuses link-local and metadata addresses, with or without a port. A host name passes here, and its
// addresses are checked when it is dialled.
func checkAddress(endpoint string) error {
	if host, _, err := net.SplitHostPort(endpoint); err == nil {
		endpoint = host
	}
	address, err := netip.ParseAddr(strings.Trim(endpoint, "[]"))
	if address = address.Unmap().WithZone(""); err == nil && (address.IsLinkLocalUnicast() || address == awsMetadata) {
		return errLinkLocal
	}
	return nil
}

// newTransport returns a transport that calls check for each address, after the name is resolved and before it is
// dialled.
func newTransport(verify bool, ca []byte, check func(address string) error) (*http.Transport, error) {
	transport, err := minio.DefaultTransport(false)
	if err != nil {
		return nil, err
	}
	transport.DialContext = (&net.Dialer{
		Timeout: 30 * time.Second,
		Control: func(_, address string, _ syscall.RawConn) error { return check(address) },
	}).DialContext
	transport.TLSClientConfig = &tls.Config{
		MinVersion:         tls.VersionTLS12,
		InsecureSkipVerify: !verify, //nolint:gosec // The servers do the same, and a condition says so.
	}
	if ca != nil {
		if transport.TLSClientConfig.RootCAs, err = cert.NewPoolFromBytes(ca); err != nil {
			return nil, fmt.Errorf("%s.endpointCAsecret: %w", s3Field, err)
		}
	}
	return transport, nil
}

// knownCodes are the S3 error codes that help a user. Any other is the endpoint's own text.
var knownCodes = strings.Fields(`AccessDenied AuthorizationHeaderMalformed EntityTooLarge ExpiredToken InternalError
	InvalidAccessKeyId InvalidBucketName InvalidToken NoSuchBucket NoSuchKey NotImplemented PermanentRedirect
	QuotaExceeded RequestTimeTooSkewed ServiceUnavailable SignatureDoesNotMatch SlowDown`)

// storeError replaces an error of the S3 client with one that quotes no text from the endpoint.
func storeError(err error) error {
	if response, ok := errors.AsType[minio.ErrorResponse](err); ok {
		status := fmt.Sprintf("the store answers %d %s", response.StatusCode, http.StatusText(response.StatusCode))
		if slices.Contains(knownCodes, response.Code) {
			status += ": " + response.Code
		}
		return errors.New(status)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("the store's certificate cannot be verified: it must name the endpoint, be in date, and come " +
			"from a public CA or the one in endpointCAsecret")
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network
	}
	for _, plain := range []error{nil, context.Canceled, context.DeadlineExceeded, http.ErrSchemeMismatch} {
		if errors.Is(err, plain) {
			return plain
		}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the store has closed the connection")
	}
	return errors.New("the endpoint does not answer as an S3 store does")
}

// source remembers an error of the reader that is uploaded, so that it is not mistaken for the store's.
type source struct {
	io.Reader

	failure error
}

func (s *source) Read(into []byte) (int, error) {
	n, err := s.Reader.Read(into)
	if err != nil && err != io.EOF { // A wrapped one is a failure.
		s.failure = err
	}
	return n, err
}
