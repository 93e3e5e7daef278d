// Package v1beta1 is the earlier version of the RKE2 bootstrap API. It is served, and stored as v1beta2.
//
// +kubebuilder:object:generate=true
// +groupName=bootstrap.cluster.x-k8s.io
package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of this package's kinds.
var GroupVersion = schema.GroupVersion{Group: "bootstrap.cluster.x-k8s.io", Version: "v1beta1"}

// AddToScheme registers this package's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&RKE2Config{}, &RKE2ConfigList{},
		&RKE2ConfigTemplate{}, &RKE2ConfigTemplateList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)

	return nil
}
