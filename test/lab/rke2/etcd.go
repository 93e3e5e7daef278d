package rke2

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/drover-capi/drover/test/lab/api/v1alpha1"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/kube"
	"github.com/drover-capi/drover/test/lab/process"
	"github.com/drover-capi/drover/test/lab/timeline"
)

// DataDir holds a server's etcd data.
const DataDir = serverDir + "/db"

const (
	etcdDir       = DataDir + "/etcd"
	memberFile    = etcdDir + "/name"
	tombstoneFile = etcdDir + "/tombstone"

	etcdTimeout = 5 * time.Second
)

var errRemoved = errors.New("this server was removed from etcd; restarting to join again")

func peerURL(address string) string { return "https://" + address + ":2380" }

func peerAddress(member *etcdserverpb.Member) string {
	if len(member.PeerURLs) > 0 {
		if parsed, err := url.Parse(member.PeerURLs[0]); err == nil {
			return parsed.Hostname()
		}
	}
	return ""
}

func (s *server) hasData() bool { return s.Disk.Exists(etcdDir + "/member/wal") }

func (s *server) mustRejoin() bool {
	return s.Cluster.Behaviour().RejoinAfterRemoval && s.Disk.Exists(tombstoneFile)
}

func (s *server) dropRemovedData() error {
	switch {
	case !s.mustRejoin():
		return nil
	case s.config.text("server") == "":
		return errors.New("tombstone file has been detected but --server is empty")
	}
	return s.Disk.Remove(etcdDir)
}

func newMemberName(node string) string {
	var suffix [4]byte
	_, _ = rand.Read(suffix[:]) // It never fails.
	return fmt.Sprintf("%s-%x", node, suffix)
}

// startEtcd returns once this server's member votes. With no data and no server to join, it founds a new cluster.
func (s *server) startEtcd(ctx context.Context) error {
	if s.external() {
		return nil
	}
	s.member = cmp.Or(s.Disk.Text(memberFile), newMemberName(s.node))
	if err := s.Disk.Write(memberFile, []byte(s.member), 0o600); err != nil {
		return err
	}
	s.update(func(status *Status) { status.Member = s.member })
	if s.config.text("server") != "" && !s.hasData() {
		return s.joinEtcd(ctx)
	}
	founds := !s.hasData()
	if _, err := s.runEtcd("--initial-cluster=" + s.member + "=" + peerURL(s.Address)); err != nil {
		return err
	}
	if err := s.awaitVote(ctx); err != nil || !founds {
		return err
	}
	return process.Retry(ctx, time.Second, s.shareThroughDatastore)
}

// awaitVote also clears this member's own space alarm. Any other of its alarms keeps the server from starting.
func (s *server) awaitVote(ctx context.Context) error {
	return process.Retry(ctx, 200*time.Millisecond, func(ctx context.Context) error {
		if s.mustRejoin() {
			return process.Permanent(errRemoved)
		}
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		status, err := s.etcd.Status(ctx, kube.EtcdURL(s.Address))
		if err != nil {
			return err
		}
		if status.IsLearner {
			return errors.Join(errors.New("still a learner"), s.seekPromotion(ctx, status.Header.MemberId))
		}
		alarms, err := s.etcd.AlarmList(ctx)
		if err != nil {
			return err
		}
		for _, alarm := range alarms.Alarms {
			if alarm.MemberID == status.Header.MemberId && alarm.Alarm != etcdserverpb.AlarmType_NOSPACE {
				return fmt.Errorf("this member has alarm %s", alarm.Alarm)
			}
			if alarm.MemberID == status.Header.MemberId {
				_, err = s.etcd.AlarmDisarm(ctx, (*clientv3.AlarmMember)(alarm))
			}
		}
		return err
	})
}

func (s *server) etcdSpec(args []string) (process.Spec, error) {
	var errs []error
	peer := s.save("etcd/peer-server-client", s.leaves.etcdPeer, &errs)
	election := v1alpha1.DurationOr(s.Cluster.Behaviour().ElectionTimeout, 5*time.Second).Milliseconds()
	args = append(slices.Clone(args),
		"--name="+s.member,
		"--initial-advertise-peer-urls="+peerURL(s.Address),
		"--listen-peer-urls=http://"+s.behindPeerGate(),
		"--listen-metrics-urls=http://"+s.Address+":"+metricsPort,
		"--peer-trusted-ca-file="+peer.CA, "--peer-cert-file="+peer.Cert, "--peer-key-file="+peer.Key,
		fmt.Sprintf("--election-timeout=%d", election), fmt.Sprintf("--heartbeat-interval=%d", election/10),
	)
	// Other arguments could name files of the host.
	if quota := s.config.argument("etcd-arg", "quota-backend-bytes"); quota != "" {
		args = append(args, "--quota-backend-bytes="+quota)
	}
	etcd := kube.Etcd{
		Address: s.Address, DataDir: s.Disk.Path(etcdDir), Log: filepath.Join(s.Logs, "etcd.log"),
		Serving: s.save("etcd/server-client", s.leaves.etcdServing, &errs), Args: args,
	}
	return etcd.Spec(s.Tools), errors.Join(errs...)
}

// runEtcd keeps etcd running as a static pod.
func (s *server) runEtcd(args ...string) (*process.Task, error) {
	spec, err := s.etcdSpec(args)
	if err != nil {
		return nil, err
	}
	return s.runner.etcd(s, spec)
}

func (s *server) runEtcdOnce(ctx context.Context, spec process.Spec) error {
	s.update(func(*Status) {
		if s.forceNewCluster {
			spec.Args, s.forceNewCluster = append(slices.Clone(spec.Args), "--force-new-cluster"), false
		}
	})
	closeGate, err := s.openPeerGate(ctx)
	if err != nil {
		return err
	}
	defer closeGate()
	earlier, _ := os.ReadFile(spec.Log) // There is none before the first start.
	p, err := process.Start(ctx, spec)
	if err != nil {
		return err
	}
	s.started(timeline.Etcd)
	s.update(func(status *Status) { status.EtcdRunning = true })
	freezer := process.Go(ctx, func(ctx context.Context) {
		for s.Faults.Await(ctx, control.FreezeEtcd, true) == nil {
			p.Signal(syscall.SIGSTOP)
			_ = s.Faults.Await(ctx, control.FreezeEtcd, false)
			p.Signal(syscall.SIGCONT)
		}
	})
	prober := process.Go(ctx, func(ctx context.Context) { s.killWhileAlarmed(ctx, p.Kill) })
	<-p.Done()
	prober.Stop()
	freezer.Stop()
	s.update(func(status *Status) { status.EtcdRunning = false })
	s.stopped(timeline.Etcd, control.KillEtcd)
	if log, _ := os.ReadFile(spec.Log); len(log) > len(earlier) && strings.Contains(string(log[len(earlier):]), "permanently removed") {
		return errors.Join(errors.New("etcd found its member removed"), s.Disk.Write(tombstoneFile, nil, 0o600))
	}
	return p.Failure()
}
