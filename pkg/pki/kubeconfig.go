package pki

import (
	"bytes"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"slices"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

// Kubeconfig generates an administrator's kubeconfig. Unlike kubeadm, RKE2 serves with one CA and trusts clients
// of another.
func Kubeconfig(cluster, serverURL string, serverCA, clientCA KeyPair, now time.Time) ([]byte, error) {
	admin, err := clientCA.IssueClient(pkix.Name{
		CommonName: "kubernetes-admin", Organization: []string{"system:masters"},
	}, now)
	if err != nil {
		return nil, err
	}
	user := cluster + "-admin"
	context := user + "@" + cluster
	return clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{
			cluster: {Server: serverURL, CertificateAuthorityData: serverCA.Cert},
		},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{
			user: {ClientCertificateData: admin.Cert, ClientKeyData: admin.Key},
		},
		Contexts:       map[string]*clientcmdapi.Context{context: {Cluster: cluster, AuthInfo: user}},
		CurrentContext: context,
	})
}

// KubeconfigExpiry is when the first of a kubeconfig's client certificates expires.
func KubeconfigExpiry(kubeconfig []byte) (time.Time, error) {
	config, err := clientcmd.Load(kubeconfig)
	if err != nil {
		// The parser's message may quote a key.
		return time.Time{}, errors.New("not a kubeconfig")
	}
	var first time.Time
	for _, user := range config.AuthInfos {
		chain, err := cert.ParseCertsPEM(user.ClientCertificateData)
		if err == nil && (first.IsZero() || chain[0].NotAfter.Before(first)) {
			first = chain[0].NotAfter
		}
	}
	if first.IsZero() {
		return time.Time{}, errors.New("the kubeconfig has no client certificate")
	}
	return first, nil
}

// KubeconfigUses reports whether a kubeconfig trusts the given ServerCA, or was signed by the given ClientCA.
func KubeconfigUses(kubeconfig []byte, purpose Purpose, ca KeyPair) bool {
	config, err := clientcmd.Load(kubeconfig)
	if err != nil {
		return false
	}
	var bundles [][]byte
	if purpose == ServerCA {
		for _, cluster := range config.Clusters {
			bundles = append(bundles, cluster.CertificateAuthorityData)
		}
	} else {
		for _, user := range config.AuthInfos {
			bundles = append(bundles, user.ClientCertificateData)
		}
	}
	// A bundle that cannot be read holds no match.
	held, _ := cert.ParseCertsPEM(bytes.Join(bundles, []byte("\n")))
	parsed, err := ca.TLS()
	return err == nil && slices.ContainsFunc(held, func(c *x509.Certificate) bool {
		return c.Equal(parsed.Leaf) || c.CheckSignatureFrom(parsed.Leaf) == nil
	})
}

// LoadKubeconfig parses a kubeconfig, and refuses one that would run a program or read a local file. Whoever can write
// the Secret must not get access to a manager's credentials or an operator's computer.
func LoadKubeconfig(kubeconfig []byte) (*rest.Config, error) {
	parsed, err := clientcmd.Load(kubeconfig)
	if err != nil {
		// The parser's message may quote the Secret.
		return nil, errors.New("it is malformed")
	}
	for _, user := range parsed.AuthInfos {
		if user.Exec != nil || user.AuthProvider != nil {
			return nil, errors.New("it would run a credential plugin")
		}
		if user.TokenFile != "" {
			return nil, errors.New("it would read a local file")
		}
	}
	for _, path := range clientcmd.GetConfigFileReferences(parsed) {
		if *path != "" {
			return nil, errors.New("it would read a local file")
		}
	}
	return clientcmd.NewDefaultClientConfig(*parsed, nil).ClientConfig()
}
