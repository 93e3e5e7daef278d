package updater

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// +kubebuilder:rbac:groups=runtime.cluster.x-k8s.io,resources=extensionconfigs,verbs=create
// +kubebuilder:rbac:groups=runtime.cluster.x-k8s.io,resources=extensionconfigs,verbs=get;patch;delete,resourceNames=drover-updater

const (
	extensionName    = "drover-updater"
	registerInterval = 10 * time.Second
)

// Registration keeps the ExtensionConfig through which Cluster API finds the updater. The manager makes it, because a
// release cannot hold an object for only some installations, and Cluster API refuses one while its RuntimeSDK gate is
// off.
type Registration struct {
	*Updater

	// Address says where the hooks are served, and CAFile holds the CA of their certificate.
	Address runtimev1.ClientConfig
	CAFile  string
}

// Start implements manager.Runnable. It goes on, as the CA changes whenever the certificate is renewed.
func (r Registration) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := r.register(ctx); err != nil && ctx.Err() == nil {
			ctrl.Log.Error(err, "Could not register the updater with Cluster API, whose gate RuntimeSDK must be on")
		}
	}, registerInterval)
	return nil
}

func (r Registration) register(ctx context.Context) (err error) {
	if r.Address.CABundle, err = os.ReadFile(r.CAFile); err != nil {
		return err
	}
	config, err := readRegistration(ctx, r.Live)
	if !apierrors.IsNotFound(err) {
		if err != nil {
			return err
		}
		return r.edit(ctx, config, func() error {
			config.Spec.ClientConfig = r.Address
			return nil
		})
	}
	return r.Client.Create(ctx, &runtimev1.ExtensionConfig{
		// With these labels, clusterctl deletes it with the provider. Cluster API does not start while an extension is gone.
		ObjectMeta: metav1.ObjectMeta{Name: extensionName, Labels: map[string]string{
			clusterv1.ProviderNameLabel: "control-plane-rke2", "clusterctl.cluster.x-k8s.io": "",
		}},
		Spec: runtimev1.ExtensionConfigSpec{ClientConfig: r.Address},
	})
}

// Unregister deletes the ExtensionConfig of an updater that has been turned off.
func (u *Updater) Unregister(ctx context.Context) error {
	config, err := readRegistration(ctx, u.Live)
	if err == nil {
		err = u.Client.Delete(ctx, config)
	}
	if client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err) {
		ctrl.Log.Error(err, "Could not remove the updater's ExtensionConfig", "name", extensionName)
	}
	return nil
}

func readRegistration(ctx context.Context, reader client.Reader) (*runtimev1.ExtensionConfig, error) {
	config := &runtimev1.ExtensionConfig{}
	return config, reader.Get(ctx, client.ObjectKey{Name: extensionName}, config)
}

// registered says why Cluster API would not call the updater, or returns nil.
func (u *Updater) registered(ctx context.Context) error {
	switch config, err := readRegistration(ctx, u.Live); {
	case apierrors.IsNotFound(err):
		return errors.New("the updater is not registered: Cluster API needs EXP_RUNTIME_SDK=true")
	case err != nil:
		return err
	case !meta.IsStatusConditionTrue(config.Status.Conditions, runtimev1.ExtensionConfigDiscoveredCondition):
		return fmt.Errorf("the ExtensionConfig %s has not been discovered by Cluster API", extensionName)
	}
	return nil
}
