package v1beta1_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/conversion"
	"sigs.k8s.io/randfill"

	"github.com/drover-capi/drover/controlplane/api/v1beta1"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

const rounds = 1000

// filler makes arbitrary objects, with valid durations and references.
func filler() *randfill.Filler {
	return randfill.NewWithSeed(1).NumElements(0, 2).Funcs(
		func(*metav1.TypeMeta, randfill.Continue) {},
		func(m *metav1.ObjectMeta, c randfill.Continue) {
			m.Namespace, m.Name = "fleet", c.String(0)
			m.Annotations = map[string]string{"owner": c.String(0)}
		},
		func(d *v1beta1.Duration, c randfill.Continue) {
			*d = v1beta1.Duration(strconv.Itoa(c.Intn(500)) + []string{"ms", "s", "m", "h"}[c.Intn(4)])
		},
		func(ref *clusterv1.ContractVersionedObjectReference, c randfill.Continue) {
			*ref = clusterv1.ContractVersionedObjectReference{APIGroup: "infra.example", Kind: c.String(0), Name: c.String(0)}
		},
		func(ref *corev1.ObjectReference, c randfill.Continue) {
			c.FillNoCustom(ref)
			ref.APIVersion = "infra.example/v7"
		},
	)
}

func roundTrips[H, S any, Hub interface {
	*H
	conversion.Hub
}, Spoke interface {
	*S
	conversion.Convertible
}](t *testing.T, unstored cmp.Option) {
	t.Helper()
	g, fill := NewWithT(t), filler()
	record := cmpopts.IgnoreMapEntries(func(key string, _ any) bool { return strings.HasPrefix(key, "v1beta1.rke2.") })
	for range rounds {
		hub, via, hubAfter := Hub(new(H)), Spoke(new(S)), Hub(new(H))
		fill.Fill(hub)
		g.Expect(via.ConvertFrom(hub.DeepCopyObject().(Hub))).To(Succeed())
		g.Expect(via.ConvertTo(hubAfter)).To(Succeed())
		g.Expect(hubAfter).To(BeComparableTo(hub, cmpopts.EquateEmpty(), record))

		spoke, stored, spokeAfter := Spoke(new(S)), Hub(new(H)), Spoke(new(S))
		fill.Fill(spoke)
		g.Expect(spoke.DeepCopyObject().(Spoke).ConvertTo(stored)).To(Succeed())
		g.Expect(spokeAfter.ConvertFrom(stored)).To(Succeed())
		g.Expect(spokeAfter).To(BeComparableTo(spoke, cmpopts.EquateEmpty(), record, unstored))
	}
}

func TestControlPlanesRoundTrip(t *testing.T) {
	roundTrips[controlplanev1.RKE2ControlPlane, v1beta1.RKE2ControlPlane](t, cmpopts.IgnoreFields(v1beta1.RKE2ControlPlaneStatus{},
		"Ready", "ReadyReplicas", "UpdatedReplicas", "UnavailableReplicas", "Conditions", "DataSecretName", "FailureReason", "FailureMessage"))
}

func TestTemplatesRoundTrip(t *testing.T) {
	roundTrips[controlplanev1.RKE2ControlPlaneTemplate, v1beta1.RKE2ControlPlaneTemplate](t, cmpopts.IgnoreTypes(v1beta1.RKE2ControlPlaneStatus{}))
}

func TestOldStatusFieldsAreDerived(t *testing.T) {
	g := NewWithT(t)
	var old v1beta1.RKE2ControlPlane
	g.Expect(old.ConvertFrom(&controlplanev1.RKE2ControlPlane{Status: controlplanev1.RKE2ControlPlaneStatus{
		Conditions: []metav1.Condition{{Type: "Available", Status: metav1.ConditionTrue}},
		Replicas:   new(int32(5)), ReadyReplicas: new(int32(4)), AvailableReplicas: new(int32(3)), UpToDateReplicas: new(int32(1)),
	}})).To(Succeed())
	g.Expect(old.Status).To(And(HaveField("Ready", true), HaveField("ReadyReplicas", int32(4)),
		HaveField("UnavailableReplicas", int32(2)), HaveField("UpdatedReplicas", int32(1))))
}

func TestNoTimeoutBecomesUnlimited(t *testing.T) {
	g := NewWithT(t)
	for timeout, seconds := range map[v1beta1.Duration]int32{"0": 0, "1ms": 1, "-1ms": -1, "1m": 60, "999999h": 1<<31 - 1} {
		old := v1beta1.RKE2ControlPlane{Spec: v1beta1.RKE2ControlPlaneSpec{NodeDrainTimeout: timeout}}
		var stored controlplanev1.RKE2ControlPlane
		g.Expect(old.ConvertTo(&stored)).To(Succeed())
		g.Expect(stored.Spec.MachineTemplate.Spec.Deletion.NodeDrainTimeoutSeconds).To(HaveValue(Equal(seconds)), "from %s", timeout)
	}
}

// The first release kept one annotation, and listed in it the successor that it had filled in from a retired field.
func TestRetiredFieldsOfTheFirstReleaseStillStandIn(t *testing.T) {
	g := NewWithT(t)
	const ref = `{"kind":"Host","name":"small","apiVersion":"infra.example/v7"}`
	var stored controlplanev1.RKE2ControlPlane
	stored.Annotations = map[string]string{
		"rke2.controlplane.cluster.x-k8s.io/v1beta1-fields": `{"infrastructureRef":` + ref + `,"nodeDrainTimeout":"5m","machineRef":` + ref + `,"machineDetach":"90s"}`,
	}
	machine := &stored.Spec.MachineTemplate.Spec
	machine.InfrastructureRef = clusterv1.ContractVersionedObjectReference{APIGroup: "infra.example", Kind: "Host", Name: "small"}
	machine.Deletion = controlplanev1.MachineDeletion{NodeDrainTimeoutSeconds: new(int32(300)), NodeVolumeDetachTimeoutSeconds: new(int32(90))}

	var old v1beta1.RKE2ControlPlane
	g.Expect(old.ConvertFrom(&stored)).To(Succeed())
	g.Expect(old.Spec.NodeDrainTimeout).To(BeEquivalentTo("5m"))
	g.Expect(old.Spec.MachineTemplate).To(Equal(v1beta1.MachineTemplate{NodeVolumeDetachTimeout: "90s"}))

	old.Spec.InfrastructureRef.Name, old.Spec.NodeDrainTimeout = "large", "10m"
	g.Expect(old.ConvertTo(&stored)).To(Succeed())
	g.Expect(machine.InfrastructureRef.Name).To(Equal("large"))
	g.Expect(machine.Deletion.NodeDrainTimeoutSeconds).To(HaveValue(BeEquivalentTo(600)))
	g.Expect(stored.Annotations).NotTo(HaveKey("rke2.controlplane.cluster.x-k8s.io/v1beta1-fields"))
}
