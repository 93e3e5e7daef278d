package control

import (
	"crypto/tls"
	"net/http"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"k8s.io/client-go/util/cert"
)

// Bucket is a bucket of an S3 store that speaks HTTPS.
type Bucket struct {
	// Endpoint is the store's host and port.
	Endpoint  string `json:"endpoint"`
	Name      string `json:"name"`
	CA        []byte `json:"ca"`
	AccessKey string `json:"accessKey"`
	SecretKey string `json:"secretKey"`
}

// Client returns a client of the store. Without a CA it accepts any certificate.
func (b Bucket) Client() (*minio.Client, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: b.CA == nil} //nolint:gosec // As RKE2's etcd-s3-skip-ssl-verify.
	if b.CA != nil {
		var err error
		if config.RootCAs, err = cert.NewPoolFromBytes(b.CA); err != nil {
			return nil, err
		}
	}
	return minio.New(b.Endpoint, &minio.Options{
		Creds: credentials.NewStaticV4(b.AccessKey, b.SecretKey, ""), Secure: true, Region: "us-east-1", MaxRetries: 1,
		Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true},
	})
}
