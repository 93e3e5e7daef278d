package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/test/blueprint"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/timeline"
)

const mebibyte = 1 << 20

var _ = Describe("Defragmentation", Ordered, ContinueOnFailure, Label("defrag"), func() {
	const quota = 48 * mebibyte
	c := sharedCluster(func(b *blueprint.Blueprint) {
		b.ControlPlane.Spec.ServerConfig.Etcd.CustomConfig = &bootstrapv1.ComponentConfig{ExtraArgs: []string{fmt.Sprint("quota-backend-bytes=", quota)}}
		b.ControlPlane.Spec.Maintenance.Defragmentation.MinUnusedPercent = 50
	})

	It("waits until a member can be spared, and then takes the followers before the leader", func() {
		servers := c.reach(3)
		c.makeLeader(servers[0])
		Expect(c.fillEtcd(24)).To(Succeed())
		c.inject(servers[2], control.KillEtcd)
		c.awaitBlocker(servers[2], controlplanev1.WaitMemberUnhealthy)
		c.emptyEtcd()
		Consistently(c.steps).Should(BeEmpty())

		// A port-forward through an API server that is still reconnecting times out, and the second attempt would be a step too.
		c.pause(true)
		c.heal(servers[2])
		c.awaitReconnected(servers[2])
		c.pause(false)
		Eventually(c.databases).Should(And(HaveLen(3), HaveEach(HaveField("Size", BeNumerically("<", 8*mebibyte)))))
		Eventually(c.steps).Should(Equal([]string{"Defragment", "Defragment", "MoveLeader", "Defragment"}))
		Expect(c.settle()).To(Equal(servers))
	})

	It("clears a NOSPACE alarm once space is back, and not before", func() {
		servers := c.reach(3)
		Expect(lab.Record(ctx, c.key, timeline.Event{Kind: timeline.FaultInjected, Actor: timeline.User, Detail: "etcd is filled"})).To(Succeed())
		// Filling leaves holes. If they make up a tenth, defragmenting rightly ends the alarm, and there is more to fill.
		Eventually(func() []database {
			Eventually(c.condition).WithArguments(controlplanev1.WaitingCondition).Should(beFalse)
			Expect(c.fillEtcd(64)).To(MatchError(ContainSubstring(rpctypes.ErrNoSpace.Error())))
			// A member rests ten times as long as its last defragmentation took, which on a busy disk is minutes.
			Eventually(c.databases).WithTimeout(settleTimeout).Should(And(HaveLen(3), HaveEach(HaveField("Unused", BeNumerically("<", mebibyte)))))
			return c.databases()
		}).WithTimeout(settleTimeout).Should(ContainElement(HaveField("Size", BeNumerically(">", quota*9/10))))
		c.awaitBlocker("NOSPACE", controlplanev1.WaitMemberUnhealthy)
		Consistently(c.condition).WithArguments(controlplanev1.EtcdClusterHealthyCondition).Should(beFalse)

		c.emptyEtcd()
		Expect(c.settle()).To(Equal(servers))
		Expect(lab.Record(ctx, c.key, timeline.Event{Kind: timeline.FaultHealed})).To(Succeed())
		Expect(c.fillEtcd(1)).To(Succeed())
	})
})

var _ = Describe("A maintenance window", Ordered, Label("window"), func() {
	c := sharedCluster()
	daily := func(opens time.Time) func(*controlPlane) {
		opens = opens.In(must(time.LoadLocation("Asia/Kolkata")))
		return func(p *controlPlane) {
			p.Spec.Maintenance.Windows = []controlplanev1.MaintenanceWindow{{
				Schedule: fmt.Sprintf("%d %d * * *", opens.Minute(), opens.Hour()), Duration: metav1.Duration{Duration: time.Hour}, TimeZone: "Asia/Kolkata",
			}}
		}
	}

	It("holds a rollout but no repair, and lets a replacement that has begun finish", func() {
		old := c.reach(3)
		later := time.Now().Add(3 * time.Hour).Truncate(time.Minute)
		c.edit(daily(later))
		c.upgrade()
		c.expectStatus(blocker(controlplanev1.WaitWindow, "no maintenance window is open", later.UTC().Format(time.RFC3339)))
		Consistently(c.servers).Should(Equal(old))

		By("repairing a server outside the window")
		c.markUnhealthy(old[0])
		c.awaitGone(old[0])
		Eventually(c.voters).Should(HaveLen(3))

		By("waiting for a window to open, and closing it on a joining server")
		c.trap(control.BeforeBoot)
		opens := time.Now().Add(70 * time.Second).Truncate(time.Minute)
		c.edit(daily(opens))
		joiner := c.awaitPaused(control.BeforeBoot)
		Expect(c.machine(joiner).CreationTimestamp.Time).To(BeTemporally(">=", opens))
		c.edit(daily(later))
		c.heal(joiner)
		c.awaitGone(old[1])
		c.awaitBlocker("window", controlplanev1.WaitWindow)
		Consistently(c.staying).Should(And(HaveLen(3), ContainElements(old[2], joiner)))
	})
})

const fillerPrefix = "/filler/"

func (c *cluster) fillEtcd(mebibytes int) error {
	state := c.inLab()
	// Small values leave little unused.
	const perMebibyte = 8
	for range mebibytes * perMebibyte {
		put := &etcdserverpb.PutRequest{Key: []byte(fillerPrefix + rand.Text()), Value: make([]byte, mebibyte/perMebibyte)}
		if err := callEtcd(state, func(ctx context.Context, conn *grpc.ClientConn) error {
			_, err := etcdserverpb.NewKVClient(conn).Put(ctx, put)
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

// emptyEtcd deletes and compacts, which frees pages and leaves the files as large as they were.
func (c *cluster) emptyEtcd() {
	GinkgoHelper()
	filler := &etcdserverpb.DeleteRangeRequest{Key: []byte(fillerPrefix), RangeEnd: []byte(strings.TrimSuffix(fillerPrefix, "/") + "0")}
	Expect(callEtcd(c.inLab(), func(ctx context.Context, conn *grpc.ClientConn) error {
		deleted, err := etcdserverpb.NewKVClient(conn).DeleteRange(ctx, filler)
		if err == nil {
			_, err = etcdserverpb.NewKVClient(conn).Compact(ctx, &etcdserverpb.CompactionRequest{Revision: deleted.Header.Revision, Physical: true})
		}
		return err
	})).To(Succeed())
}

type database struct{ Size, Unused int64 }

// databases has an entry for each member that answers.
func (c *cluster) databases() (found []database) {
	state := c.inLab()
	for _, host := range slices.DeleteFunc(state.Machines, func(m control.Machine) bool { return !m.EtcdRunning }) {
		_ = callMember(state, host, func(ctx context.Context, conn *grpc.ClientConn) error {
			status, err := etcdserverpb.NewMaintenanceClient(conn).Status(ctx, &etcdserverpb.StatusRequest{})
			if err == nil {
				found = append(found, database{Size: status.DbSize, Unused: status.DbSize - status.DbSizeInUse})
			}
			return err
		})
	}
	return found
}
