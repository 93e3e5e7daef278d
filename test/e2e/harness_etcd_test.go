package e2e

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/timeline"
)

// This file asks etcd directly, never Drover.

const etcdTimeout = 3 * time.Second

// etcdCall is a request to one member.
type etcdCall func(context.Context, *grpc.ClientConn) error

func callMember(state control.Cluster, host control.Machine, call etcdCall) error {
	config, err := state.Etcd.TLS()
	if err != nil {
		return err
	}
	conn, err := grpc.NewClient("passthrough:///"+net.JoinHostPort(host.Address, "2379"),
		grpc.WithTransportCredentials(credentials.NewTLS(config)), grpc.WithNoProxy())
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	ctx, cancel := context.WithTimeout(ctx, etcdTimeout)
	defer cancel()
	return call(ctx, conn)
}

// callEtcd tries the members without a fault in turn, until one obliges.
func callEtcd(state control.Cluster, call etcdCall) error {
	failures := errors.New("no member obliged")
	for _, host := range state.Machines {
		if !host.EtcdRunning || len(host.Faults) > 0 {
			continue
		}
		err := callMember(state, host, call)
		if err == nil {
			return nil
		}
		failures = errors.Join(failures, fmt.Errorf("%s: %w", host.Name, err))
	}
	return failures
}

// member is an etcd member under the name of its Machine, or of its peer URL if no host ever had that.
type member struct {
	*etcdserverpb.Member
	server string
}

// memberList is linearizable. It allows for a moment without a leader.
func (c *cluster) memberList() []member {
	GinkgoHelper()
	var members []member
	Eventually(func() error {
		state := c.inLab()
		return callEtcd(state, func(ctx context.Context, conn *grpc.ClientConn) error {
			list, err := etcdserverpb.NewClusterClient(conn).MemberList(ctx, &etcdserverpb.MemberListRequest{Linearizable: true})
			for _, m := range list.GetMembers() {
				members = append(members, member{m, ownerOf(state, m)})
			}
			return err
		})
	}).WithTimeout(30*time.Second).Should(Succeed(), "etcd has no quorum")
	return members
}

// ownerOf goes by name where it can, because addresses are reused.
func ownerOf(state control.Cluster, m *etcdserverpb.Member) string {
	for _, host := range slices.Backward(state.Machines) {
		if m.Name == "" && strings.Contains(m.PeerURLs[0], "//"+host.Address+":") || m.Name != "" && m.Name == host.Member {
			return host.Name
		}
	}
	return m.PeerURLs[0]
}

func (c *cluster) members() []string {
	GinkgoHelper()
	return serversOf(c.memberList())
}

func (c *cluster) voters() []string {
	GinkgoHelper()
	return serversOf(slices.DeleteFunc(c.memberList(), func(m member) bool { return m.IsLearner }))
}

func serversOf(members []member) []string {
	servers := make([]string, len(members))
	for i, m := range members {
		servers[i] = m.server
	}
	return servers
}

// memberID is 0 if the server has no member.
func (c *cluster) memberID(server string) uint64 {
	GinkgoHelper()
	for _, m := range c.memberList() {
		if m.server == server {
			return m.ID
		}
	}
	return 0
}

func (c *cluster) leader() string {
	GinkgoHelper()
	members := c.memberList()
	var leader uint64
	Expect(callEtcd(c.inLab(), func(ctx context.Context, conn *grpc.ClientConn) error {
		status, err := etcdserverpb.NewMaintenanceClient(conn).Status(ctx, &etcdserverpb.StatusRequest{})
		leader = status.GetLeader()
		return err
	})).To(Succeed())
	if i := slices.IndexFunc(members, func(m member) bool { return m.ID == leader }); i >= 0 {
		return members[i].server
	}
	return ""
}

func (c *cluster) makeLeader(server string) {
	GinkgoHelper()
	request := &etcdserverpb.MoveLeaderRequest{TargetID: c.memberID(server)}
	Eventually(func() error {
		return callEtcd(c.inLab(), func(ctx context.Context, conn *grpc.ClientConn) error {
			_, err := etcdserverpb.NewMaintenanceClient(conn).MoveLeader(ctx, request)
			return err
		})
	}).Should(Succeed())
}

// addStray adds a member that has no process, Node or Machine, and returns its name in members.
func (c *cluster) addStray(learner bool) string {
	GinkgoHelper()
	peer := c.strayPeer()
	Eventually(func() error {
		return callEtcd(c.inLab(), func(ctx context.Context, conn *grpc.ClientConn) error {
			_, err := etcdserverpb.NewClusterClient(conn).MemberAdd(ctx, &etcdserverpb.MemberAddRequest{PeerURLs: []string{peer}, IsLearner: learner})
			return err
		})
	}).Should(Succeed())
	Expect(lab.Record(ctx, c.key, timeline.Event{Kind: timeline.Noted, Actor: timeline.User, Detail: "added a member at " + peer})).To(Succeed())
	return peer
}

// strayPeer is at the balancer's address, which belongs to this cluster and has nothing on etcd's peer port.
func (c *cluster) strayPeer() string {
	GinkgoHelper()
	address, _, _ := strings.Cut(c.inLab().Endpoint, ":")
	return "https://" + net.JoinHostPort(address, "2380")
}

// position picks the server that is to fail, from three. Another of them leads, unless the leader is wanted.
type position func(c *cluster, servers []string) string

func oldest(c *cluster, servers []string) string  { c.makeLeader(servers[1]); return servers[0] }
func leading(c *cluster, servers []string) string { c.makeLeader(servers[1]); return servers[1] }
func newest(c *cluster, servers []string) string  { c.makeLeader(servers[0]); return servers[2] }

func inEachPosition() []TableEntry {
	return []TableEntry{Entry("the oldest", oldest), Entry("the leader", leading), Entry("the newest", newest)}
}

func except(servers []string, left ...string) []string {
	return slices.DeleteFunc(slices.Clone(servers), func(server string) bool { return slices.Contains(left, server) })
}
