package rke2

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/kube"
	"github.com/drover-capi/drover/test/lab/process"
)

// joinEtcd takes this server from nothing to nameless learner, to learner, to voter.
func (s *server) joinEtcd(ctx context.Context) error {
	members, err := s.becomeLearner(ctx)
	if err != nil {
		return err
	}
	if err := s.Faults.Reach(ctx, control.NamelessMember); err != nil {
		return err
	}
	if err := s.pauseWithNode(ctx, control.NodeBeforeEtcd); err != nil {
		return err
	}
	if err := s.checkEtcdVersion(ctx, members); err != nil {
		return err
	}
	if err := s.startLearner(ctx, members); err != nil {
		return err
	}
	if err := s.Faults.Reach(ctx, control.Learner); err != nil {
		return err
	}
	if s.Faults.PausesAt(control.LaggingLearner) {
		s.Faults.Inject(control.CutPeers)
		if err := s.pauseWithNode(ctx, control.LaggingLearner); err != nil {
			return err
		}
		s.Faults.End(control.CutPeers)
	}
	return s.awaitVote(ctx)
}

// pauseWithNode registers the Node early, through a voter's API server, if the machine is to pause at the stage.
func (s *server) pauseWithNode(ctx context.Context, stage control.Stage) error {
	if !s.Faults.PausesAt(stage) {
		return nil
	}
	if err := s.runKubelet(ctx, s.voters[0]); err != nil {
		return err
	}
	return s.Faults.Reach(ctx, stage)
}

// meetVoters asks the configured server who votes, and connects to them.
func (s *server) meetVoters(ctx context.Context) error {
	if s.others != nil {
		return nil
	}
	inviter, err := s.inviter(ctx)
	if err != nil {
		return err
	}
	if err := inviter.get(ctx, membersRoute, nil, &s.voters); err != nil {
		// The balancer may have picked this very server, so the next try asks it for another.
		inviter.http.CloseIdleConnections()
		return err
	}
	var urls []string
	for _, address := range s.voters {
		if reachable(s.Cluster.Network(), address+":2379") == nil {
			urls = append(urls, kube.EtcdURL(address))
		}
	}
	s.others, err = s.dialEtcd(s.pods, s.leaves.etcdClient, urls...)
	return err
}

func (s *server) becomeLearner(ctx context.Context) (members []*etcdserverpb.Member, err error) {
	err = process.Retry(ctx, time.Second, func(attempt context.Context) error {
		members, err = s.addSelf(attempt)
		if err != nil && ctx.Err() == nil && !process.IsPermanent(err) {
			s.fail(fmt.Errorf("waiting to join etcd: %w", err))
		}
		return err
	})
	return members, err
}

func (s *server) addSelf(ctx context.Context) ([]*etcdserverpb.Member, error) {
	if err := s.meetVoters(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, etcdTimeout)
	defer cancel()
	list, err := s.others.MemberList(ctx)
	if err != nil {
		return nil, err
	}
	added, err := findPlace(list.Members, s.member, s.Address)
	if err != nil {
		return nil, process.Permanent(err)
	}
	if added {
		return list.Members, nil
	}
	reply, err := s.others.MemberAddAsLearner(ctx, []string{peerURL(s.Address)})
	if errors.Is(err, rpctypes.ErrPeerURLExist) {
		return nil, process.Permanent(err)
	}
	if err != nil {
		return nil, err
	}
	return reply.Members, nil
}

// findPlace reports whether a member is already waiting for this server, and refuses a node name that is taken.
func findPlace(members []*etcdserverpb.Member, name, address string) (added bool, err error) {
	nodeOf := func(member string) string { return member[:max(strings.LastIndex(member, "-"), 0)] }
	for _, member := range members {
		if member.Name != name && nodeOf(member.Name) == nodeOf(name) {
			return false, errors.New("duplicate node name found, please use a unique name for this node")
		}
		added = added || peerAddress(member) == address && (member.Name == "" || member.Name == name)
	}
	return added, nil
}

// startLearner returns once the member has its name and answers.
func (s *server) startLearner(ctx context.Context, members []*etcdserverpb.Member) error {
	peers := make([]string, len(members))
	for i, member := range members {
		name := fmt.Sprintf("%x", member.ID)
		if peerAddress(member) == s.Address {
			name = s.member
		}
		peers[i] = name + "=" + member.PeerURLs[0]
	}
	args := []string{"--initial-cluster-state=existing", "--initial-cluster=" + strings.Join(peers, ",")}
	etcd, err := s.runEtcd(args...)
	if err != nil {
		return err
	}
	if err := process.Retry(ctx, 200*time.Millisecond, s.named); err != nil {
		return err
	}
	// A new member usually misses the reply to publishing its name, because that comes inside the leader's snapshot,
	// and serves nobody until the request times out. A restart saves those 15 s.
	if process.Retry(ctx, 200*time.Millisecond, s.holdsSnapshot) == nil && s.answers(ctx) != nil {
		etcd.Stop()
		if _, err := s.runEtcd(args...); err != nil {
			return err
		}
	}
	return process.Retry(ctx, 200*time.Millisecond, s.answers)
}

func (s *server) named(ctx context.Context) error {
	list, err := s.others.MemberList(ctx, clientv3.WithSerializable())
	if err == nil && !slices.ContainsFunc(list.Members, func(m *etcdserverpb.Member) bool { return m.Name == s.member }) {
		return errors.New("the member has no name yet")
	}
	return err
}

// holdsSnapshot succeeds once the member has either taken in a snapshot or got by without one.
func (s *server) holdsSnapshot(ctx context.Context) error {
	if snapshots, _ := filepath.Glob(s.Disk.Path(etcdDir + "/member/snap/*.snap")); len(snapshots) > 0 {
		return nil
	}
	return s.answers(ctx)
}

func (s *server) answers(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, err := s.etcd.Status(ctx, kube.EtcdURL(s.Address))
	return err
}

// seekPromotion spares the 15 s that RKE2's leader may take to notice a learner. etcd refuses until it has caught up.
func (s *server) seekPromotion(ctx context.Context, id uint64) error {
	if err := s.meetVoters(ctx); err != nil {
		return err
	}
	_, err := s.others.MemberPromote(ctx, id)
	return err
}
