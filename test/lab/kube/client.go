package kube

import (
	"context"
	"net/http"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/process"
)

// Clientset returns a client of the API server at an address. It shares no connection, and lets go of its own with ctx.
func Clientset(ctx context.Context, address string, credentials control.Credentials) (kubernetes.Interface, error) {
	config, err := credentials.TLS()
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{TLSClientConfig: config, ForceAttemptHTTP2: true, IdleConnTimeout: idleTimeout}
	context.AfterFunc(ctx, transport.CloseIdleConnections)
	return kubernetes.NewForConfigAndClient(&rest.Config{
		Host:           "https://" + APIAddress(address),
		QPS:            -1,
		ContentConfig:  rest.ContentConfig{ContentType: runtime.ContentTypeProtobuf},
		WarningHandler: rest.NoWarnings{},
	}, &http.Client{Transport: transport})
}

// Follow runs an informer until ctx ends, and pulls the trigger on each change.
func Follow(ctx context.Context, informer cache.SharedIndexInformer, changed process.Trigger) error {
	// Lost servers are what the lab is for, and not worth a line in its log.
	if err := informer.SetWatchErrorHandler(func(*cache.Reflector, error) {}); err != nil {
		return err
	}
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { changed.Pull() },
		UpdateFunc: func(_, _ any) { changed.Pull() },
		DeleteFunc: func(any) { changed.Pull() },
	}); err != nil {
		return err
	}
	go informer.RunWithContext(ctx)
	return nil
}
