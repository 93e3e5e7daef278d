package controller_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/controlplane/internal/webhook"
)

// operator runs the commands against a site.
type operator struct {
	*site

	kubeconfig string
}

// newOperator also supplies the cluster's kubeconfig, which leads to the API server that doubles as the workload's.
func newOperator(ctx SpecContext, edits ...func(*controlPlane)) *operator {
	GinkgoHelper()
	o := &operator{site: newSite(ctx, append(edits, webhook.Default)...), kubeconfig: file(kubeconfigOf(env.Config))}
	o.create(&corev1.Secret{ObjectMeta: o.named("prod-kubeconfig"), Data: map[string][]byte{"value": kubeconfigOf(env.Config)}})
	o.settle()
	return o
}

func kubeconfigOf(config *rest.Config, edits ...func(*clientcmdapi.AuthInfo)) []byte {
	GinkgoHelper()
	user := &clientcmdapi.AuthInfo{ClientCertificateData: config.CertData, ClientKeyData: config.KeyData}
	for _, edit := range edits {
		edit(user)
	}
	text, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"test": user},
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		CurrentContext: "test",
	})
	Expect(err).NotTo(HaveOccurred())
	return text
}

func file(content []byte) string {
	GinkgoHelper()
	path := filepath.Join(GinkgoT().TempDir(), "file")
	Expect(os.WriteFile(path, content, 0o600)).To(Succeed())
	return path
}

// manifestOf writes objects to a file, as a user would keep them.
func manifestOf(objects ...client.Object) string {
	GinkgoHelper()
	var text bytes.Buffer
	for _, object := range objects {
		object = object.DeepCopyObject().(client.Object)
		kind, err := env.Client.GroupVersionKindFor(object)
		Expect(err).NotTo(HaveOccurred())
		object.GetObjectKind().SetGroupVersionKind(kind)
		object.SetManagedFields(nil)
		Expect(json.NewEncoder(&text).Encode(object)).To(Succeed())
	}
	return file(text.Bytes())
}

// run returns what a command prints, and its exit status.
func (o *operator) run(cmd *cobra.Command, args ...string) (string, int) {
	var out strings.Builder
	cmd.SetArgs(append([]string{"--kubeconfig", o.kubeconfig, "-n", o.namespace}, args...))
	cmd.SetOut(&out)
	cmd.SetErr(GinkgoWriter)
	cmd.SilenceUsage = true
	err := cmd.ExecuteContext(o.ctx)
	var chosen interface{ ExitCode() int }
	switch {
	case errors.As(err, &chosen):
		return out.String(), chosen.ExitCode()
	case err != nil:
		return cmp.Or(out.String(), err.Error()), 1
	}
	return out.String(), 0
}
