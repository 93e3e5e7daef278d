package management

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/test/lab/certs"
	"github.com/drover-capi/drover/test/lab/kube"
	"github.com/drover-capi/drover/test/lab/managers"
	"github.com/drover-capi/drover/test/lab/process"
	"github.com/drover-capi/drover/test/lab/tools"
)

// This file is for a management cluster that has a real kubelet, so that the managers run as Pods.

// Attach returns a cluster that runs already. Its kubeconfig goes into a folder.
func Attach(set tools.Set, admin *rest.Config, folder string) (*Cluster, error) {
	c := &Cluster{Admin: admin, Kubeconfig: filepath.Join(folder, "kubeconfig"), dir: filepath.Join(folder, "management"), tools: set}
	var err error
	c.CA, err = certs.NewCA("lab")
	return c, errors.Join(err, os.MkdirAll(c.dir, 0o750), kube.WriteKubeconfig(c.Kubeconfig, admin))
}

func (c *Cluster) client() (client.Client, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	return client.New(c.Admin, client.Options{Scheme: scheme})
}

// Certify does once what cert-manager would: it issues every Certificate, and injects the CA where that is asked for.
func (c *Cluster) Certify(ctx context.Context) error {
	api, err := c.client()
	if err != nil {
		return err
	}
	for _, list := range []client.ObjectList{
		&apiextensionsv1.CustomResourceDefinitionList{},
		&admissionv1.ValidatingWebhookConfigurationList{}, &admissionv1.MutatingWebhookConfigurationList{},
	} {
		if err := api.List(ctx, list); err != nil {
			return err
		}
		if err := meta.EachListItem(list, func(item runtime.Object) error {
			object, _ := item.(client.Object)
			before, _ := item.DeepCopyObject().(client.Object)
			if !managers.InjectCA(object, c.CA.Cert) {
				return nil
			}
			return api.Patch(ctx, object, client.MergeFrom(before))
		}); err != nil {
			return err
		}
	}
	certificates := &unstructured.UnstructuredList{}
	certificates.SetAPIVersion("cert-manager.io/v1")
	certificates.SetKind("CertificateList")
	errs := []error{api.List(ctx, certificates)}
	for _, certificate := range certificates.Items {
		name, _, _ := unstructured.NestedString(certificate.Object, "spec", "secretName")
		hosts, _, _ := unstructured.NestedStringSlice(certificate.Object, "spec", "dnsNames")
		pair, err := c.CA.Issue(certs.Subject{Name: name, Hosts: hosts})
		errs = append(errs, err, api.Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: certificate.GetNamespace(), Name: name}, Type: corev1.SecretTypeTLS,
			Data: map[string][]byte{corev1.TLSCertKey: pair.Cert, corev1.TLSPrivateKeyKey: pair.Key, "ca.crt": c.CA.Cert},
		}))
	}
	return errors.Join(errs...)
}

// Pods returns the managers' Pods.
func (c *Cluster) Pods(ctx context.Context) ([]corev1.Pod, error) {
	api, err := c.client()
	if err != nil {
		return nil, err
	}
	pods := &corev1.PodList{}
	err = api.List(ctx, pods, client.HasLabels{clusterv1.ProviderNameLabel})
	return pods.Items, err
}

// AwaitPods returns once so many managers are ready, and the API server reaches them.
func (c *Cluster) AwaitPods(ctx context.Context, count int) error {
	return process.Retry(ctx, time.Second, func(ctx context.Context) error {
		pods, err := c.Pods(ctx)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return !Ready(pod) }); i >= 0 {
			return fmt.Errorf("the Pod %s is not ready%s", pods[i].Name, waitingFor(pods[i]))
		}
		if len(pods) < count {
			return fmt.Errorf("there are %d of %d managers", len(pods), count)
		}
		return c.callWebhooks(ctx)
	})
}

// waitingFor returns what the kubelet says of a container that does not run, after a colon.
func waitingFor(pod corev1.Pod) string {
	for _, container := range pod.Status.ContainerStatuses {
		if waiting := container.State.Waiting; waiting != nil {
			return ": " + waiting.Reason + " " + waiting.Message
		}
	}
	return ""
}

// callWebhooks has the API server call one webhook of each manager, by the dry run of an empty object. A Service leads
// to a Pod only some time after that is ready.
func (c *Cluster) callWebhooks(ctx context.Context) error {
	api, err := c.client()
	if err != nil {
		return err
	}
	var configurations admissionv1.MutatingWebhookConfigurationList
	if err := api.List(ctx, &configurations, client.HasLabels{clusterv1.ProviderNameLabel}); err != nil {
		return err
	}
	for _, configuration := range configurations.Items {
		rule := configuration.Webhooks[0].Rules[0]
		kind, err := api.RESTMapper().KindFor(schema.GroupVersionResource{
			Group: rule.APIGroups[0], Version: rule.APIVersions[0], Resource: rule.Resources[0],
		})
		if err != nil {
			return err
		}
		empty := &unstructured.Unstructured{}
		empty.SetGroupVersionKind(kind)
		empty.SetNamespace(metav1.NamespaceDefault)
		empty.SetName("probe")
		// Any other refusal shows that the call got through.
		if err := api.Create(ctx, empty, client.DryRunAll); apierrors.IsInternalError(err) {
			return err
		}
	}
	return nil
}

// Ready reports whether a Pod is.
func Ready(pod corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}
