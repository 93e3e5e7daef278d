package rke2

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"time"

	"golang.org/x/net/dns/dnsmessage"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/kube"
	"github.com/drover-capi/drover/test/lab/process"
	"github.com/drover-capi/drover/test/lab/tools"
)

// This file stands in for the CNI and DNS add-ons on a real host: a route to each Node's pods, and names for Services.

const (
	cniFile   = "/etc/cni/net.d/10-lab.conflist"
	cniConfig = `{"cniVersion": "1.0.0", "name": "lab", "plugins": [{"type": "ptp", "ipam": {"type": "host-local",
"dataDir": "/run/cni-ipam", "ranges": [[{"subnet": %q}]], "routes": [{"dst": "0.0.0.0/0"}]}}]}`
)

func (r *run) startNetwork(ctx context.Context, as control.Credentials, shared map[string]string) error {
	// A Service's address needs a route before kube-proxy's rules can translate it.
	if err := command(ctx, "ip route replace "+shared["service-cidr"]+" dev eth0"); err != nil {
		return err
	}
	masquerade := fmt.Sprintf("POSTROUTING -s %[1]s ! -d %[1]s -j MASQUERADE", shared["cluster-cidr"])
	if command(ctx, "iptables -t nat -C "+masquerade) != nil {
		if err := command(ctx, "iptables -t nat -A "+masquerade); err != nil {
			return err
		}
	}
	api, err := kube.Clientset(ctx, loopback, as)
	if err != nil {
		return err
	}
	names, err := new(net.ListenConfig).ListenPacket(ctx, "udp", r.Address+":53")
	if err != nil {
		return err
	}
	r.onEnd(ctx, func() { _ = names.Close() })
	services := coreinformers.NewServiceInformer(api, metav1.NamespaceAll, 0, nil)
	r.workers.Go(func() { serveNames(names, services.GetStore(), ".svc."+shared["cluster-domain"]+".") })

	nodes, changed := coreinformers.NewNodeInformer(api, 0, nil), process.NewTrigger()
	r.workers.Go(func() {
		// The rest waits for the Node, because an informer that has failed a few times backs off for half a minute.
		if process.Retry(ctx, 500*time.Millisecond, func(ctx context.Context) error {
			_, err := api.CoreV1().Nodes().Get(ctx, r.node, metav1.GetOptions{})
			return err
		}) != nil {
			return
		}
		// The limits of connection tracking belong to the shared kernel.
		r.runChild(ctx, tools.Proxy, r.Tools.Path(tools.Proxy), override(nil, "kubeconfig="+proxyLogin,
			"hostname-override="+r.node, "cluster-cidr="+shared["cluster-cidr"], "oom-score-adj=0", "conntrack-max-per-core=0",
			"conntrack-tcp-timeout-established=0", "conntrack-tcp-timeout-close-wait=0"))
		if err := errors.Join(kube.Follow(ctx, services, process.NewTrigger()), kube.Follow(ctx, nodes, changed)); err != nil {
			r.abort(err)
		}
		r.keepRoutes(ctx, nodes.GetStore(), changed)
	})
	return nil
}

func (r *run) keepRoutes(ctx context.Context, nodes cache.Store, changed process.Trigger) {
	routed := map[string]string{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
		for _, item := range nodes.List() {
			node, _ := item.(*corev1.Node)
			pods, address := node.Spec.PodCIDR, internalIP(node)
			if pods == "" || address == "" || routed[pods] == address {
				continue
			}
			var err error
			if node.Name == r.node {
				err = os.WriteFile(cniFile, fmt.Appendf(nil, cniConfig, pods), 0o600)
			} else {
				err = command(ctx, "ip route replace "+pods+" via "+address)
			}
			if err != nil {
				r.abort(err)
			}
			routed[pods] = address
		}
	}
}

// serveNames answers NAME.NAMESPACE and the suffix with a Service's address, until the socket is closed.
func serveNames(conn net.PacketConn, services cache.Store, suffix string) {
	for buffer := make([]byte, 1500); ; {
		n, from, err := conn.ReadFrom(buffer)
		if err != nil {
			return
		}
		var message dnsmessage.Message
		if message.Unpack(buffer[:n]) != nil || len(message.Questions) != 1 {
			continue
		}
		question := message.Questions[0]
		message.Response, message.Authoritative, message.Additionals = true, true, nil
		address, known := resolve(services, question.Name.String(), suffix)
		switch {
		case !known:
			message.RCode = dnsmessage.RCodeNameError
		case question.Type == dnsmessage.TypeA:
			message.Answers = []dnsmessage.Resource{{
				Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class, TTL: 5},
				Body:   &dnsmessage.AResource{A: address.As4()},
			}}
		}
		if answer, err := message.Pack(); err == nil {
			_, _ = conn.WriteTo(answer, from) // The client asks again.
		}
	}
}

func resolve(services cache.Store, name, suffix string) (netip.Addr, bool) {
	name, inCluster := strings.CutSuffix(name, suffix)
	name, namespace, _ := strings.Cut(name, ".")
	item, _, _ := services.GetByKey(namespace + "/" + name)
	service, found := item.(*corev1.Service)
	if !inCluster || !found {
		return netip.Addr{}, false
	}
	address, err := netip.ParseAddr(service.Spec.ClusterIP)
	return address, err == nil && address.Is4()
}
