package observe_test

import (
	"flag"
	"os"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/yaml"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/observe"
)

var inherited = flag.String("inherited", "testdata/caprke2.yaml", "The objects of one cluster at rest, as CAPRKE2 stored them.")

func TestInheritedMachinesAreOursAndUpToDate(t *testing.T) {
	g := NewWithT(t)
	text, err := os.ReadFile(*inherited)
	g.Expect(err).NotTo(HaveOccurred())
	documents, err := yaml.ToUnstructured(text)
	g.Expect(err).NotTo(HaveOccurred())
	// An empty name stands for the only one of its kind.
	decode := func(kind, name string, into any) {
		for _, object := range documents {
			if object.GetKind() == kind && (name == "" || object.GetName() == name) {
				g.Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, into)).To(Succeed())
				return
			}
		}
		t.Fatalf("there is no %s %s", kind, name)
	}

	inv := &objects.Inventory{ControlPlane: &controlplanev1.RKE2ControlPlane{}, Cluster: &clusterv1.Cluster{}}
	decode("RKE2ControlPlane", "", inv.ControlPlane)
	decode("Cluster", "", inv.Cluster)
	for _, object := range documents {
		if object.GetKind() != "Machine" {
			continue
		}
		server := &objects.Server{Machine: &clusterv1.Machine{}, Config: &bootstrapv1.RKE2Config{}, Infrastructure: &metav1.PartialObjectMetadata{}}
		decode("Machine", object.GetName(), server.Machine)
		decode("RKE2Config", server.Machine.Spec.Bootstrap.ConfigRef.Name, server.Config)
		decode(server.Machine.Spec.InfrastructureRef.Kind, server.Machine.Spec.InfrastructureRef.Name, server.Infrastructure)
		inv.Servers = append(inv.Servers, server)
	}

	observed := observe.Describe(inv, time.Now())
	g.Expect(observed.Initialized).To(BeTrue())
	g.Expect(observed.Machines).To(HaveLen(observed.Spec.Replicas))
	g.Expect(observed.Machines).To(HaveEach(And(
		HaveField("Orphan", false), HaveField("Foreign", ""), HaveField("Hooks.Member", true),
		HaveField("Differences", BeEmpty()), HaveField("Conflicts", BeEmpty()),
	)))
}
