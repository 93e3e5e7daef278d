package webhook

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
)

// The webhook fails open, so that a manager that is down or uninstalled never blocks a deletion.
// +kubebuilder:webhook:name=deletion.rke2controlplane.controlplane.cluster.x-k8s.io,mutating=false,path=/validate-deletion,groups=controlplane.cluster.x-k8s.io;cluster.x-k8s.io,versions=v1beta2,resources=rke2controlplanes;machines,verbs=delete,matchPolicy=Equivalent,failurePolicy=ignore,timeoutSeconds=5,sideEffects=None,admissionReviewVersions=v1
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get

const deletionPath = "/validate-deletion"

// deletionHook refuses a deletion that would power servers off without the planner's checks while their Cluster stays.
type deletionHook struct {
	live client.Reader
}

func (h deletionHook) Handle(ctx context.Context, request admission.Request) admission.Response {
	var object metav1.PartialObjectMetadata
	var options metav1.DeleteOptions
	if err := json.Unmarshal(request.OldObject.Raw, &object); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if err := json.Unmarshal(request.Options.Raw, &options); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	cascade := ptr.Deref(options.PropagationPolicy, metav1.DeletePropagationBackground)
	controlPlane, harm, err := h.harmOfDeleting(ctx, &object, cascade)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	if harm == "" {
		return admission.Allowed("")
	}
	switch serving, err := h.servesACluster(ctx, client.ObjectKey{Namespace: object.Namespace, Name: controlPlane}); {
	case err != nil && !apierrors.IsNotFound(err):
		return admission.Errored(http.StatusInternalServerError, err)
	case serving:
		return admission.Denied(harm)
	}
	return admission.Allowed("")
}

// harmOfDeleting says what a deletion would do to a running cluster, if anything, and names the control plane.
func (h deletionHook) harmOfDeleting(
	ctx context.Context, object *metav1.PartialObjectMetadata, cascade metav1.DeletionPropagation,
) (controlPlane, harm string, err error) {
	owner, isControlPlane := metav1.GetControllerOf(object), object.Kind == controlplanev1.Kind
	switch {
	case metav1.HasAnnotation(object.ObjectMeta, clusterctlv1.DeleteForMoveAnnotation):
	case isControlPlane && !object.DeletionTimestamp.IsZero():
	case isControlPlane && cascade == metav1.DeletePropagationOrphan:
		harm, err = h.harmOfOrphaning(ctx, &controlplanev1.RKE2ControlPlane{ObjectMeta: object.ObjectMeta})
		return object.Name, harm, err
	case isControlPlane:
		return object.Name, fmt.Sprintf("deleting RKE2ControlPlane %s would delete every server, "+
			"and with them the cluster's data: "+
			"delete the Cluster instead, or keep the Machines with --cascade=orphan", object.Name), nil
	case owner != nil && owner.Kind == controlplanev1.Kind && cascade == metav1.DeletePropagationForeground:
		return owner.Name, fmt.Sprintf("--cascade=foreground would power the host of Machine %s off at once, "+
			"before it is drained and has left etcd: delete it without that option", object.Name), nil
	}
	return "", "", nil
}

// harmOfOrphaning names a server that is being deleted. Without its control plane, nobody would take it out of etcd.
func (h deletionHook) harmOfOrphaning(ctx context.Context, cp *controlplanev1.RKE2ControlPlane) (string, error) {
	var machines clusterv1.MachineList
	if err := h.live.List(ctx, &machines, client.InNamespace(cp.Namespace),
		client.HasLabels{clusterv1.MachineControlPlaneLabel}); err != nil {
		return "", err
	}
	for i := range machines.Items {
		if m := &machines.Items[i]; cp.Controls(m) && !m.DeletionTimestamp.IsZero() {
			return fmt.Sprintf("Machine %s is being deleted, and needs RKE2ControlPlane %s to leave etcd: "+
				"try again when it is gone", m.Name, cp.Name), nil
		}
	}
	return "", nil
}

// servesACluster reports whether a control plane has started, and neither it, its Cluster nor its namespace is being
// deleted.
func (h deletionHook) servesACluster(ctx context.Context, key client.ObjectKey) (bool, error) {
	cp, cluster, namespace := &controlplanev1.RKE2ControlPlane{}, &clusterv1.Cluster{}, &corev1.Namespace{}
	if err := h.live.Get(ctx, key, cp); err != nil || objects.OwnerCluster(cp) == "" {
		return false, err
	}
	if err := h.live.Get(ctx, client.ObjectKey{
		Namespace: key.Namespace, Name: objects.OwnerCluster(cp),
	}, cluster); err != nil {
		return false, err
	}
	if err := h.live.Get(ctx, client.ObjectKey{Name: key.Namespace}, namespace); err != nil {
		return false, err
	}
	going := !cp.DeletionTimestamp.IsZero() || !cluster.DeletionTimestamp.IsZero() || !namespace.DeletionTimestamp.IsZero()
	return !going && cp.HasStarted(cluster) && cluster.Spec.ControlPlaneRef.Name == cp.Name, nil
}
