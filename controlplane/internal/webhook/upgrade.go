package webhook

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/rke2"
)

func (f *findings) versionChange(spec *controlplanev1.RKE2ControlPlaneSpec, servers []clusterv1.Machine) {
	var running, staying []rke2.Version
	for i := range servers {
		if version, err := runningVersion(&servers[i]); err == nil {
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
	err = target.CanJoin(slices.MinFunc(running, rke2.Version.Compare))
	if err == nil && len(staying) > 0 {
		// A server that is being deleted keeps no way back open.
		err = target.CanJoin(slices.MinFunc(staying, rke2.Version.Compare))
	}
	if err != nil {
		f.refuse(field.Forbidden(at, err.Error()))
		return
	}
	if newest := slices.MaxFunc(running, rke2.Version.Compare); newest.Kubernetes.Minor > target.Kubernetes.Minor {
		f.warn(at, "a server already runs %s, and may have stored objects that %s cannot read", newest, target)
	}
	if i := slices.IndexFunc(running, predatesEtcd3526); i >= 0 && hasEtcd36(target) && spec.ServerConfig.ExternalDatastoreSecret == nil {
		f.warn(at, "%s has etcd 3.6, but %s has an etcd before 3.5.26: removed members can reappear and cost quorum; "+
			"first upgrade to a release from v1.33.7+rke2r2 to v1.33.10", target, running[i])
	}
}

// runningVersion prefers the kubelet's word: an air-gapped server runs what its image holds, whatever it was asked for.
func runningVersion(machine *clusterv1.Machine) (rke2.Version, error) {
	if node := machine.Status.NodeInfo; node != nil {
		if version, err := rke2.ParseVersion(node.KubeletVersion); err == nil {
			return version, nil
		}
	}
	return rke2.ParseVersion(machine.Spec.Version)
}

func hasEtcd36(version rke2.Version) bool {
	return atLeast(version, 33, 11, 0)
}

func predatesEtcd3526(version rke2.Version) bool {
	if version.Kubernetes.Minor == 32 {
		return !atLeast(version, 32, 11, 2)
	}
	return !atLeast(version, 33, 7, 2)
}

func atLeast(version rke2.Version, minor, patch, revision uint64) bool {
	have := []uint64{version.Kubernetes.Minor, version.Kubernetes.Patch, version.Revision}
	return slices.Compare(have, []uint64{minor, patch, revision}) >= 0
}
