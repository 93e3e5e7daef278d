package render

import (
	"crypto/rand"
	"encoding/hex"
	"strings"
)

// The keys of a cluster's token Secret.
const (
	ServerTokenKey = "value"
	AgentTokenKey  = "agent"
)

// Tokens are what nodes join with.
type Tokens struct {
	// Server admits servers, and encrypts the cluster's keys in its datastore.
	Server string
	// Agent is the password of a cluster's older workers, if it has one. Servers get it, so that those stay admitted.
	Agent string
	// Bootstrap is a worker's own token, which admits no server and expires.
	Bootstrap string
	// CAHash is the hash of the cluster's server CA. A joining node sends its token only to a server with that CA.
	CAHash string
}

// TokenSecretName is the name of the Secret that holds a Cluster's tokens.
func TokenSecretName(cluster string) string { return cluster + "-token" }

// NewToken returns 128 random bits as text.
func NewToken() string {
	var token [16]byte
	_, _ = rand.Read(token[:]) // It never fails.
	return hex.EncodeToString(token[:])
}

// NewBootstrapToken returns a random token in Kubernetes' format: an ID of 6 characters, a dot, and a secret of 16.
func NewBootstrapToken() string {
	text := strings.ToLower(rand.Text())
	return text[:6] + "." + text[6:22]
}
