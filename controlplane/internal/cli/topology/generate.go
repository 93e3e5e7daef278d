package topology

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/cluster-api/exp/topology/desiredstate"
	"sigs.k8s.io/cluster-api/exp/topology/scope"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Generate returns the objects of a Cluster that has its defaults, once its servers run the topology's version.
// Its workers ran workersVersion until then. Names that Cluster API would draw at random are the same in every call.
func (c *Class) Generate(
	ctx context.Context, cluster *clusterv1.Cluster, workersVersion string,
) (*scope.ClusterState, error) {
	cluster = c.withReferences(cluster)
	s := scope.New(cluster)
	// Concurrency is unlimited, so that the result shows all workers upgraded.
	s.UpgradeTracker = scope.NewUpgradeTracker(
		scope.MaxMDUpgradeConcurrency(math.MaxInt), scope.MaxMPUpgradeConcurrency(math.MaxInt),
	)
	// The generator writes to the templates that it is given.
	s.Blueprint = c.blueprint(func(ref clusterv1.ClusterClassTemplateReference) *unstructured.Unstructured {
		return c.templates[ref].DeepCopy()
	})
	s.Blueprint.Topology = cluster.Spec.Topology
	s.Current.ControlPlane = &scope.ControlPlaneState{Object: c.runningControlPlane(cluster)}
	s.Current.MachineDeployments, s.Current.MachinePools = scope.MachineDeploymentsStateMap{}, scope.MachinePoolsStateMap{}

	named := func(name string) (metav1.ObjectMeta, clusterv1.MachineTemplateSpec) {
		ref := clusterv1.ContractVersionedObjectReference{Name: cluster.Name + "-" + name}
		return metav1.ObjectMeta{Namespace: cluster.Namespace, Name: ref.Name}, clusterv1.MachineTemplateSpec{
			Spec: clusterv1.MachineSpec{
				Version: workersVersion, InfrastructureRef: ref, Bootstrap: clusterv1.Bootstrap{ConfigRef: ref},
			},
		}
	}
	exists := &unstructured.Unstructured{}
	for _, workers := range cluster.Spec.Topology.Workers.MachineDeployments {
		current := &clusterv1.MachineDeployment{}
		current.ObjectMeta, current.Spec.Template = named(workers.Name)
		s.Current.MachineDeployments[workers.Name] = &scope.MachineDeploymentState{
			Object: current, BootstrapTemplate: exists, InfrastructureMachineTemplate: exists,
		}
	}
	for _, pool := range cluster.Spec.Topology.Workers.MachinePools {
		current := &clusterv1.MachinePool{}
		current.ObjectMeta, current.Spec.Template = named(pool.Name)
		s.Current.MachinePools[pool.Name] = &scope.MachinePoolState{
			Object: current, BootstrapObject: exists, InfrastructureMachinePoolObject: exists,
		}
	}

	// The generator demands a ClusterCache, but uses it only for MachinePools that have Nodes.
	generator, err := desiredstate.NewGenerator(atRest{}, struct{ clustercache.ClusterCache }{}, nil, nil, nil)
	if err != nil {
		return nil, err
	}
	return generator.Generate(prepare(ctx), s)
}

// Upgrades lists the versions through which Cluster API takes the servers from one version to another.
func (c *Class) Upgrades(ctx context.Context, from, to string) ([]string, error) {
	switch spec := &c.class.Spec; {
	case from == to:
		return nil, nil
	case spec.Upgrade.External.GenerateUpgradePlanExtension != "":
		return nil, fmt.Errorf("the upgrade plan of ClusterClass %s is external, and only Cluster API can ask for it",
			c.class.Name)
	case len(spec.KubernetesVersions) > 0:
		versions, _, err := desiredstate.GetUpgradePlanFromClusterClassVersions(spec.KubernetesVersions)(ctx, to, from, from)
		return versions, err
	}
	return []string{to}, nil
}

// withReferences returns a copy that names its control plane and infrastructure, as a Cluster that runs does.
func (c *Class) withReferences(cluster *clusterv1.Cluster) *clusterv1.Cluster {
	cluster = cluster.DeepCopy()
	fill := func(ref *clusterv1.ContractVersionedObjectReference, template clusterv1.ClusterClassTemplateReference) {
		ref.APIGroup, ref.Kind =
			template.GroupVersionKind().Group, strings.TrimSuffix(template.Kind, clusterv1.TemplateSuffix)
		ref.Name = cmp.Or(ref.Name, cluster.Name)
	}
	fill(&cluster.Spec.ControlPlaneRef, c.class.Spec.ControlPlane.TemplateRef)
	fill(&cluster.Spec.InfrastructureRef, c.class.Spec.Infrastructure.TemplateRef)
	return cluster
}

// runningControlPlane returns a control plane at rest, with only the fields that Cluster API reads under either
// contract.
func (c *Class) runningControlPlane(cluster *clusterv1.Cluster) *unstructured.Unstructured {
	version := cluster.Spec.Topology.Version
	machines := map[string]any{
		"apiGroup": "infrastructure", "apiVersion": "infrastructure/v1", "kind": "Template",
		"namespace": cluster.Namespace, "name": cluster.Name,
	}
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": c.class.Spec.ControlPlane.TemplateRef.APIVersion, "kind": cluster.Spec.ControlPlaneRef.Kind,
		"metadata": map[string]any{"namespace": cluster.Namespace, "name": cluster.Spec.ControlPlaneRef.Name},
		"spec": map[string]any{
			"version": version,
			"machineTemplate": map[string]any{
				"infrastructureRef": machines,
				"spec":              map[string]any{"infrastructureRef": machines},
			},
		},
		"status": map[string]any{"version": version},
	}}
}

// atRest is a management cluster in which nothing is under way. Cluster API's code only reads from it.
type atRest struct {
	client.Client

	classes      []*Class
	controlPlane *unstructured.Unstructured
}

func (r atRest) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	switch into := into.(type) {
	case *metav1.PartialObjectMetadata:
		// This is the CRD of RKE2ControlPlanes, whose labels say which contract each version serves.
		into.Labels = map[string]string{"cluster.x-k8s.io/v1beta1": "v1beta1", "cluster.x-k8s.io/v1beta2": "v1beta2"}
		return nil
	case *unstructured.Unstructured:
		r.controlPlane.DeepCopyInto(into)
		return nil
	case *clusterv1.ClusterClass:
		for _, class := range r.classes {
			if client.ObjectKeyFromObject(class.class) == key {
				class.class.DeepCopyInto(into)
				return nil
			}
		}
	}
	return fmt.Errorf("%T %s is not at hand", into, key)
}

func (atRest) List(context.Context, client.ObjectList, ...client.ListOption) error {
	return nil
}
