package rke2

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/drover-capi/drover/test/lab/process"
)

const (
	serversFile     = agentDir + "/etc/rke2-agent-load-balancer.json"
	kubeletFile     = agentDir + "/client-kubelet.pem"
	serversInterval = 5 * time.Second
)

// agent is a worker's view of the servers.
type agent struct {
	*run

	supervisor *remote

	mu sync.Mutex
	// servers holds their addresses, the one in use last.
	servers []string
}

// startAgent never gives up on a server that refuses it, and neither does RKE2.
func (r *run) startAgent(ctx context.Context) error {
	if r.config.text("server") == "" {
		return errors.New("--server is required")
	}
	a := &agent{run: r}
	_ = json.Unmarshal([]byte(r.Disk.Text(serversFile)), &a.servers) // A new agent knows none.
	var credentials kubeletCredentials
	if err := process.Retry(ctx, 2*time.Second, func(attempt context.Context) error {
		err := a.enrol(attempt, &credentials)
		if err != nil && ctx.Err() == nil {
			r.fail(err)
		}
		return err
	}); err != nil {
		return err
	}
	r.workers.Go(func() {
		for process.Sleep(ctx, serversInterval) == nil {
			a.refresh(ctx)
		}
	})
	return r.runner.agentNode(ctx, a, credentials)
}

// dial asks the configured server, and after a restart those that the agent has met since. It shows the kubelet's
// certificate if it has one, by which it outlives its token.
func (a *agent) dial(ctx context.Context) (err error) {
	var identity []tls.Certificate
	if pair, err := tls.LoadX509KeyPair(a.Disk.Path(kubeletFile), a.Disk.Path(kubeletFile)); err == nil {
		identity = append(identity, pair)
	}
	urls := []string{a.config.text("server")}
	for _, address := range a.known() {
		urls = append(urls, supervisorURL(address))
	}
	for _, url := range urls {
		a.supervisor, err = dialSupervisor(ctx, a.Cluster.Network(), url, nodeUser, a.config.secret(a.Disk, "token"), identity...)
		if err == nil {
			break
		}
	}
	return err
}

func (a *agent) enrol(ctx context.Context, credentials *kubeletCredentials) error {
	if err := a.dial(ctx); err != nil {
		return err
	}
	header := http.Header{nameHeader: {a.node}, passwordHeader: {a.password}, addressHeader: {a.Address}}
	if err := a.supervisor.get(ctx, kubeletRoute, header, credentials); err != nil {
		return err
	}
	if err := a.Disk.Write(kubeletFile, slices.Concat(credentials.Client.Cert, credentials.Client.Key), 0o600); err != nil {
		return err
	}
	if err := a.dial(ctx); err != nil {
		return err
	}
	return a.learn(ctx, a.supervisor)
}

func (a *agent) refresh(ctx context.Context) {
	for _, address := range slices.Backward(a.known()) {
		if a.learn(ctx, a.supervisor.at(address)) == nil {
			return
		}
	}
	_ = a.learn(ctx, a.supervisor) // If that fails too, the list stays as it is.
}

func (a *agent) learn(ctx context.Context, from *remote) error {
	var servers []string
	if err := from.get(ctx, apiServersRoute, nil, &servers); err != nil {
		return err
	}
	slices.Reverse(servers)
	a.mu.Lock()
	defer a.mu.Unlock()
	if slices.Equal(slices.Sorted(slices.Values(servers)), slices.Sorted(slices.Values(a.servers))) {
		return nil
	}
	a.servers = servers
	text, err := json.Marshal(servers)
	if err != nil {
		return err
	}
	return a.Disk.Write(serversFile, text, 0o600)
}

func (a *agent) known() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.servers)
}

// next returns the server that has gone unused for longest.
func (a *agent) next() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	address := a.servers[0]
	a.servers = append(a.servers[1:], address)
	return address
}
