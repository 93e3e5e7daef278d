package webhook

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/pkg/rke2"
)

func (f *findings) versionChange(spec *controlplanev1.RKE2ControlPlaneSpec, servers []clusterv1.Machine) {
	var running, staying []rke2.Version
	for i := range servers {
		if version, err := rke2.ParseVersion(objects.RunningVersion(&servers[i])); err == nil {
			running = append(running, version)
			if servers[i].DeletionTimestamp.IsZero() {
				staying = append(staying, version)
			}
		}
	}
	if len(running) == 0 {
		return
	}
	at := specAt.Child("version")
	if spec.Version == "" {
		f.refuse(field.Required(at, "a control plane with servers needs a version"))
	}
	target, err := rke2.ParseVersion(spec.Version)
	if err != nil {
		return
	}
	managedEtcd := spec.ServerConfig.ExternalDatastoreSecret == nil
	err = target.CanJoin(slices.MinFunc(running, rke2.Version.Compare), managedEtcd)
	if err == nil && len(staying) > 0 {
		// The servers that stay are checked too, so that an older one that is being deleted does not allow a downgrade.
		err = target.CanJoin(slices.MinFunc(staying, rke2.Version.Compare), managedEtcd)
	}
	if err != nil {
		f.refuse(field.Forbidden(at, err.Error()))
		return
	}
	if newest := slices.MaxFunc(running, rke2.Version.Compare); newest.Kubernetes.Minor > target.Kubernetes.Minor {
		f.warn(at, "a server already runs %s, and may have stored objects that %s cannot read", newest, target)
	}
	if i := slices.IndexFunc(running, rke2.Version.PredatesEtcd3526); i >= 0 && target.HasEtcd36() && managedEtcd {
		f.warn(at, "%s has etcd 3.6, but %s has an etcd before 3.5.26: removed members can reappear and cost quorum; "+
			"first upgrade to a release from v1.33.7+rke2r2 to v1.33.10", target, running[i])
	}
}
