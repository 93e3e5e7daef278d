package v1beta2

import (
	corev1 "k8s.io/api/core/v1"
)

// Registries tells containerd where to pull images from, and how to authenticate.
type Registries struct {
	// mirrors is keyed by the registry that an image's name mentions, or by "*" for all.
	// +optional
	Mirrors map[string]Mirror `json:"mirrors,omitempty"`

	// configs is keyed by the host that is contacted. Each entry needs authSecret or tls.
	// +optional
	Configs map[string]RegistryConfig `json:"configs,omitempty"`
}

// Mirror redirects the pulls from one registry.
type Mirror struct {
	// endpoint lists the URLs to try, in order.
	// +optional
	Endpoint []string `json:"endpoint,omitempty"`

	// rewrite maps regular expressions over repository names to their replacements.
	// +optional
	Rewrite map[string]string `json:"rewrite,omitempty"`
}

// RegistryConfig holds what is needed to connect to one registry.
type RegistryConfig struct {
	// authSecret names a Secret with the keys username and password, or the key identity-token.
	// +optional
	AuthSecret corev1.ObjectReference `json:"authSecret,omitempty,omitzero"`

	// tls secures the connection.
	// +optional
	TLS RegistryTLS `json:"tls,omitempty,omitzero"`
}

// RegistryTLS holds the TLS settings for one registry.
type RegistryTLS struct {
	// tlsConfigSecret names a Secret with the CA to trust in ca.crt, and a client certificate in tls.crt and tls.key.
	// +optional
	TLSConfigSecret corev1.ObjectReference `json:"tlsConfigSecret,omitempty,omitzero"`

	// insecureSkipVerify accepts any certificate from the registry.
	// +optional
	InsecureSkipVerify bool `json:"insecureSkipVerify,omitempty"`
}
