package controller_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
)

type warningList []string

func (w *warningList) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	*w = append(*w, text)
}

var _ = Describe("Admission", func() {
	var (
		c        *cluster
		user     client.Client
		warnings warningList
	)
	BeforeEach(func() {
		c, warnings = newCluster(), nil
		config := rest.CopyConfig(env.Config)
		config.WarningHandlerWithContext = &warnings
		var err error
		user, err = client.New(config, client.Options{Scheme: env.Client.Scheme()})
		Expect(err).NotTo(HaveOccurred())
	})
	objects := func(spec string) (*bootstrapv1.RKE2Config, *bootstrapv1.RKE2ConfigTemplate) {
		config := c.planned("w", false, spec).config
		template := &bootstrapv1.RKE2ConfigTemplate{ObjectMeta: c.meta("w")}
		template.Spec.Template.Spec = *config.Spec.DeepCopy()
		return config, template
	}

	It("defaults the format", func(ctx SpecContext) {
		config, template := objects("")
		Expect(user.Create(ctx, config)).To(Succeed())
		Expect(user.Create(ctx, template)).To(Succeed())
		Expect(config.Spec.AgentConfig.Format).To(Equal(bootstrapv1.CloudConfig))
		Expect(template.Spec.Template.Spec.AgentConfig.Format).To(Equal(bootstrapv1.CloudConfig))
		Expect(warnings).To(BeEmpty())
	})

	It("refuses an option that Drover owns, by its path in each kind", func(ctx SpecContext) {
		config, template := objects("agentConfig: {extraConfig: {server: 'https://192.0.2.9:9345'}}")
		Expect(user.Create(ctx, config)).To(MatchError(ContainSubstring(" spec.agentConfig.extraConfig[server]: Forbidden")))
		Expect(user.Create(ctx, template)).To(MatchError(ContainSubstring(" spec.template.spec.agentConfig.extraConfig[server]: Forbidden")))

		config, _ = objects("")
		Expect(user.Create(ctx, config)).To(Succeed())
		config.Spec.AgentConfig.ExtraConfig = template.Spec.Template.Spec.AgentConfig.ExtraConfig
		Expect(user.Update(ctx, config)).To(MatchError(ContainSubstring("Forbidden")))
	})

	It("warns about the spec when it is written, and not again for metadata", func(ctx SpecContext) {
		config, _ := objects("agentConfig: {nodeName: a, nodeAnnotations: {a: b}, resolvConf: {name: dns, namespace: other}}")
		Expect(user.Create(ctx, config)).To(Succeed())
		Expect(warnings).To(ConsistOf(
			HavePrefix("spec.agentConfig.nodeName: has no effect"),
			HavePrefix("spec.agentConfig.nodeAnnotations: has no effect"),
			HavePrefix(`spec.agentConfig.resolvConf.namespace: "other" is another namespace`),
		))
		config.Labels = map[string]string{"a": "b"}
		Expect(user.Update(ctx, config)).To(Succeed())
		Expect(warnings).To(HaveLen(3))
	})

	It("has nothing against a server's nodeAnnotations", func(ctx SpecContext) {
		config, _ := objects("agentConfig: {nodeAnnotations: {a: b}}")
		config.Labels = map[string]string{clusterv1.MachineControlPlaneLabel: ""}
		Expect(user.Create(ctx, config)).To(Succeed())
		Expect(warnings).To(BeEmpty())
	})
})
