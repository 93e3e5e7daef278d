package objects_test

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/pkg/manager"
)

func TestMetadataThatCAPRKE2CopiedFollowsTheTemplate(t *testing.T) {
	g := NewWithT(t)
	inv := newInventory()
	inv.Cluster.Name = "prod"
	inv.ControlPlane.Spec.MachineTemplate.ObjectMeta.Labels = map[string]string{"kept": "x"}
	applied := func(by, metadata string) metav1.ManagedFieldsEntry {
		return metav1.ManagedFieldsEntry{Manager: by, Operation: metav1.ManagedFieldsOperationApply, FieldsV1: metav1.NewFieldsV1(`{"f:metadata":` + metadata + `}`)}
	}
	machine := &clusterv1.Machine{ObjectMeta: metav1.ObjectMeta{
		Labels:      map[string]string{"kept": "x", "dropped": "x", "foreign": "x", clusterv1.ClusterNameLabel: "prod"},
		Annotations: map[string]string{"dropped": "x", controlplanev1.ServerConfigAnnotation: "{}"},
		ManagedFields: []metav1.ManagedFieldsEntry{
			applied("rke2controlplane", `{"f:labels":{"f:kept":{},"f:dropped":{},"f:`+clusterv1.ClusterNameLabel+`":{}},`+
				`"f:annotations":{"f:dropped":{},"f:`+controlplanev1.ServerConfigAnnotation+`":{}}}`),
			applied("kubectl", `{"f:labels":{"f:foreign":{}}}`),
		},
	}}
	g.Expect(manager.ClientOptions("", nil).Cache.DefaultTransform(machine)).To(HaveField("ManagedFields", HaveLen(1)))

	objects.SyncMetadata(inv, machine)
	g.Expect(machine.Labels).To(And(HaveKey("kept"), HaveKey("foreign"), HaveKey(clusterv1.ClusterNameLabel), Not(HaveKey("dropped"))))
	g.Expect(machine.Annotations).To(And(HaveKey(controlplanev1.ServerConfigAnnotation), Not(HaveKey("dropped"))))
}
