package managers

import (
	"context"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// injectCA is the annotation with which an object asks cert-manager for its webhook's CA.
const injectCA = "cert-manager.io/inject-ca-from"

// connectWebhooks points a provider's Services at its process. References to them stay references, with another
// port, so that clusterctl can still patch them in an upgrade.
func (r *Runner) connectWebhooks(ctx context.Context, m *manager) error {
	for _, list := range []client.ObjectList{
		&corev1.ServiceList{}, &apiextensionsv1.CustomResourceDefinitionList{},
		&admissionv1.ValidatingWebhookConfigurationList{}, &admissionv1.MutatingWebhookConfigurationList{},
	} {
		if err := r.client.List(ctx, list, m.components()); err != nil {
			return err
		}
		if err := meta.EachListItem(list, func(item runtime.Object) error {
			object, _ := item.(client.Object)
			before := object.DeepCopyObject()
			r.connect(object, m.ports.webhook)
			if equality.Semantic.DeepEqual(before, object) {
				return nil
			}
			return client.IgnoreNotFound(r.client.Update(ctx, object))
		}); err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) connect(object client.Object, port int32) {
	if o, ok := object.(*corev1.Service); ok && o.Spec.Type != corev1.ServiceTypeExternalName {
		o.Spec = corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "localhost"}
	}
	eachWebhook(object, func(servicePort **int32, _ *[]byte) { *servicePort = &port })
	InjectCA(object, r.CA.Cert)
}

// InjectCA gives an object's webhooks their CA if it asks cert-manager for that, and reports whether it does.
func InjectCA(object client.Object, ca []byte) bool {
	asks := object.GetAnnotations()[injectCA] != ""
	if asks {
		eachWebhook(object, func(_ **int32, bundle *[]byte) { *bundle = ca })
	}
	return asks
}

// eachWebhook visits an object's webhooks that go through a Service.
func eachWebhook(object client.Object, visit func(port **int32, bundle *[]byte)) {
	admit := func(config *admissionv1.WebhookClientConfig) {
		if config.Service != nil {
			visit(&config.Service.Port, &config.CABundle)
		}
	}
	switch o := object.(type) {
	case *apiextensionsv1.CustomResourceDefinition:
		if c := o.Spec.Conversion; c != nil && c.Webhook != nil && c.Webhook.ClientConfig.Service != nil {
			visit(&c.Webhook.ClientConfig.Service.Port, &c.Webhook.ClientConfig.CABundle)
		}
	case *admissionv1.ValidatingWebhookConfiguration:
		for i := range o.Webhooks {
			admit(&o.Webhooks[i].ClientConfig)
		}
	case *admissionv1.MutatingWebhookConfiguration:
		for i := range o.Webhooks {
			admit(&o.Webhooks[i].ClientConfig)
		}
	}
}
