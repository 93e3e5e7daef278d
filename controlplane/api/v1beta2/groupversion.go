// Package v1beta2 is the stored version of the RKE2 control-plane API.
//
// +kubebuilder:object:generate=true
// +groupName=controlplane.cluster.x-k8s.io
package v1beta2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of this package's kinds.
var GroupVersion = schema.GroupVersion{Group: "controlplane.cluster.x-k8s.io", Version: "v1beta2"}

// Kind is the kind of a control plane, as references and owners name it.
const Kind = "RKE2ControlPlane"

// AddToScheme registers this package's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&RKE2ControlPlane{}, &RKE2ControlPlaneList{},
		&RKE2ControlPlaneTemplate{}, &RKE2ControlPlaneTemplateList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)

	return nil
}
