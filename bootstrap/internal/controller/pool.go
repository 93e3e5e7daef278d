package controller

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/pkg/nodespec"
	"github.com/drover-capi/drover/pkg/render"
)

// specAnnotation, on the Secret of a pool's data, identifies the spec that the data follows.
const specAnnotation = "rke2.bootstrap.cluster.x-k8s.io/spec-digest"

// specDigest hashes the normalized spec. The generation would not do: a move resets it, and new data can replace a
// pool's machines.
func specDigest(spec bootstrapv1.RKE2ConfigSpec) (string, error) {
	text, err := json.Marshal(nodespec.Normalize(spec))
	return fmt.Sprintf("%x", sha256.Sum256(text)), err
}

// followPool renders a pool's data again if it is out of date.
func (r *reconciler) followPool(ctx context.Context, s *subject, stored *corev1.Secret) error {
	digest, err := specDigest(s.config.Spec)
	if err != nil {
		return err
	}
	recorded, known := stored.Annotations[specAnnotation]
	switch {
	case known && recorded != digest, r.poolHasMovedOn(ctx, s, stored):
		return r.write(ctx, s, stored)
	case known:
		return nil
	}
	// Data from CAPRKE2 or an earlier release is taken to match, and follows the edits from here on.
	stored.Annotations = merged(stored.Annotations, map[string]string{specAnnotation: digest})
	return r.cached.Update(ctx, stored)
}

// poolHasMovedOn reports whether a pool's next machine would install another version, or look for a server that has
// left. It is false for data that CAPRKE2 wrote, which records neither.
func (r *reconciler) poolHasMovedOn(ctx context.Context, s *subject, stored *corev1.Secret) bool {
	version, recorded := stored.Annotations[render.VersionAnnotation]
	if !recorded {
		return false
	}
	if s.owner.spec.Version != "" && s.owner.spec.Version != version {
		return true
	}
	controlPlane, err := controlPlaneOf(ctx, r.cached, s.cluster)
	if err != nil {
		return false
	}
	hosts := controlPlane.Status.AvailableServerIPs
	return len(hosts) > 0 && !slices.Contains(hosts, stored.Annotations[render.JoinHostAnnotation])
}
