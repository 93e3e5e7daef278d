package rke2

import (
	"context"

	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/kubelet"
	"github.com/drover-capi/drover/test/lab/process"
	"github.com/drover-capi/drover/test/lab/timeline"
)

// runner is how the supervisor runs components. It is all that differs between the quick lab and a real host.
type runner interface {
	// prepare starts what a server needs before it can run etcd.
	prepare(ctx context.Context, s *server) error
	// etcd keeps etcd running. The task, if there is one, stops it.
	etcd(s *server, spec process.Spec) (*process.Task, error)
	// controlPlane keeps the API server and its companions running.
	controlPlane(s *server, apiServer process.Spec) error
	// serverNode and agentNode give the host its Node.
	serverNode(ctx context.Context, s *server) error
	agentNode(ctx context.Context, a *agent, credentials kubeletCredentials) error
	// removePods stops a server's components for good.
	removePods(s *server)
}

// processes runs etcd and the API server as children of the lab, beside a stand-in for the kubelet.
type processes struct{}

func (processes) prepare(context.Context, *server) error { return nil }

func (processes) etcd(s *server, spec process.Spec) (*process.Task, error) {
	task := process.Go(s.pods, func(ctx context.Context) {
		s.Faults.Unless(ctx, control.KillEtcd, func(ctx context.Context) {
			s.keepRunning(ctx, func(ctx context.Context) error { return s.runEtcdOnce(ctx, spec) })
		})
	})
	s.onEnd(s.pods, task.Stop)
	return task, nil
}

func (processes) controlPlane(s *server, apiServer process.Spec) error {
	s.workers.Go(func() {
		s.keepRunning(s.pods, func(ctx context.Context) error {
			p, err := process.Start(ctx, apiServer)
			if err == nil {
				s.started(timeline.APIServer)
				<-p.Done()
				s.stopped(timeline.APIServer, control.PowerOff)
				err = p.Failure()
			}
			return err
		})
	})
	return nil
}

func (processes) serverNode(ctx context.Context, s *server) error {
	return s.runKubelet(ctx, s.Address)
}

func (processes) agentNode(ctx context.Context, a *agent, credentials kubeletCredentials) error {
	_, err := a.startKubelet(ctx, kubelet.Kubelet{
		Client: credentials.Client, Serving: credentials.Serving, APIServer: a.next,
		StaticPods: func() []kubelet.StaticPod { return nil },
	})
	return err
}

// removePods has nothing to do, because the processes end with the server's pods context.
func (processes) removePods(*server) {}
