package v1beta1_test

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/randfill"

	"github.com/drover-capi/drover/bootstrap/api/v1beta1"
	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
)

const rounds = 1000

func filler() *randfill.Filler {
	return randfill.NewWithSeed(1).NumElements(0, 2).Funcs(func(*metav1.TypeMeta, randfill.Continue) {})
}

func TestConfigsRoundTrip(t *testing.T) {
	g, fill := NewWithT(t), filler()
	for range rounds {
		var hub, hubAfter bootstrapv1.RKE2Config
		var spoke, spokeAfter v1beta1.RKE2Config

		fill.Fill(&hub)
		g.Expect(spoke.ConvertFrom(hub.DeepCopy())).To(Succeed())
		g.Expect(spoke.ConvertTo(&hubAfter)).To(Succeed())
		g.Expect(hubAfter).To(Equal(hub))

		fill.Fill(&spoke)
		g.Expect(spoke.DeepCopy().ConvertTo(&hub)).To(Succeed())
		g.Expect(spokeAfter.ConvertFrom(&hub)).To(Succeed())
		spoke.Status.Conditions, spoke.Status.FailureReason, spoke.Status.FailureMessage = nil, "", ""
		g.Expect(spokeAfter).To(Equal(spoke))
	}
}

func TestTemplatesRoundTrip(t *testing.T) {
	g, fill := NewWithT(t), filler()
	for range rounds {
		var hub, hubAfter bootstrapv1.RKE2ConfigTemplate
		var spoke v1beta1.RKE2ConfigTemplate

		fill.Fill(&hub)
		g.Expect(spoke.ConvertFrom(hub.DeepCopy())).To(Succeed())
		g.Expect(spoke.ConvertTo(&hubAfter)).To(Succeed())
		g.Expect(hubAfter).To(Equal(hub))
	}
}
