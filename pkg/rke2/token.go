package rke2

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// secureTokenPrefix begins a token in RKE2's secure format: the prefix, the digest of the CA, then ::user:password.
const secureTokenPrefix = "K10"

// TokenHash is how RKE2 names a server token without revealing it: in its snapshots' metadata, and in the key of the
// data that the token encrypts. A token in the secure format counts by its password alone.
func TokenHash(token string) string {
	password := strings.TrimSpace(token)
	if _, credentials, found := strings.Cut(password, "::"); found && strings.HasPrefix(password, secureTokenPrefix) {
		_, password, _ = strings.Cut(credentials, ":")
	}
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(password)))
}
