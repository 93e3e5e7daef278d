package webhook_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

var _ = Describe("Deleting a control plane without its Machines", func() {
	It("is refused while a server leaves, even if its owner reference has the UID from before a backup", func(ctx SpecContext) {
		cp := controlPlane("{}")
		cluster := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "prod"}}
		cluster.Spec.ControlPlaneRef = clusterv1.ContractVersionedObjectReference{
			APIGroup: controlplanev1.GroupVersion.Group, Kind: controlplanev1.Kind, Name: cp.Name,
		}
		Expect(user.Create(ctx, cluster)).To(Succeed())
		Expect(controllerutil.SetControllerReference(cluster, cp, user.Scheme())).To(Succeed())
		cp.Annotations = map[string]string{controlplanev1.InitializedAnnotation: ""}
		Expect(user.Create(ctx, cp)).To(Succeed())
		backedUp := cp.DeepCopy()
		backedUp.UID = "earlier"
		machine := addMachine(ctx, backedUp, cp.Spec.Version)
		orphan := func() error {
			return user.Delete(ctx, cp, client.PropagationPolicy(metav1.DeletePropagationOrphan), client.DryRunAll)
		}
		Expect(orphan()).To(Succeed())

		Expect(user.Patch(ctx, machine, mergePatch("metadata: {finalizers: [example.com/held]}"))).To(Succeed())
		Expect(user.Delete(ctx, machine)).To(Succeed())
		Expect(orphan()).To(refusal("Machine " + machine.Name + " is being deleted"))
	})
})
