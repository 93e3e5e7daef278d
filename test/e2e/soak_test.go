package e2e

import (
	"fmt"
	"math/rand/v2"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/drover-capi/drover/test/lab/control"
)

const (
	soakClusters   = 4
	soakRounds     = 7
	eventsPerRound = 4
)

// Each cluster's edits and faults follow from Ginkgo's seed alone. What Drover is doing when they land does not.
var _ = Describe("Under random edits and faults", Label("soak"), func() {
	for stream := range uint64(soakClusters) {
		Describe(fmt.Sprintf("cluster %d", stream+1), Ordered, func() {
			c := sharedCluster()

			It("loses no write, breaks no invariant, and reaches its spec after each round", func() {
				s := &soak{cluster: c, dice: rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), stream))}
				c.reach(3)
				for range soakRounds {
					s.round()
				}
				c.expectNoOrphans()
				AddReportEntry("soak", fmt.Sprintf("%d edits and faults; writes: %+v", s.events, must(lab.Report(ctx, c.key)).Writes))
			})
		})
	}
})

type soak struct {
	*cluster
	dice   *rand.Rand
	events int
	// faulty lists the servers to heal when the round ends.
	faulty []string
}

// round lets edits and faults overlap, then ends the faults and waits for the spec.
func (s *soak) round() {
	kinds := []func(){s.rescale, s.rollOldest, s.flipSurge, s.deleteServer, s.condemnServer, s.breakServer, s.breakServer, s.killManager}
	for range eventsPerRound {
		pick(s.dice, kinds)()
		s.events++
		time.Sleep(time.Duration(s.dice.IntN(6000)) * time.Millisecond)
	}
	for _, server := range s.faulty {
		if exists(s.named(server), &clusterv1.Machine{}) && !s.host(server).Deleted {
			s.heal(server)
		}
	}
	s.faulty = nil
	// A single server can be neither replaced delete-first nor remediated: both wait for the user, who steps in here.
	if *must(s.readControlPlane()).Spec.Replicas == 1 {
		s.setMaxSurge(1)
		s.delete(s.serversWhere(func(m clusterv1.Machine) bool { return condemned(m) && m.DeletionTimestamp.IsZero() })...)
	}
	Eventually(s.serversWhere).WithArguments(condemned).WithTimeout(settleTimeout).Should(BeEmpty())
	s.settle()
}

func condemned(m clusterv1.Machine) bool {
	_, marked := m.Annotations[clusterv1.RemediateMachineAnnotation]
	return marked
}

func pick[T any](dice *rand.Rand, from []T) T {
	return from[dice.IntN(len(from))]
}

// someServer picks one that has joined and is staying, or none. It always throws the dice once, whatever it finds.
func (s *soak) someServer() string {
	throw := s.dice.IntN(60)
	joined := s.serversWhere(func(m clusterv1.Machine) bool {
		return m.Status.NodeRef.IsDefined() && m.DeletionTimestamp.IsZero() && !condemned(m)
	})
	if len(joined) == 0 {
		s.events--
		return ""
	}
	return joined[throw%len(joined)]
}

func (s *soak) rescale() {
	servers := pick(s.dice, []int32{1, 2, 3, 3, 3, 4})
	By(fmt.Sprintf("scaling to %d", servers))
	s.scale(servers)
}

func (s *soak) rollOldest() {
	By("rolling the oldest server")
	after := s.machine(s.servers()[0]).CreationTimestamp
	after.Time = after.Add(time.Second)
	s.edit(func(p *controlPlane) { p.Spec.Rollout.After = after })
}

func (s *soak) flipSurge() {
	surge := s.dice.Int32N(2)
	By(fmt.Sprintf("setting maxSurge %d", surge))
	s.setMaxSurge(surge)
}

func (s *soak) deleteServer() {
	if server := s.someServer(); server != "" {
		By("deleting " + server)
		s.delete(server)
	}
}

func (s *soak) condemnServer() {
	if server := s.someServer(); server != "" {
		By("failing the health check of " + server)
		s.markUnhealthy(server)
	}
}

func (s *soak) breakServer() {
	fault := pick(s.dice, []control.Fault{
		control.PowerOff, control.KillEtcd, control.FreezeEtcd, control.StopKubelet, control.CutPeers, control.RestartService,
	})
	if server := s.someServer(); server != "" {
		s.inject(server, fault)
		s.faulty = append(s.faulty, server)
	}
}

func (s *soak) killManager() {
	provider := pick(s.dice, []string{control.ControlPlaneProvider, control.ControlPlaneProvider, control.BootstrapProvider})
	By("killing the manager of " + provider)
	Expect(lab.Manager(ctx, provider, control.KillManager)).To(Succeed())
}
