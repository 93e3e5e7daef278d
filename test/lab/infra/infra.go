// Package infra is the lab's infrastructure provider. It runs inside the lab's daemon, so its release holds only CRDs.
package infra

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	kerrors "k8s.io/apimachinery/pkg/util/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/cluster-api/util/patch"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/drover-capi/drover/test/lab/control"
)

const (
	finalizer = "infrastructure.cluster.x-k8s.io/lab"
	// homeAnnotation holds the folder of the lab that runs the hosts.
	homeAnnotation = "lab.cluster.x-k8s.io/home"

	namespace = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: lab-system\n"
	metadata  = `apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3
kind: Metadata
releaseSeries:
  - {major: 0, minor: 1, contract: v1beta2}
`
)

//go:embed crds
var crds embed.FS

// WriteRelease adds the provider to a clusterctl repository.
func WriteRelease(repository string) error {
	paths, err := fs.Glob(crds, "crds/*.yaml")
	if err != nil {
		return err
	}
	components := []byte(namespace)
	for _, path := range paths {
		crd, err := crds.ReadFile(path)
		if err != nil {
			return err
		}
		components = append(components, crd...)
	}
	dir := filepath.Join(repository, "infrastructure-lab", "v0.1.0")
	return errors.Join(
		os.MkdirAll(dir, 0o750),
		os.WriteFile(filepath.Join(dir, "metadata.yaml"), []byte(metadata), 0o600),
		os.WriteFile(filepath.Join(dir, "infrastructure-components.yaml"), components, 0o600),
	)
}

// Setup adds the controllers to mgr. New clusters get their hosts from the lab in the folder dir.
func Setup(mgr ctrl.Manager, dir string) error {
	p := provider{client: mgr.GetClient(), live: mgr.GetAPIReader(), dir: dir, labs: &sync.Map{}}
	return errors.Join((&clusterReconciler{p}).setup(mgr), (&machineReconciler{p}).setup(mgr))
}

type provider struct {
	client client.Client
	live   client.Reader
	dir    string
	// labs maps a folder to the *control.Client of its lab.
	labs *sync.Map
}

func (p provider) labIn(dir string) *control.Client {
	lab, _ := p.labs.LoadOrStore(dir, control.Connect(dir))
	return lab.(*control.Client)
}

// settle gives an object its home and our finalizer.
func settle(object client.Object, home string) {
	controllerutil.AddFinalizer(object, finalizer)
	annotations.AddAnnotations(object, map[string]string{homeAnnotation: home})
}

func clusterOf(object client.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetLabels()[clusterv1.ClusterNameLabel]}
}

// active reports whether an object belongs to a Cluster and is not paused. One that is being deleted needs no Cluster.
func (p provider) active(ctx context.Context, object client.Object) (bool, error) {
	owner := &clusterv1.Cluster{}
	if err := p.client.Get(ctx, clusterOf(object), owner); err != nil {
		return object.GetDeletionTimestamp() != nil, client.IgnoreNotFound(err)
	}
	return !annotations.IsPaused(owner, object), nil
}

// patch writes what change does to an object, its status included.
func (p provider) patch(ctx context.Context, object client.Object, change func()) error {
	helper, err := patch.NewHelper(object, p.client)
	if err != nil {
		return err
	}
	change()
	return kerrors.FilterOut(helper.Patch(ctx, object), apierrors.IsNotFound)
}
