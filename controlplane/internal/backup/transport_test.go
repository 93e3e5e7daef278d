package backup

import (
	"bytes"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/nodespec"
	"github.com/drover-capi/drover/pkg/pki"
	"github.com/drover-capi/drover/pkg/render"
)

func storeAt(endpoint string) *controlplanev1.RKE2ControlPlane {
	cp := &controlplanev1.RKE2ControlPlane{}
	cp.Namespace = "shop"
	cp.Spec.ServerConfig.Etcd.BackupConfig.S3 = &controlplanev1.EtcdS3{
		Endpoint: endpoint, Bucket: "snapshots", S3CredentialSecret: &corev1.ObjectReference{Name: "s3"},
	}
	return cp
}

func openWith(t *testing.T, cp *controlplanev1.RKE2ControlPlane, ca []byte) *Bucket {
	t.Helper()
	if ca != nil {
		cp.Spec.ServerConfig.Etcd.BackupConfig.S3.EndpointCASecret = &corev1.ObjectReference{Name: "s3"}
	}
	b, err := Open(t.Context(), cp, "prod", false, func(context.Context, render.Ref) (map[string][]byte, bool, error) {
		return map[string][]byte{"aws_access_key_id": []byte("id"), "aws_secret_access_key": []byte("key"), "ca.pem": ca}, true, nil
	})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(b.Close)
	return b
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	t.Helper()
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server
}

func TestTheStoresCertificateIsVerified(t *testing.T) {
	g := NewWithT(t)
	var requests atomic.Int32
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, "<ListBucketResult/>")
	})
	endpoint := server.Listener.Addr().String()
	other, err := pki.NewCA(pki.ServerCA, time.Now())
	g.Expect(err).NotTo(HaveOccurred())
	founded := storeAt(endpoint)
	founded.Annotations = map[string]string{controlplanev1.VerifyS3Annotation: "true"}
	for _, b := range []*Bucket{openWith(t, storeAt(endpoint), other.Cert), openWith(t, founded, nil)} {
		g.Expect(b.Save(t.Context(), "a", strings.NewReader("data"), "token", "")).To(MatchError(ContainSubstring("cannot be verified")))
	}
	g.Expect(requests.Load()).To(BeZero())

	right := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	g.Expect(openWith(t, storeAt(endpoint), right).List(t.Context())).To(BeEmpty())
	stored := storeAt(endpoint)
	g.Expect(openWith(t, stored, nil).List(t.Context())).To(BeEmpty())
	g.Expect(nodespec.Harms(&stored.Spec.RKE2ConfigSpec, &stored.Spec.ServerConfig)).To(ConsistOf(ContainSubstring("without verifying")))
}

func TestNoErrorRepeatsTheEndpoint(t *testing.T) {
	for name, answer := range map[string]string{
		"a page":      "HTTP/1.1 403 hush\r\n\r\nhush",
		"an S3 error": "HTTP/1.1 400 Bad\r\nX-Minio-Error-Desc: hush\r\n\r\n<Error><Code>hush</Code><Message>hush</Message></Error>",
		"other XML":   "HTTP/1.1 200 OK\r\nLast-Modified: hush\r\n\r\n<a></hush>",
		"no HTTP":     "hush\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
				if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
					fmt.Fprint(conn, answer)
					conn.Close()
				}
			})
			b := openWith(t, storeAt(server.Listener.Addr().String()), nil)
			_, listing := b.List(t.Context())
			_, reading := b.Copy(t.Context(), "a", Target{Token: "token"})
			saving := b.Save(t.Context(), "a", bytes.NewReader(nil), "token", "")
			NewWithT(t).Expect([]error{listing, reading, saving}).To(HaveEach(MatchError(Not(ContainSubstring("hush")))))
		})
	}
}

func TestErrorsStillNameTheirCause(t *testing.T) {
	g := NewWithT(t)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			fmt.Fprint(w, "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>")
			return
		}
		http.Error(w, "<Error><Code>SignatureDoesNotMatch</Code></Error>", http.StatusForbidden)
	})
	b := openWith(t, storeAt(server.Listener.Addr().String()), nil)
	g.Expect(b.List(t.Context())).Error().To(MatchError(HaveSuffix("403 Forbidden: SignatureDoesNotMatch")))
	errEtcd := errors.New("etcd has stopped")
	g.Expect(b.Save(t.Context(), "a", iotest.ErrReader(errEtcd), "token", "")).To(MatchError(errEtcd))
}

// Check makes no connection, so none of these addresses is dialled even if the guard is broken.
func TestLinkLocalEndpointsAreRefused(t *testing.T) {
	for endpoint, refused := range map[string]bool{
		"169.254.0.1": true, "169.254.0.1:80": true, "[::ffff:169.254.0.1]:80": true, "[fe80::1%eth0]:443": true,
		"[" + awsMetadata.String() + "]": true, "s3.test": false, "10.0.0.1:9000": false, "[fd00::1]:9000": false,
	} {
		NewWithT(t).Expect(errors.Is(Check(&storeAt(endpoint).Spec.SharedSpec), errLinkLocal)).To(Equal(refused), endpoint)
	}
}

// The test's own server stands for a refused address.
func TestANameIsJudgedByItsAddressBeforeTheDial(t *testing.T) {
	g := NewWithT(t)
	server := serve(t, func(http.ResponseWriter, *http.Request) {})
	transport, err := newTransport(false, nil, func(address string) error {
		g.Expect(address).NotTo(ContainSubstring("localhost"))
		return errLinkLocal
	})
	g.Expect(err).NotTo(HaveOccurred())
	_, err = transport.DialContext(t.Context(), "tcp4", strings.Replace(server.Listener.Addr().String(), "127.0.0.1", "localhost", 1))
	g.Expect(storeError(err)).To(MatchError(errLinkLocal))
}
