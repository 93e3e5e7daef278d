package simulated

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	inmemoryclient "sigs.k8s.io/cluster-api/test/infrastructure/inmemory/pkg/runtime/client"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/test/lab/certs"
	"github.com/drover-capi/drover/test/lab/cloudinit"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/kube"
	"github.com/drover-capi/drover/test/lab/kubelet"
)

var components = []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"}

// Cluster is one simulated cluster.
type Cluster struct {
	fleet   *Fleet
	address string
	life    context.Context // It ends with the LabCluster.
	end     context.CancelFunc
	objects inmemoryclient.Client
	members membership
	link    link

	mu sync.Mutex
	// apiTLS and etcdTLS are nil until the first server is powered on.
	apiTLS, etcdTLS *tls.Config
	// hosts maps the name of each machine that is on to what ends when it is powered off.
	hosts map[string]host
}

type host struct {
	power context.Context // It ends with the machine.
	off   context.CancelFunc
}

func newCluster(fleet *Fleet, address string) *Cluster {
	c := &Cluster{fleet: fleet, address: address, hosts: map[string]host{}}
	c.life, c.end = context.WithCancel(fleet.life)
	fleet.objects.AddResourceGroup(kube.APIAddress(address))
	c.objects = fleet.objects.GetResourceGroup(kube.APIAddress(address)).GetClient()
	return c
}

// End stops the cluster.
func (c *Cluster) End(context.Context) error {
	c.end()
	c.fleet.objects.DeleteResourceGroup(kube.APIAddress(c.address))
	return nil
}

// Sever makes the cluster's endpoint fail for good.
func (c *Cluster) Sever(hang bool) { c.link.sever(hang) }

// PowerOn makes a machine a ready server.
func (c *Cluster) PowerOn(request control.HostRequest) (*control.Machine, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	machine := &control.Machine{Name: request.Machine, Address: c.address, Hostname: request.Name}
	if _, on := c.hosts[request.Name]; on {
		return machine, nil
	}
	if !request.ControlPlane {
		return nil, errors.New("a simulated cluster has only servers")
	}
	objects := []client.Object{node(request)}
	if c.apiTLS == nil {
		if err := c.found(request.UserData); err != nil {
			return nil, err
		}
		objects = append(objects, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "rke2-serving"}})
	}
	power, off := context.WithCancel(c.life)
	c.hosts[request.Name] = host{power, off}
	c.members.add(request.Name)
	for _, component := range components {
		objects = append(objects, staticPod(component, request.Name))
	}
	for _, object := range objects {
		if err := c.objects.Create(c.life, object); err != nil {
			return nil, err
		}
	}
	return machine, nil
}

// Release powers a machine off. A member that it still has stays in the list, and never answers again.
func (c *Cluster) Release(ctx context.Context, name string) (time.Duration, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	h, on := c.hosts[name]
	if !on {
		return 0, nil
	}
	h.off()
	delete(c.hosts, name)
	var errs []error
	for _, component := range components {
		errs = append(errs, client.IgnoreNotFound(c.objects.Delete(ctx, staticPod(component, name))))
	}
	return 0, errors.Join(errs...)
}

// found takes the cluster's authorities from its first server's bootstrap data, and starts the endpoint.
func (c *Cluster) found(userData []byte) error {
	config, err := cloudinit.Parse(userData, nil)
	if err != nil {
		return err
	}
	authority := func(name string) (pair certs.Pair) {
		for _, file := range config.Files {
			switch {
			case strings.HasSuffix(file.Path, "/tls/"+name+".crt"):
				pair.Cert = []byte(file.Content)
			case strings.HasSuffix(file.Path, "/tls/"+name+".key"):
				pair.Key = []byte(file.Content)
			}
		}
		return pair
	}
	serving := func(signer, clients string, protocols ...string) (*tls.Config, error) {
		identity, err := authority(signer).Identity(certs.Subject{Name: "simulated", Hosts: []string{c.address, "localhost"}}, authority(clients).Cert)
		if err != nil {
			return nil, err
		}
		config, err := certs.ServerTLS(identity, tls.VerifyClientCertIfGiven)
		if err == nil {
			config.NextProtos = protocols
		}
		return config, err
	}
	if c.etcdTLS, err = serving("etcd/server-ca", "etcd/server-ca", "h2"); err != nil {
		return err
	}
	if c.apiTLS, err = serving("server-ca", "client-ca", "h2", "http/1.1"); err != nil {
		return err
	}
	return c.serve()
}

func (c *Cluster) serve() (err error) {
	if c.link.Listener, err = new(net.ListenConfig).Listen(c.life, "tcp", kube.APIAddress(c.address)); err != nil {
		return err
	}
	forwarder := kubelet.Forwarder(c.life, c.forward)
	mux := http.NewServeMux()
	mux.Handle("/", c.fleet.api)
	mux.HandleFunc("/api/v1/namespaces/kube-system/pods/{pod}/portforward", func(w http.ResponseWriter, r *http.Request) {
		// An API server renames the parameter for the kubelet.
		r.URL.RawQuery = strings.Replace(r.URL.RawQuery, "ports=", "port=", 1)
		forwarder.ServeHTTP(w, r)
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	context.AfterFunc(c.life, func() { c.link.sever(false) })
	go func() { _ = server.Serve(tls.NewListener(&c.link, c.apiTLS)) }() // It ends with the link.
	return nil
}

func (c *Cluster) forward(_ context.Context, pod, port string, stream io.ReadWriter) error {
	name := strings.TrimPrefix(strings.TrimPrefix(pod, "etcd-"), "kube-apiserver-")
	c.mu.Lock()
	h, on := c.hosts[name]
	c.mu.Unlock()
	conn := newStreamConn(stream, seat{&c.members, name})
	switch {
	case on && port == "6443":
		return tls.Server(conn, c.apiTLS).HandshakeContext(h.power)
	case on && port == "2379" && c.members.has(name):
		c.fleet.etcd.serve(h.power, tls.Server(conn, c.etcdTLS), conn.closed)
		return nil
	}
	return fmt.Errorf("nothing listens on port %s of %s", port, pod)
}

func node(request control.HostRequest) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: request.Name, Labels: map[string]string{"node-role.kubernetes.io/control-plane": "true"}},
		Spec:       corev1.NodeSpec{ProviderID: request.ProviderID},
		Status: corev1.NodeStatus{
			Conditions: []corev1.NodeCondition{
				{Type: corev1.NodeReady, Status: corev1.ConditionTrue}, {Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse},
				{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse}, {Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse},
			},
			NodeInfo: corev1.NodeSystemInfo{KubeletVersion: request.Version},
		},
	}
}

func staticPod(component, node string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: metav1.NamespaceSystem, Name: component + "-" + node,
			Labels:      map[string]string{"component": component, "tier": "control-plane"},
			Annotations: map[string]string{corev1.MirrorPodAnnotationKey: component},
		},
		Spec:   corev1.PodSpec{NodeName: node},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}
}
