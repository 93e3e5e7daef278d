package rke2

import (
	"bytes"
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"strings"

	"k8s.io/client-go/util/cert"
)

// secureTokenPrefix begins a token in RKE2's secure format: the prefix, the hash of the CA, "::", and then either
// user:password or a bootstrap token.
const secureTokenPrefix = "K10"

// TokenHash is how RKE2 names a server token without revealing it: in its snapshots' metadata, and in the key of the
// data that the token encrypts. A token in the secure format counts by its password alone.
func TokenHash(token string) string {
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(TokenPassword(strings.TrimSpace(token)))))
}

// TokenPassword returns the password in a server token of either format. White space is kept, because the first server
// was given it too.
func TokenPassword(token string) string {
	if _, credentials, found := strings.Cut(token, "::"); found && strings.HasPrefix(token, secureTokenPrefix) {
		_, token, _ = strings.Cut(credentials, ":")
	}
	return token
}

// PinServerToken returns the server token in the secure format, so that a joiner sends it only to a server with the
// hashed CA.
func PinServerToken(token, caHash string) string {
	return PinBootstrapToken("server:"+TokenPassword(token), caHash)
}

// PinBootstrapToken does the same for a worker's bootstrap token.
func PinBootstrapToken(token, caHash string) string {
	return secureTokenPrefix + caHash + "::" + token
}

// CAHash returns the hash that a joiner computes from the servers' server-ca.crt. For a chain, it is the hash of the
// first certificate's root. Anything else is hashed byte for byte, white space included, and then byRoot is false.
func CAHash(file []byte) (hash string, byRoot bool, err error) {
	certificates, err := cert.ParseCertsPEM(file)
	if err != nil {
		return "", false, err
	}
	pools := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool()}
	for _, c := range certificates[1:] {
		pool := pools.Intermediates
		if len(c.AuthorityKeyId) == 0 || bytes.Equal(c.AuthorityKeyId, c.SubjectKeyId) {
			pool = pools.Roots
		}
		pool.AddCert(c)
	}
	if chains, err := certificates[0].Verify(pools); err == nil {
		file, byRoot = chains[0][len(chains[0])-1].Raw, true
	}
	return fmt.Sprintf("%x", sha256.Sum256(file)), byRoot, nil
}
