package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/pkg/manifest"
	"github.com/drover-capi/drover/pkg/render"
)

// catalog is the input, as it would be once applied.
type catalog []manifest.Object

func newCatalog(objects []manifest.Object, namespace string) catalog {
	var c catalog
	index := map[manifest.ID]int{}
	for _, object := range objects {
		object.SetNamespace(cmp.Or(object.GetNamespace(), namespace))
		id := object.ID()
		if i, again := index[id]; again && object.GetName() != "" {
			c[i] = object
			continue
		}
		index[id], c = len(c), append(c, object)
	}
	return c
}

func fullName(object manifest.Object) string { return object.GetNamespace() + "/" + object.GetName() }

func (c catalog) where(wanted func(manifest.Object) bool) catalog {
	return slices.DeleteFunc(slices.Clone(c), func(o manifest.Object) bool { return !wanted(o) })
}

func (c catalog) ofKind(group string, kinds ...string) catalog {
	return c.where(func(o manifest.Object) bool {
		return slices.ContainsFunc(kinds, func(kind string) bool { return o.Is(group, kind) })
	})
}

func (c catalog) in(namespace string) catalog {
	return c.where(func(o manifest.Object) bool { return o.GetNamespace() == namespace })
}

// named returns the objects with this name, or all of them if name is empty.
func (c catalog) named(name string) catalog {
	return c.where(func(o manifest.Object) bool { return name == "" || name == o.GetName() || name == fullName(o) })
}

// or falls back on other objects if there are none of these.
func (c catalog) or(other catalog) catalog {
	if len(c) > 0 {
		return c
	}
	return other
}

func (c catalog) String() string {
	names := make([]string, len(c))
	for i, object := range c {
		names[i] = object.GetKind() + " " + fullName(object)
	}
	return strings.Join(names, ", ")
}

func (c catalog) referenced(ref render.Ref) catalog {
	return c.ofKind(corev1.GroupName, string(ref.Kind)).in(ref.Namespace).named(ref.Name)
}

func (c catalog) lookup(_ context.Context, ref render.Ref) (map[string][]byte, bool, error) {
	found := c.referenced(ref)
	if len(found) == 0 || found[0].Encrypted() {
		return nil, false, nil
	}
	var typed client.Object = &corev1.ConfigMap{}
	if ref.Kind == render.Secret {
		typed = &corev1.Secret{}
	}
	if err := found[0].Decode(typed); err != nil {
		return nil, false, fmt.Errorf("its values must be strings, and base64 in a Secret's data: %w", err)
	}
	return render.DataOf(typed), true, nil
}

// These are the parts of Cluster API's kinds that matter here, which all their versions share.
type (
	nameRef struct {
		Name string `json:"name"`
	}
	clusterParts struct {
		Spec struct {
			ClusterNetwork struct {
				Pods          clusterv1.NetworkRanges `json:"pods"`
				Services      clusterv1.NetworkRanges `json:"services"`
				ServiceDomain string                  `json:"serviceDomain"`
			} `json:"clusterNetwork"`
			ControlPlaneEndpoint struct {
				Host string `json:"host"`
			} `json:"controlPlaneEndpoint"`
			ControlPlaneRef nameRef `json:"controlPlaneRef"`
			Topology        struct {
				Version string `json:"version"`
			} `json:"topology"`
		} `json:"spec"`
	}
	machineSpecParts struct {
		ClusterName string `json:"clusterName"`
		Version     string `json:"version"`
		Bootstrap   struct {
			ConfigRef nameRef `json:"configRef"`
		} `json:"bootstrap"`
	}
	machinesParts struct {
		Spec struct {
			machineSpecParts

			Template struct {
				Spec machineSpecParts `json:"spec"`
			} `json:"template"`
		} `json:"spec"`
	}
)

// userOf returns the cluster and the version of the machines that boot from a config or template.
func (c catalog) userOf(config manifest.Object) (cluster, version string) {
	for _, object := range c.ofKind(clusterv1.GroupVersion.Group,
		"MachineDeployment", "MachinePool", "MachineSet", "Machine",
	).in(config.GetNamespace()) {
		var machines machinesParts
		if object.Decode(&machines) != nil {
			continue
		}
		for _, spec := range []machineSpecParts{machines.Spec.machineSpecParts, machines.Spec.Template.Spec} {
			if spec.Bootstrap.ConfigRef.Name == config.GetName() {
				return cmp.Or(machines.Spec.ClusterName, spec.ClusterName), spec.Version
			}
		}
	}
	return config.GetLabels()[clusterv1.ClusterNameLabel], ""
}

func controlPlaneNameOf(cluster manifest.Object) string {
	var parts clusterParts
	_ = cluster.Decode(&parts) // The Cluster that is chosen is decoded again, and its faults reported.
	return parts.Spec.ControlPlaneRef.Name
}
