package rke2

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// TokenHash is how RKE2 names a server token without revealing it: in its snapshots' metadata, and in the key of the
// data that the token encrypts. A token in the secure format counts by its password alone.
func TokenHash(token string) string {
	password := strings.TrimSpace(token)
	if _, credentials, found := strings.Cut(password, "::"); found && strings.HasPrefix(password, "K10") {
		_, password, _ = strings.Cut(credentials, ":")
	}
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(password)))
}
