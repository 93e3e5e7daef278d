package e2e

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/test/blueprint"
	"github.com/drover-capi/drover/test/lab/timeline"
)

var _ = Describe("An etcd that fills up with history", Ordered, Label("recovery", "nospace"), func() {
	const quota = 32 * mebibyte
	c := sharedCluster(func(b *blueprint.Blueprint) {
		b.ControlPlane.Spec.ServerConfig.Etcd.CustomConfig = &bootstrapv1.ComponentConfig{ExtraArgs: []string{fmt.Sprint("quota-backend-bytes=", quota)}}
	})
	overwrite := func() error {
		put := &etcdserverpb.PutRequest{Key: []byte(fillerPrefix + "busy"), Value: make([]byte, mebibyte/4)}
		return callEtcd(c.inLab(), func(ctx context.Context, conn *grpc.ClientConn) error {
			_, err := etcdserverpb.NewKVClient(conn).Put(ctx, put)
			return err
		})
	}

	It("is warned of before its quota, and recovers though the alarm has every member restarted", func() {
		servers := c.reach(3)
		Expect(c.condition(controlplanev1.EtcdSpaceAvailableCondition)).To(beTrue)
		Eventually(func() []database {
			Expect(overwrite()).To(Succeed())
			return c.databases()
		}).WithPolling(100 * time.Millisecond).Should(ContainElement(HaveField("Size", BeNumerically(">", quota*81/100))))
		Eventually(c.condition).WithArguments(controlplanev1.EtcdSpaceAvailableCondition).Should(HaveField("Reason", controlplanev1.NearQuotaReason))

		Expect(lab.Record(ctx, c.key, timeline.Event{Kind: timeline.FaultInjected, Actor: timeline.User, Detail: "etcd is filled"})).To(Succeed())
		Eventually(overwrite).WithPolling(10 * time.Millisecond).Should(MatchError(ContainSubstring(rpctypes.ErrNoSpace.Error())))
		c.awaitBlocker("you set spec.maintenance.defragmentation", controlplanev1.WaitMemberUnhealthy)
		for _, server := range servers {
			Eventually(c.events).Should(ContainElement(And(HaveField("Machine", server), HaveField("Detail", ContainSubstring("liveness probe")))))
		}

		By("doing as the blocker says")
		c.edit(func(p *controlPlane) { p.Spec.Maintenance.Defragmentation.MinUnusedPercent = 50 })
		Eventually(overwrite).WithTimeout(settleTimeout).Should(Succeed())
		Expect(c.settle()).To(Equal(servers))
		Expect(lab.Record(ctx, c.key, timeline.Event{Kind: timeline.FaultHealed})).To(Succeed())
		Eventually(c.condition).WithArguments(controlplanev1.EtcdSpaceAvailableCondition).Should(beTrue)
	})
})
