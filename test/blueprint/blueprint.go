// Package blueprint builds the objects that a user would apply to get a cluster on the lab.
package blueprint

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	labv1 "github.com/drover-capi/drover/test/lab/api/v1alpha1"
	"github.com/drover-capi/drover/test/lab/control"
)

// The RKE2 releases that a cluster starts on and is upgraded to.
const (
	Version     = control.Release
	NextVersion = control.NextRelease
)

// Blueprint is a cluster's objects, which all bear its name. They may be edited until Create.
type Blueprint struct {
	Cluster         *clusterv1.Cluster
	LabCluster      *labv1.LabCluster
	MachineTemplate *labv1.LabMachineTemplate
	ControlPlane    *controlplanev1.RKE2ControlPlane
	// Extra holds the workers' objects and anything else to create first.
	Extra []client.Object
}

// New returns a cluster of servers alone.
func New(name types.NamespacedName, servers int32) *Blueprint {
	meta := metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name}
	b := &Blueprint{
		LabCluster:      &labv1.LabCluster{ObjectMeta: meta},
		MachineTemplate: &labv1.LabMachineTemplate{ObjectMeta: meta},
		ControlPlane:    &controlplanev1.RKE2ControlPlane{ObjectMeta: meta},
		Cluster:         &clusterv1.Cluster{ObjectMeta: meta},
	}
	b.Cluster.Spec = clusterv1.ClusterSpec{
		InfrastructureRef: b.ref(labv1.GroupVersion.Group, "LabCluster"),
		ControlPlaneRef:   b.ref(controlplanev1.GroupVersion.Group, "RKE2ControlPlane"),
	}
	b.ControlPlane.Spec.Replicas, b.ControlPlane.Spec.Version = &servers, Version
	b.ControlPlane.Spec.RolloutStrategy = &controlplanev1.RolloutStrategy{Type: controlplanev1.RollingUpdateStrategyType}
	b.ControlPlane.Spec.MachineTemplate.Spec.InfrastructureRef = b.ref(labv1.GroupVersion.Group, "LabMachineTemplate")
	return b
}

func (b *Blueprint) ref(group, kind string) clusterv1.ContractVersionedObjectReference {
	return clusterv1.ContractVersionedObjectReference{APIGroup: group, Kind: kind, Name: b.Cluster.Name}
}

// AddWorkers adds a MachineDeployment, and returns it.
func (b *Blueprint) AddWorkers(replicas int32) *clusterv1.MachineDeployment {
	cluster := b.Cluster.Name
	meta := metav1.ObjectMeta{Namespace: b.Cluster.Namespace, Name: cluster + "-worker"}
	workers := &clusterv1.MachineDeployment{ObjectMeta: meta, Spec: clusterv1.MachineDeploymentSpec{
		ClusterName: cluster,
		Replicas:    &replicas,
		Template: clusterv1.MachineTemplateSpec{Spec: clusterv1.MachineSpec{
			ClusterName:       cluster,
			Version:           b.ControlPlane.Spec.Version,
			InfrastructureRef: b.ref(labv1.GroupVersion.Group, "LabMachineTemplate"),
			Bootstrap: clusterv1.Bootstrap{ConfigRef: clusterv1.ContractVersionedObjectReference{
				APIGroup: bootstrapv1.GroupVersion.Group, Kind: "RKE2ConfigTemplate", Name: meta.Name,
			}},
		}},
	}}
	b.Extra = append(b.Extra, &bootstrapv1.RKE2ConfigTemplate{ObjectMeta: meta}, workers)
	return workers
}

// UseBucket has snapshots go to a folder of a bucket.
func (b *Blueprint) UseBucket(bucket control.Bucket, folder string) {
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: b.Cluster.Namespace, Name: b.Cluster.Name + "-s3"},
		StringData: map[string]string{"aws_access_key_id": bucket.AccessKey, "aws_secret_access_key": bucket.SecretKey, "ca.pem": string(bucket.CA)},
	}
	b.Extra = append(b.Extra, secret)
	b.ControlPlane.Spec.ServerConfig.Etcd.BackupConfig.S3 = &controlplanev1.EtcdS3{
		Endpoint: bucket.Endpoint, Bucket: bucket.Name, Folder: folder, EnforceSSLVerify: true,
		S3CredentialSecret: &corev1.ObjectReference{Name: secret.Name}, EndpointCASecret: &corev1.ObjectReference{Name: secret.Name},
	}
}

// Create creates the cluster's namespace, if need be, and its objects.
func (b *Blueprint) Create(ctx context.Context, c client.Client) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: b.Cluster.Namespace}}
	if err := c.Create(ctx, namespace); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("creating namespace %s: %w", namespace.Name, err)
	}
	return createAll(ctx, c, append(b.Extra, b.LabCluster, b.MachineTemplate, b.ControlPlane, b.Cluster))
}

func createAll(ctx context.Context, c client.Client, objects []client.Object) error {
	for _, object := range objects {
		if err := c.Create(ctx, object); err != nil {
			return fmt.Errorf("creating %T %s: %w", object, object.GetName(), err)
		}
	}
	return nil
}

// NewClient returns a client that knows every kind of a blueprint, and Kubernetes' own.
func NewClient(config *rest.Config) (client.Client, error) {
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, clusterv1.AddToScheme, runtimev1.AddToScheme, labv1.AddToScheme,
		bootstrapv1.AddToScheme, controlplanev1.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.QPS = -1
	return client.New(config, client.Options{Scheme: scheme})
}
