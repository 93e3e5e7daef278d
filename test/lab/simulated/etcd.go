package simulated

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"
)

// Cluster API's in-memory etcd is of no use here: it knows a member by the name that the client dials, and RKE2's are all
// dialled as localhost.

// membership is one cluster's member list.
type membership struct {
	mu      sync.Mutex
	members []*pb.Member
	leader  uint64
	added   uint64
}

func (m *membership) add(node string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.added++
	m.members = append(m.members, &pb.Member{ID: m.added, Name: fmt.Sprintf("%s-%08x", node, m.added)})
	if m.leader == 0 {
		m.leader = m.added
	}
}

func (m *membership) has(node string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.of(node) != nil
}

func (m *membership) of(node string) *pb.Member {
	if i := slices.IndexFunc(m.members, func(member *pb.Member) bool { return strings.HasPrefix(member.Name, node+"-") }); i >= 0 {
		return m.members[i]
	}
	return nil
}

// seat is the address of one Node's member.
type seat struct {
	cluster *membership
	node    string
}

func (seat) Network() string  { return "simulated" }
func (s seat) String() string { return s.node }

// etcdServer answers for every member of every cluster.
type etcdServer struct {
	pb.UnimplementedClusterServer
	pb.UnimplementedMaintenanceServer

	life  context.Context // Accept takes none.
	conns chan net.Conn
}

func startEtcd(ctx context.Context) *etcdServer {
	e := &etcdServer{life: ctx, conns: make(chan net.Conn)}
	server := grpc.NewServer(grpc.ReadBufferSize(0))
	pb.RegisterClusterServer(server, e)
	pb.RegisterMaintenanceServer(server, e)
	go func() { _ = server.Serve(e) }() // It ends with ctx.
	return e
}

func (e *etcdServer) serve(ctx context.Context, conn net.Conn, closed <-chan struct{}) {
	select {
	case e.conns <- conn:
	case <-ctx.Done():
	}
	select {
	case <-closed:
	case <-ctx.Done():
	}
}

func (e *etcdServer) Accept() (net.Conn, error) {
	select {
	case conn := <-e.conns:
		return conn, nil
	case <-e.life.Done():
		return nil, net.ErrClosed
	}
}

func (*etcdServer) Close() error   { return nil }
func (*etcdServer) Addr() net.Addr { return seat{} }

// answer runs a request on the member that it was sent to, unless that has been removed.
func answer[Reply any](ctx context.Context, do func(*membership, *pb.ResponseHeader) (*Reply, error)) (*Reply, error) {
	from, _ := peer.FromContext(ctx)
	s := from.Addr.(seat)
	s.cluster.mu.Lock()
	defer s.cluster.mu.Unlock()
	self := s.cluster.of(s.node)
	if self == nil {
		return nil, rpctypes.ErrGRPCStopped
	}
	return do(s.cluster, &pb.ResponseHeader{ClusterId: 1, MemberId: self.ID})
}

func (*etcdServer) Status(ctx context.Context, _ *pb.StatusRequest) (*pb.StatusResponse, error) {
	return answer(ctx, func(m *membership, header *pb.ResponseHeader) (*pb.StatusResponse, error) {
		return &pb.StatusResponse{Header: header, Leader: m.leader, RaftTerm: 1}, nil
	})
}

func (*etcdServer) MemberList(ctx context.Context, _ *pb.MemberListRequest) (*pb.MemberListResponse, error) {
	return answer(ctx, func(m *membership, header *pb.ResponseHeader) (*pb.MemberListResponse, error) {
		return &pb.MemberListResponse{Header: header, Members: slices.Clone(m.members)}, nil
	})
}

func (*etcdServer) MoveLeader(ctx context.Context, request *pb.MoveLeaderRequest) (*pb.MoveLeaderResponse, error) {
	return answer(ctx, func(m *membership, header *pb.ResponseHeader) (*pb.MoveLeaderResponse, error) {
		if header.MemberId != m.leader {
			return nil, rpctypes.ErrGRPCNotLeader
		}
		m.leader = request.TargetID
		return &pb.MoveLeaderResponse{Header: header}, nil
	})
}

func (*etcdServer) MemberRemove(ctx context.Context, request *pb.MemberRemoveRequest) (*pb.MemberRemoveResponse, error) {
	return answer(ctx, func(m *membership, header *pb.ResponseHeader) (*pb.MemberRemoveResponse, error) {
		if m.members = slices.DeleteFunc(m.members, func(member *pb.Member) bool { return member.ID == request.ID }); m.leader == request.ID {
			m.leader = header.MemberId
		}
		return &pb.MemberRemoveResponse{Header: header}, nil
	})
}
