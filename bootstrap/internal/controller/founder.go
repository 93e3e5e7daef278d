package controller

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/nodespec"
	"github.com/drover-capi/drover/pkg/render"
)

const lockKey = "lock-information"

type lockInformation struct {
	MachineName string `json:"machineName"`
}

// found completes the input of a founder or a restorer, if this Machine may start the cluster. Every read is live.
//
// The lock settles a race between configs. If the lock is lost, another server's bootstrap data still blocks this one
// until that Machine is gone. The role is read again last, because the other server may have started the cluster and
// left in between.
func (r *reconciler) found(ctx context.Context, s *subject, in *render.Input) error {
	if err := r.checkNoRival(ctx, s); err != nil {
		return err
	}
	if err := r.lock(ctx, s); err != nil {
		return err
	}
	if err := r.checkNoRival(ctx, s); err != nil {
		return err
	}
	role, view, err := roleIn(ctx, r.live, s)
	if err != nil {
		return err
	}
	if role != in.Role {
		return waitFor(bootstrapv1.WaitingForControlPlaneReason, "Another server has just started the cluster")
	}
	if in.CAs, err = r.readCAs(ctx, s, in.CAsNeeded()); err != nil {
		return err
	}
	if role == render.Founder {
		if err := r.generateToken(ctx, s); err != nil {
			return err
		}
		if err := r.recordDefaults(ctx, view.controlPlane, in.Network); err != nil {
			return err
		}
	}
	in.Tokens, err = r.tokens(ctx, s)
	return err
}

// recordDefaults records the founding defaults on the control plane. It comes before the founder's data, so that every
// later server gets the same ones.
func (r *reconciler) recordDefaults(
	ctx context.Context, controlPlane *controlplanev1.RKE2ControlPlane, network clusterv1.ClusterNetwork,
) error {
	patched := controlPlane.DeepCopy()
	patched.Annotations = merged(controlPlane.Annotations, nodespec.FoundingDefaults(network))
	if maps.Equal(patched.Annotations, controlPlane.Annotations) {
		return nil
	}
	return r.cached.Patch(ctx, patched, client.MergeFrom(controlPlane))
}

// checkNoRival returns a waitError if another server has bootstrap data. Machines that are being deleted count, because
// they run until they are gone.
func (r *reconciler) checkNoRival(ctx context.Context, s *subject) error {
	var servers clusterv1.MachineList
	err := r.live.List(ctx, &servers, client.InNamespace(s.cluster.Namespace),
		client.MatchingLabels{clusterv1.ClusterNameLabel: s.cluster.Name},
		client.HasLabels{clusterv1.MachineControlPlaneLabel})
	if err != nil {
		return fmt.Errorf("listing the servers: %w", err)
	}
	for i := range servers.Items {
		rival := machineOwner(&servers.Items[i])
		if rival.name == s.owner.name {
			continue
		}
		var data *corev1.Secret
		if name := rival.configName(); name != "" && !rival.hasData() {
			if data, err = r.secret(ctx, s.cluster.Namespace, name); err != nil {
				return err
			}
		}
		if rival.hasData() || data != nil {
			return waitForFounder(rival.name)
		}
	}
	return nil
}

// lock takes the cluster's lock, unless a Machine that still exists holds it. Nobody ever releases it.
func (r *reconciler) lock(ctx context.Context, s *subject) error {
	claim, err := json.Marshal(lockInformation{MachineName: s.owner.name})
	if err != nil {
		return err
	}
	lock := &corev1.ConfigMap{}
	key := client.ObjectKey{Namespace: s.cluster.Namespace, Name: s.cluster.Name + "-lock"}
	if err := r.live.Get(ctx, key, lock); apierrors.IsNotFound(err) {
		return r.cached.Create(ctx, &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{
				Namespace:       key.Namespace,
				Name:            key.Name,
				Labels:          map[string]string{clusterv1.ClusterNameLabel: s.cluster.Name},
				OwnerReferences: []metav1.OwnerReference{clusterRef(s.cluster)},
			},
			Data: map[string]string{lockKey: string(claim)},
		})
	} else if err != nil {
		return err
	}
	holder := holderOf(lock)
	if holder == s.owner.name {
		return nil
	}
	if holder != "" {
		err := r.live.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: holder}, &clusterv1.Machine{})
		if err == nil {
			return waitForFounder(holder)
		} else if !apierrors.IsNotFound(err) {
			return err
		}
	}
	// The update is conditional on the resourceVersion, so only one successor gets the lock.
	lock.Data = merged(lock.Data, map[string]string{lockKey: string(claim)})
	return r.cached.Update(ctx, lock)
}

// holderOf returns the name of the Machine that holds the lock, or "" if the lock cannot be parsed.
func holderOf(lock *corev1.ConfigMap) string {
	var information lockInformation
	if json.Unmarshal([]byte(lock.Data[lockKey]), &information) != nil {
		return ""
	}
	return information.MachineName
}

func waitForFounder(machine string) error {
	return waitFor(bootstrapv1.WaitingForControlPlaneReason,
		"Waiting for Machine %s to start the cluster, or to be gone", machine)
}

func clusterRef(cluster *clusterv1.Cluster) metav1.OwnerReference {
	return metav1.OwnerReference{
		APIVersion: clusterv1.GroupVersion.String(),
		Kind:       clusterv1.ClusterKind,
		Name:       cluster.Name,
		UID:        cluster.UID,
		Controller: new(true),
	}
}
