// Package s3 gives a cluster an object store: gofakes3 in the lab's own process or, if $WEED names its program, SeaweedFS.
package s3

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
	"github.com/minio/minio-go/v7"

	"github.com/drover-capi/drover/test/lab/certs"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/process"
)

const (
	port       = "9000"
	bucketName = "snapshots"
)

// Start serves one bucket over HTTPS until ctx ends.
func Start(ctx context.Context, address, dir string) (control.Bucket, error) {
	ca, err := certs.NewCA("s3")
	if err != nil {
		return control.Bucket{}, err
	}
	serving, err := ca.Identity(certs.Subject{Name: "s3", Hosts: []string{address}}, ca.Cert)
	if err != nil {
		return control.Bucket{}, err
	}
	bucket := control.Bucket{Endpoint: net.JoinHostPort(address, port), Name: bucketName, CA: ca.Cert, AccessKey: rand.Text(), SecretKey: rand.Text()}
	store := gofakes3.New(s3mem.New()).Server()
	if weed := os.Getenv("WEED"); weed != "" {
		if store, err = startSeaweedFS(ctx, weed, address, dir, bucket); err != nil {
			return bucket, err
		}
	}
	if _, err := certs.Serve(ctx, bucket.Endpoint, serving, tls.NoClientCert, store); err != nil {
		return bucket, err
	}
	client, err := bucket.Client()
	if err != nil {
		return bucket, err
	}
	starting, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	return bucket, process.Retry(starting, time.Second, func(ctx context.Context) error {
		return client.MakeBucket(ctx, bucket.Name, minio.MakeBucketOptions{})
	})
}

func startSeaweedFS(ctx context.Context, program, address, dir string, bucket control.Bucket) (http.Handler, error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, err
	}
	first := firstPort(netip.MustParseAddr(address))
	master, volume, filer, gateway := strconv.Itoa(first), strconv.Itoa(first+1), strconv.Itoa(first+2), strconv.Itoa(first+3)
	_, err := process.Start(ctx, process.Spec{
		Path: program, Log: filepath.Join(dir, "weed.log"),
		Env: []string{"HOME=" + dir, "AWS_ACCESS_KEY_ID=" + bucket.AccessKey, "AWS_SECRET_ACCESS_KEY=" + bucket.SecretKey},
		Args: []string{
			"server", "-s3", "-dir=" + dir, "-ip=" + address, "-ip.bind=" + address,
			"-master.port=" + master, "-volume.port=" + volume, "-filer.port=" + filer, "-s3.port=" + gateway,
			"-master.volumeSizeLimitMB=64", "-volume.max=100", "-master.telemetry=false",
		},
	})
	if err != nil {
		return nil, fmt.Errorf("starting $WEED: %w", err)
	}
	// The proxy only adds TLS. It keeps the Host header, which requests are signed with.
	return httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: net.JoinHostPort(address, gateway)}), nil
}

// firstPort gives each cluster four ports of its own. An address of its own is not enough: SeaweedFS's parts also reach
// each other over Unix sockets in /tmp, which are named by port alone.
func firstPort(address netip.Addr) int {
	octets := address.As4()
	return 12000 + (int(octets[1])<<8|int(octets[2]))%2000*4
}
