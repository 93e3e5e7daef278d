package observer

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/url"
	"reflect"
	"slices"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	"github.com/drover-capi/drover/test/lab/timeline"
)

// dialEtcd uses gRPC directly, because etcd's own client retries and so would hide a member's silence.
func dialEtcd(address string, config *tls.Config) (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///"+net.JoinHostPort(address, "2379"),
		grpc.WithTransportCredentials(credentials.NewTLS(config)),
		grpc.WithNoProxy(),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: pollInterval, Multiplier: 1, MaxDelay: pollInterval},
			MinConnectTimeout: requestTimeout,
		}))
}

// probe records the views of one etcd process.
type probe struct {
	machine       string
	conn          *grpc.ClientConn
	recorder      *timeline.Recorder
	beforeRemoval func(context.Context)

	mu      sync.Mutex
	asked   time.Time
	view    timeline.View
	members []timeline.Member
}

func (p *probe) look(ctx context.Context) {
	asked := time.Now()
	view, err := p.ask(ctx)
	if errors.Is(ctx.Err(), context.Canceled) || err != nil && ctx.Err() != nil {
		return
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if asked.Before(p.asked) {
		return
	}
	p.asked = asked
	if reflect.DeepEqual(view, p.view) {
		return
	}
	if len(view.Members) > 0 {
		if len(missing(p.members, view.Members)) > 0 {
			p.beforeRemoval(ctx)
		}
		p.members = view.Members
	}
	p.view = view
	p.recorder.Record(timeline.Event{Kind: timeline.Viewed, Machine: p.machine, View: &view})
}

// ask reads the leader after the members, so that a view which lacks a member names who led after its removal.
func (p *probe) ask(ctx context.Context) (timeline.View, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	view, err := p.list(ctx, false)
	if err != nil && status.Convert(err).Message() != rpctypes.ErrorDesc(rpctypes.ErrGRPCNotSupportedForLearner) {
		return timeline.View{}, err
	}
	answer, err := etcdserverpb.NewMaintenanceClient(p.conn).Status(ctx, &etcdserverpb.StatusRequest{})
	if err != nil {
		return timeline.View{}, err
	}
	view.ClusterID, view.Self, view.Leader = answer.Header.ClusterId, answer.Header.MemberId, answer.Leader
	return view, nil
}

func (p *probe) list(ctx context.Context, linearizable bool) (timeline.View, error) {
	answer, err := etcdserverpb.NewClusterClient(p.conn).MemberList(ctx, &etcdserverpb.MemberListRequest{Linearizable: linearizable})
	if err != nil {
		return timeline.View{}, err
	}
	view := timeline.View{ClusterID: answer.Header.ClusterId, Self: answer.Header.MemberId}
	for _, m := range answer.Members {
		view.Members = append(view.Members, timeline.Member{ID: m.ID, Name: m.Name, Address: peerAddress(m), Learner: m.IsLearner})
	}
	slices.SortFunc(view.Members, func(a, b timeline.Member) int { return cmp.Compare(a.Address, b.Address) })
	return view, nil
}

func peerAddress(member *etcdserverpb.Member) string {
	for _, raw := range member.PeerURLs {
		if peer, err := url.Parse(raw); err == nil {
			return peer.Hostname()
		}
	}
	return ""
}
