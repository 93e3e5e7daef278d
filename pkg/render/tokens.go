package render

import (
	"crypto/rand"
	"encoding/hex"
)

// The keys of a cluster's token Secret.
const (
	ServerTokenKey = "value"
	AgentTokenKey  = "agent"
)

// Tokens are the passwords with which nodes join.
type Tokens struct {
	// Server admits servers, and encrypts the cluster's keys in its datastore.
	Server string
	// Agent admits only workers. Without one, workers use Server.
	Agent string
}

// TokenSecretName is the name of the Secret that holds a Cluster's tokens.
func TokenSecretName(cluster string) string { return cluster + "-token" }

// NewToken returns 128 random bits as text.
func NewToken() string {
	var token [16]byte
	_, _ = rand.Read(token[:]) // It never fails.
	return hex.EncodeToString(token[:])
}
