// Package v1alpha1 holds the kinds of the lab's infrastructure provider.
//
// +kubebuilder:object:generate=true
// +groupName=infrastructure.cluster.x-k8s.io
package v1alpha1

//go:generate go tool controller-gen object crd paths=. output:crd:dir=../../infra/crds

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of the lab's kinds.
var GroupVersion = schema.GroupVersion{Group: "infrastructure.cluster.x-k8s.io", Version: "v1alpha1"}

// AddToScheme registers the lab's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&LabCluster{}, &LabClusterList{}, &LabClusterTemplate{}, &LabClusterTemplateList{},
		&LabMachine{}, &LabMachineList{}, &LabMachineTemplate{}, &LabMachineTemplateList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// Initialization reports that the infrastructure exists.
type Initialization struct {
	// provisioned is true once the infrastructure exists.
	// +optional
	Provisioned *bool `json:"provisioned,omitempty"`
}

// DurationOr returns an optional duration, or its default.
func DurationOr(d *metav1.Duration, otherwise time.Duration) time.Duration {
	if d == nil {
		return otherwise
	}
	return d.Duration
}
