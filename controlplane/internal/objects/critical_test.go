package objects_test

import (
	"testing"

	. "github.com/onsi/gomega"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
)

func TestANewServerAgreesWithTheRunningOnesAboutTheCloudController(t *testing.T) {
	const v135, v136, later = "v1.35.7+rke2r1", "v1.36.3+rke2r1", "v1.36.4+rke2r1"
	for name, c := range map[string]struct {
		from, to string
		// inherited servers record the spec as it is, as those of CAPRKE2 and of our first release do.
		inherited, disabled, inPlace bool
	}{
		"inherited from v1.35":         {from: v135, to: v136, inherited: true, disabled: true},
		"inherited, and born on v1.36": {from: v136, to: later, inherited: true, inPlace: true},
		"made on v1.35":                {from: v135, to: v136, disabled: true, inPlace: true},
		"made on v1.36":                {from: v136, to: later, disabled: true, inPlace: true},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			inv := newInventory()
			cp := inv.ControlPlane
			cp.Spec.Version, cp.Spec.ServerConfig.CloudProviderName = c.from, "external"
			old := serverOf(g, inv)
			if c.inherited {
				g.Expect(objects.ServerConfig.Write(old.Machine, &cp.Spec.ServerConfig)).To(Succeed())
			}
			old.Machine.Status.NodeRef.Name, inv.Servers = "a", []*objects.Server{old}
			g.Expect(objects.Differences(cp, old)).To(BeEmpty())

			cp.Spec.Version = c.to
			g.Expect(objects.Conflicts(inv, old)).To(BeEmpty())
			g.Expect(objects.Coverable(objects.Differences(cp, old))).To(Equal(c.inPlace))
			next := serverOf(g, inv)
			g.Expect(objects.Differences(cp, next)).To(BeEmpty())
			var want []controlplanev1.KubernetesComponent
			if c.disabled {
				want = append(want, controlplanev1.CloudController)
			}
			g.Expect(objects.ServerConfigOf(cp, next.Machine).DisableComponents.KubernetesComponents).To(Equal(want))
		})
	}
}

func TestTheDomainThatAClusterWasFoundedWithIsCritical(t *testing.T) {
	g := NewWithT(t)
	inv := newInventory()
	inv.ControlPlane.Annotations = map[string]string{controlplanev1.ServiceDomainAnnotation: "corp"}
	server := serverOf(g, inv)
	inv.ControlPlane.Spec.ServerConfig.ClusterDomain = "corp"
	g.Expect(objects.Conflicts(inv, server)).To(BeEmpty())
	inv.ControlPlane.Spec.ServerConfig.ClusterDomain = "cluster.local"
	g.Expect(objects.Conflicts(inv, server)).To(ConsistOf(ContainSubstring(`from "corp" to "cluster.local"`)))
}
