package controlplane

import (
	"os"
	"path/filepath"

	"github.com/spf13/pflag"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	ctrlmanager "sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/drover-capi/drover/controlplane/internal/updater"
	"github.com/drover-capi/drover/pkg/manager"
)

const (
	// noImage turns the updater off. clusterctl takes a variable with an empty default for one that must be set.
	noImage        = "none"
	webhookService = "rke2-control-plane-webhook-service"
)

type updaterFlags struct {
	image, url string
}

func (f *updaterFlags) add(set *pflag.FlagSet) {
	set.StringVar(&f.image, "updater-image", noImage,
		"Run the updater, whose pods use this image of Drover. The nodes of workload clusters must be able to pull it.")
	set.StringVar(&f.url, "updater-url", "",
		"Where Cluster API reaches the webhook server, if not through its Service, as for a manager outside the cluster.")
}

// setup returns nil if the updater is off.
func (f *updaterFlags) setup(mgr ctrl.Manager, opts manager.Options, anyNamespace bool) (*updater.Updater, error) {
	u := &updater.Updater{
		Client: mgr.GetClient(), Live: mgr.GetAPIReader(), Recorder: mgr.GetEventRecorder("rke2-updater"),
		Image: f.image, AnyNamespace: anyNamespace,
	}
	if f.image == noImage || f.image == "" {
		return nil, mgr.Add(ctrlmanager.RunnableFunc(u.Unregister))
	}
	address := runtimev1.ClientConfig{URL: f.url}
	if f.url == "" {
		address.Service = runtimev1.ServiceReference{
			Namespace: os.Getenv("POD_NAMESPACE"), Name: webhookService, Port: new(int32(443)),
		}
	}
	u.Serve(mgr.GetWebhookServer())
	return u, mgr.Add(updater.Registration{Updater: u, Address: address, CAFile: filepath.Join(opts.WebhookCertDir, "ca.crt")})
}
