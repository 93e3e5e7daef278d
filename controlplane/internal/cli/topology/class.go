// Package topology computes what Cluster API makes of a Cluster and its ClusterClass, with Cluster API's own code.
// It contacts no cluster, and calls no runtime extension.
package topology

import (
	"cmp"
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/exp/topology/scope"
)

// Class is a ClusterClass with its templates.
type Class struct {
	class     *clusterv1.ClusterClass
	templates map[clusterv1.ClusterClassTemplateReference]*unstructured.Unstructured
}

// Templates returns a template in the namespace of the class, or fails.
type Templates func(context.Context, clusterv1.ClusterClassTemplateReference) (*unstructured.Unstructured, error)

// NewClass reads every template that a ClusterClass names. It reads them all even if one fails.
func NewClass(ctx context.Context, class *clusterv1.ClusterClass, templates Templates) (*Class, error) {
	c := &Class{
		class:     reconciled(class),
		templates: map[clusterv1.ClusterClassTemplateReference]*unstructured.Unstructured{},
	}
	var failure error
	c.blueprint(func(ref clusterv1.ClusterClassTemplateReference) *unstructured.Unstructured {
		if ref.IsDefined() {
			template, err := templates(ctx, ref)
			c.templates[ref], failure = template, cmp.Or(failure, err)
		}
		return nil
	})
	switch spec := &class.Spec; {
	case failure != nil:
		return nil, failure
	case !spec.Infrastructure.TemplateRef.IsDefined():
		return nil, fmt.Errorf("ClusterClass %s names no infrastructure", class.Name)
	case !spec.ControlPlane.TemplateRef.IsDefined() || spec.ControlPlane.TemplateRef.Kind != "RKE2ControlPlaneTemplate":
		return nil, fmt.Errorf("the control plane of ClusterClass %s is not RKE2's", class.Name)
	}
	return c, externalPatch(class)
}

// blueprint arranges the templates as Cluster API's generator takes them.
func (c *Class) blueprint(
	get func(clusterv1.ClusterClassTemplateReference) *unstructured.Unstructured,
) *scope.ClusterBlueprint {
	class := c.class.DeepCopy()
	spec := &class.Spec
	blueprint := &scope.ClusterBlueprint{
		ClusterClass:                  class,
		InfrastructureClusterTemplate: get(spec.Infrastructure.TemplateRef),
		ControlPlane: &scope.ControlPlaneBlueprint{
			Template:                      get(spec.ControlPlane.TemplateRef),
			InfrastructureMachineTemplate: get(spec.ControlPlane.MachineInfrastructure.TemplateRef),
			HealthCheck:                   spec.ControlPlane.HealthCheck,
		},
		MachineDeployments: map[string]*scope.MachineDeploymentBlueprint{},
		MachinePools:       map[string]*scope.MachinePoolBlueprint{},
	}
	for _, workers := range spec.Workers.MachineDeployments {
		blueprint.MachineDeployments[workers.Class] = &scope.MachineDeploymentBlueprint{
			Metadata: workers.Metadata, HealthCheck: workers.HealthCheck,
			BootstrapTemplate:             get(workers.Bootstrap.TemplateRef),
			InfrastructureMachineTemplate: get(workers.Infrastructure.TemplateRef),
		}
	}
	for _, pool := range spec.Workers.MachinePools {
		blueprint.MachinePools[pool.Class] = &scope.MachinePoolBlueprint{
			Metadata:                          pool.Metadata,
			BootstrapTemplate:                 get(pool.Bootstrap.TemplateRef),
			InfrastructureMachinePoolTemplate: get(pool.Infrastructure.TemplateRef),
		}
	}
	return blueprint
}

func externalPatch(class *clusterv1.ClusterClass) error {
	for _, patch := range class.Spec.Patches {
		if patch.External != nil {
			return fmt.Errorf("patch %q of ClusterClass %s is external, and only Cluster API can call it",
				patch.Name, class.Name)
		}
	}
	return nil
}

// reconciled returns a copy with the status that Cluster API gives a class whose variables are all inline.
func reconciled(class *clusterv1.ClusterClass) *clusterv1.ClusterClass {
	class = class.DeepCopy()
	class.Status = clusterv1.ClusterClassStatus{
		ObservedGeneration: class.Generation,
		Conditions: []metav1.Condition{
			{Type: clusterv1.ClusterClassVariablesReadyCondition, Status: metav1.ConditionTrue},
		},
	}
	for _, variable := range class.Spec.Variables {
		class.Status.Variables = append(class.Status.Variables, clusterv1.ClusterClassStatusVariable{
			Name: variable.Name,
			Definitions: []clusterv1.ClusterClassStatusVariableDefinition{
				{From: clusterv1.VariableDefinitionFromInline, Required: variable.Required, Schema: variable.Schema},
			},
		})
	}
	return class
}
