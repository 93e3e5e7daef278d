package rke2

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/drover-capi/drover/test/lab/certs"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/kube"
	"github.com/drover-capi/drover/test/lab/process"
	"github.com/drover-capi/drover/test/lab/relay"
	"github.com/drover-capi/drover/test/lab/tools"
)

const (
	agentDir        = "/var/lib/rancher/rke2/agent"
	proxyLogin      = agentDir + "/kubeproxy.kubeconfig"
	adminKubeconfig = "/etc/rancher/rke2/rke2.yaml"
	loopback        = "127.0.0.1"
	// localAPIServer is a server's own API server, or an agent's way to one.
	localAPIServer = loopback + ":6443"

	// kubeletConfig leaves out what a container cannot have: cgroups for pods, and the disk and swap to itself.
	kubeletConfig = `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
staticPodPath: %q
tlsCertFile: %q
tlsPrivateKeyFile: %q
authentication: {x509: {clientCAFile: %q}}
clusterDNS: [%q]
clusterDomain: %q
resolvConf: ""
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
failCgroupV1: false
failSwapOn: false
cgroupsPerQOS: false
enforceNodeAllocatable: []
localStorageCapacityIsolation: false
evictionHard: {nodefs.available: 0%%}
imageGCHighThresholdPercent: 100
oomScoreAdj: 0
# A founder's first mirror pods come before their priority class, and etcd's is tried again only at the next sync.
syncFrequency: 15s
`
)

// startNode starts a real kubelet, kube-proxy and the pods' network. shared holds the cluster's critical keys.
func (r *run) startNode(ctx context.Context, credentials kubeletCredentials, shared map[string]string) error {
	const (
		config = agentDir + "/kubelet.yaml"
	)
	serving, err := certs.Save(agentDir, "serving-kubelet", credentials.Serving)
	settings := fmt.Appendf(nil, kubeletConfig, manifestsDir, serving.Cert, serving.Key, serving.CA, r.Address, shared["cluster-domain"])
	if err := errors.Join(err, r.Disk.Mkdir(manifestsDir), r.Disk.Write(config, settings, 0o600),
		kube.WriteKubeconfig(kubeletLogin, kube.RESTConfig(localAPIServer, credentials.Client)),
		kube.WriteKubeconfig(proxyLogin, kube.RESTConfig(localAPIServer, credentials.Proxy)),
	); err != nil {
		return err
	}
	kubelet := override(nil, "config="+config, "kubeconfig="+kubeletLogin, "hostname-override="+r.node, "node-ip="+r.Address,
		"provider-id="+r.ProviderID, "node-labels="+r.config.text("node-label"), "housekeeping-interval=60s")
	if taints := r.config.text("node-taint"); taints != "" {
		kubelet = override(kubelet, "register-with-taints="+taints)
	}
	r.runChild(ctx, tools.Kubelet, r.Tools.Path(tools.KubeletOf(InstalledVersion(r.Disk))), kubelet)
	return r.startNetwork(ctx, credentials.Proxy, shared)
}

// runChild runs a program for as long as the service. Its end fails the service, as the kubelet's fails RKE2.
func (r *run) runChild(ctx context.Context, name, program string, args []string) {
	r.workers.Go(func() {
		child, err := process.Start(ctx, process.Spec{
			Path: program, Name: name, Args: override(args, r.config[name+"-arg"]...),
			Env: []string{"PATH=" + os.Getenv("PATH"), "GOGC=150"}, Log: path.Join("/var/log", name+".log"),
		})
		if err == nil {
			err = child.Failure()
		}
		r.abort(fmt.Errorf("%s exited: %w", name, err))
	})
}

// balance relays the local API port to one server, and moves on when that fails two checks.
func (a *agent) balance(ctx context.Context, as control.Credentials) error {
	type backend struct {
		address string
		inUse   context.Context // Its end cuts the connections.
	}
	client, err := kube.HTTPClient(as)
	if err != nil {
		return err
	}
	var current atomic.Pointer[backend]
	a.workers.Go(func() {
		for ctx.Err() == nil {
			inUse, drop := context.WithCancel(ctx)
			address := a.next()
			current.Store(&backend{address, inUse})
			for failures := 0; failures < 2 && process.Sleep(ctx, time.Second) == nil; {
				check, cancel := context.WithTimeout(ctx, 3*time.Second)
				if failures++; kube.Ready(check, client, address) == nil {
					failures = 0
				}
				cancel()
			}
			drop()
		}
	})
	_, err = relay.Listen(ctx, localAPIServer, func(_ context.Context, conn net.Conn) {
		if to := current.Load(); to != nil {
			_ = relay.To(to.inUse, conn, kube.APIAddress(to.address)) // The client tries again.
		}
	})
	return err
}

// command runs a line of words on the host.
func command(ctx context.Context, line string) error {
	words := strings.Fields(line)
	return process.Run(exec.CommandContext(ctx, words[0], words[1:]...))
}
