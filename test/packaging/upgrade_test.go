package packaging_test

import (
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "sigs.k8s.io/cluster-api/util/yaml"
)

func components(g Gomega, provider string) []unstructured.Unstructured {
	objects, err := utilyaml.ToUnstructured(fill(g, released(g, filepath.Join(provider+"-rke2", "*", provider+"-components.yaml"))[0]))
	g.Expect(err).NotTo(HaveOccurred())
	return objects
}

// An upgrade deletes and recreates most objects, but patches ClusterRoleBindings in place, and their role cannot change.
func TestBindingsKeepTheirRoles(t *testing.T) {
	g := NewWithT(t)
	installed := map[string]map[string]string{
		"CAPRKE2 v0.22 to v0.25": {
			"rke2-bootstrap-manager-rolebinding":     "rke2-bootstrap-manager-role",
			"rke2-control-plane-manager-rolebinding": "rke2-control-plane-aggregated-manager-role",
		},
		"Drover's first release": {
			"rke2-bootstrap-manager-rolebinding":                "rke2-bootstrap-manager-role",
			"rke2-control-plane-manager-rolebinding":            "rke2-control-plane-manager-role",
			"rke2-control-plane-aggregated-manager-rolebinding": "rke2-control-plane-aggregated-manager-role",
		},
	}
	var compared int
	for _, object := range append(components(g, "bootstrap"), components(g, "control-plane")...) {
		role, _, _ := unstructured.NestedString(object.Object, "roleRef", "name")
		for release, roles := range installed {
			if before, both := roles[object.GetName()]; both {
				g.Expect(role).To(Equal(before), "the role of %s in %s", object.GetName(), release)
				compared++
			}
		}
	}
	g.Expect(compared).NotTo(BeZero())
}

// Cluster API chooses the paths of a ClusterClass's fields by the contract that lists its templates' version.
func TestEachVersionHasItsOwnContract(t *testing.T) {
	g := NewWithT(t)
	var labels []map[string]string
	for _, object := range append(components(g, "bootstrap"), components(g, "control-plane")...) {
		if object.GetKind() == "CustomResourceDefinition" {
			labels = append(labels, object.GetLabels())
		}
	}
	g.Expect(labels).To(HaveEach(And(
		HaveKeyWithValue("cluster.x-k8s.io/v1beta1", "v1beta1"), HaveKeyWithValue("cluster.x-k8s.io/v1beta2", "v1beta2"))))
}
