// Package objects holds the API objects of one control plane: those that exist, those that the spec asks for, and how
// they differ.
package objects

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/pki"
)

// Inventory is the objects behind the observed state. All but ControlPlane are nil where they do not exist.
type Inventory struct {
	ControlPlane *controlplanev1.RKE2ControlPlane
	Cluster      *clusterv1.Cluster
	Template     *metav1.PartialObjectMetadata
	// CAs has an entry for each CA that the cluster needs.
	CAs        map[pki.Purpose]*corev1.Secret
	Kubeconfig *corev1.Secret
	Token      *corev1.Secret
	Servers    []*Server
	// Manager is nil outside a manager.
	Manager *Manager
}

// Server is a Machine and what it refers to.
type Server struct {
	Machine        *clusterv1.Machine
	Config         *bootstrapv1.RKE2Config
	Infrastructure *metav1.PartialObjectMetadata
	Node           *corev1.Node
	// CertificatesExpire is zero unless it was read from the server in this pass.
	CertificatesExpire time.Time
}

// OwnerCluster names the Cluster that owns a control plane, if one does yet. Other API groups have a kind Cluster too.
func OwnerCluster(cp *controlplanev1.RKE2ControlPlane) string {
	for _, owner := range cp.OwnerReferences {
		if owner.Kind == clusterv1.ClusterKind && strings.HasPrefix(owner.APIVersion, clusterv1.GroupVersion.Group+"/") {
			return owner.Name
		}
	}
	return ""
}

// ClusterKey names the Cluster, which must exist.
func (i *Inventory) ClusterKey() types.NamespacedName {
	return types.NamespacedName{Namespace: i.Cluster.Namespace, Name: i.Cluster.Name}
}

// Server finds a server by its Machine's name. Plans name only Machines of the inventory that they were made from.
func (i *Inventory) Server(name string) *Server {
	for _, server := range i.Servers {
		if server.Machine.Name == name {
			return server
		}
	}
	return nil
}

// ControllerReference makes the control plane an object's controller.
func (i *Inventory) ControllerReference() metav1.OwnerReference {
	return *metav1.NewControllerRef(i.ControlPlane, controlplanev1.GroupVersion.WithKind(controlplanev1.Kind))
}

// CA parses one of the cluster's CAs, and reports whether it is usable.
func (i *Inventory) CA(purpose pki.Purpose) (pki.KeyPair, bool) {
	secret := i.CAs[purpose]
	if secret == nil {
		return pki.KeyPair{}, false
	}
	pair, err := pki.FromSecret(secret)
	return pair, err == nil
}
