// Package inplace asks a Cluster API runtime extension whether it can change a server without replacing it.
package inplace

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	runtimecatalog "sigs.k8s.io/cluster-api/api/runtime/catalog"
	hooksv1 "sigs.k8s.io/cluster-api/api/runtime/hooks/v1alpha1"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// +kubebuilder:rbac:groups=runtime.cluster.x-k8s.io,resources=extensionconfigs,verbs=list
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get

const (
	hookName              = "CanUpdateMachine"
	defaultTimeoutSeconds = 10
	maxAnswer             = 16 << 20
)

// Identity is the certificate that the manager shows to extensions, if any.
type Identity struct {
	CertFile, KeyFile string
}

// extension is one handler of the hook.
type extension struct {
	config  *runtimev1.ExtensionConfig
	handler runtimev1.ExtensionHandler
}

// findExtension returns the one extension that serves the hook in a namespace, or nil. It relies on what Cluster API
// has discovered.
func findExtension(ctx context.Context, reader client.Reader, namespace string) (*extension, error) {
	configs, err := configsFor(ctx, reader, namespace)
	if err != nil {
		return nil, err
	}
	var found []extension
	var names, undiscovered []string
	for _, config := range configs {
		if !meta.IsStatusConditionTrue(config.Status.Conditions, runtimev1.ExtensionConfigDiscoveredCondition) {
			undiscovered = append(undiscovered, config.Name)
		}
		for _, handler := range config.Status.Handlers {
			if handler.RequestHook == (runtimev1.GroupVersionHook{
				APIVersion: hooksv1.GroupVersion.String(), Hook: hookName,
			}) {
				found, names = append(found, extension{config, handler}), append(names, handler.Name)
			}
		}
	}
	switch {
	case len(found) == 1:
		return &found[0], nil
	case len(found) > 1:
		return nil, fmt.Errorf("only one extension may serve %s, and these do: %s", hookName, strings.Join(names, ", "))
	case len(undiscovered) > 0:
		return nil, fmt.Errorf("the ExtensionConfig %s may serve %s, but Cluster API has not reached it",
			strings.Join(undiscovered, ", "), hookName)
	}
	return nil, nil
}

func configsFor(ctx context.Context, reader client.Reader, name string) ([]*runtimev1.ExtensionConfig, error) {
	var all runtimev1.ExtensionConfigList
	if err := reader.List(ctx, &all); err != nil {
		return nil, fmt.Errorf("listing ExtensionConfigs: %w", err)
	}
	var namespace corev1.Namespace
	if err := reader.Get(ctx, client.ObjectKey{Name: name}, &namespace); err != nil {
		return nil, err
	}
	var configs []*runtimev1.ExtensionConfig
	for i := range all.Items {
		config := &all.Items[i]
		selector, err := metav1.LabelSelectorAsSelector(cmp.Or(config.Spec.NamespaceSelector, &metav1.LabelSelector{}))
		if err != nil {
			return nil, fmt.Errorf("the namespaceSelector of ExtensionConfig %s: %w", config.Name, err)
		}
		if selector.Matches(labels.Set(namespace.Labels)) {
			configs = append(configs, config)
		}
	}
	return configs, nil
}

func (e *extension) url() (string, error) {
	base := e.config.Spec.ClientConfig.URL
	if service := e.config.Spec.ClientConfig.Service; base == "" {
		host := net.JoinHostPort(service.Name+"."+service.Namespace+".svc", strconv.Itoa(int(ptr.Deref(service.Port, 443))))
		base = (&url.URL{Scheme: "https", Host: host, Path: service.Path}).String()
	}
	hook := runtimecatalog.GroupVersionHook{
		Group: hooksv1.GroupVersion.Group, Version: hooksv1.GroupVersion.Version, Hook: hookName,
	}
	return url.JoinPath(base, runtimecatalog.GVHToPath(hook, strings.TrimSuffix(e.handler.Name, "."+e.config.Name)))
}

// call sends the request to the extension. A failure is an error and never a refusal, whatever the handler's
// failurePolicy, because a refusal leads to a replacement that cannot be undone.
func (e *extension) call(
	ctx context.Context, identity Identity, request *hooksv1.CanUpdateMachineRequest,
) (*hooksv1.CanUpdateMachineResponse, error) {
	request.APIVersion, request.Kind, request.Settings =
		hooksv1.GroupVersion.String(), hookName+"Request", e.config.Spec.Settings
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	address, err := e.url()
	if err != nil {
		return nil, err
	}
	tlsConfig, err := rest.TLSConfigFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{
		CAData: e.config.Spec.ClientConfig.CABundle, CertFile: identity.CertFile, KeyFile: identity.KeyFile,
	}})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx,
		time.Duration(cmp.Or(e.handler.TimeoutSeconds, defaultTimeoutSeconds))*time.Second)
	defer cancel()
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	post.Header.Set("Content-Type", "application/json")
	reply, err := (&http.Transport{
		TLSClientConfig: tlsConfig, Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true,
	}).RoundTrip(post)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered %s", reply.Status)
	}
	response := &hooksv1.CanUpdateMachineResponse{}
	if err := json.NewDecoder(io.LimitReader(reply.Body, maxAnswer)).Decode(response); err != nil {
		return nil, fmt.Errorf("reading its answer: %w", err)
	}
	if response.Status != hooksv1.ResponseStatusSuccess {
		// Its message may quote the configuration, and with it a password.
		return nil, fmt.Errorf("it reports a failure: see the logs of ExtensionConfig %s", e.config.Name)
	}
	return response, nil
}
