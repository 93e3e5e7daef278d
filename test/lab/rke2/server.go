package rke2

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/drover-capi/drover/test/lab/certs"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/kube"
	"github.com/drover-capi/drover/test/lab/kubelet"
	"github.com/drover-capi/drover/test/lab/process"
	"github.com/drover-capi/drover/test/lab/timeline"
)

//go:embed audit-policy.yaml
var auditPolicy []byte

// server is one run of rke2-server.
type server struct {
	*run

	secrets *secrets
	leaves  leaves
	// etcd reaches only this server's own member, or the external datastore.
	etcd *clientv3.Client
	// api reaches only this server's own API server, and so does nodes.
	api   kubernetes.Interface
	nodes cache.SharedIndexInformer
	// serving is set once that API server has been ready.
	serving atomic.Bool

	invited *remote
	// voters are the addresses of the members that it joins, and others reaches them.
	voters []string
	others *clientv3.Client

	member  string
	kubelet *process.Task
	// pods ends with the static pods' manifests.
	pods       context.Context // It is ended by an event, not by a caller.
	removePods context.CancelFunc
}

func (s *server) start(ctx context.Context) error {
	s.pods, s.removePods = context.WithCancel(ctx)
	for _, step := range []func(context.Context) error{
		s.obtainSecrets,
		s.connect,
		s.supervise,
		s.reach(control.BeforeEtcd),
		func(ctx context.Context) error { return s.runner.prepare(ctx, s) },
		s.startEtcd,
		s.reach(control.VoterWithoutNode),
		s.startAPIServer,
		s.register,
		s.reach(control.NodeWithoutRole),
		s.startControllers,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *server) reach(stage control.Stage) func(context.Context) error {
	return func(ctx context.Context) error { return s.Faults.Reach(ctx, stage) }
}

func (s *server) external() bool { return s.config.text("datastore-endpoint") != "" }

func (s *server) obtainSecrets(ctx context.Context) error {
	if err := s.dropRemovedData(); err != nil {
		return err
	}
	if s.config.text("server") != "" && !s.hasData() && (!s.external() || !s.Disk.Exists(tokenFile)) {
		if err := s.join(ctx); err != nil {
			return err
		}
	}
	if s.external() {
		if err := s.connectDatastore(ctx); err != nil {
			return err
		}
	}
	var err error
	if s.secrets, err = loadSecrets(s.Disk, s.config); err != nil {
		return err
	}
	return s.issueLeaves()
}

func (s *server) datastoreFiles() certs.Files {
	path := func(key string) string { return s.Disk.Path(s.config.text(key)) }
	return certs.Files{CA: path("datastore-cafile"), Cert: path("datastore-certfile"), Key: path("datastore-keyfile")}
}

func (s *server) connectDatastore(ctx context.Context) (err error) {
	endpoint, files := s.config.text("datastore-endpoint"), s.datastoreFiles()
	hostPort, isEtcd := strings.CutPrefix(endpoint, "https://")
	if !isEtcd || reachable(s.Cluster.Network(), hostPort) != nil {
		return errors.New("datastore-endpoint must be the etcd that the lab runs for this cluster")
	}
	credentials := control.Credentials{
		CA: []byte(s.Disk.Text(files.CA)), Cert: []byte(s.Disk.Text(files.Cert)), Key: []byte(s.Disk.Text(files.Key)),
	}
	if s.etcd, err = s.dialEtcd(ctx, credentials, endpoint); err != nil {
		return fmt.Errorf("datastore-cafile, -certfile and -keyfile: %w", err)
	}
	return s.shareThroughDatastore(ctx)
}

func (s *server) dialEtcd(ctx context.Context, credentials control.Credentials, endpoints ...string) (*clientv3.Client, error) {
	client, err := kube.EtcdClient(credentials, endpoints...)
	if err == nil {
		s.onEnd(ctx, func() { _ = client.Close() })
	}
	return client, err
}

func (s *server) connect(ctx context.Context) (err error) {
	s.Cluster.Admit(s.leaves.labAdmin, s.leaves.etcdClient)
	if !s.external() {
		if s.etcd, err = s.dialEtcd(ctx, s.leaves.etcdClient, kube.EtcdURL(s.Address)); err != nil {
			return err
		}
	}
	if s.api, err = kube.Clientset(ctx, s.Address, s.leaves.supervisor); err != nil {
		return err
	}
	s.nodes = coreinformers.NewNodeInformer(s.api, 0, nil)
	return nil
}

func (r *run) auditLog() string { return filepath.Join(r.Logs, "audit.log") }

// save writes credentials for a real program to read.
func (s *server) save(name string, credentials control.Credentials, errs *[]error) certs.Files {
	files, err := certs.Save(s.Disk.Path(tlsDir), name, credentials)
	*errs = append(*errs, err)
	return files
}

func (s *server) apiServerSpec() (process.Spec, error) {
	const policy = serverDir + "/lab-audit-policy.yaml"
	errs := []error{s.Disk.Write(policy, auditPolicy, 0o600)}
	toKubelets := s.save("client-kube-apiserver", s.leaves.kubeletClient, &errs)
	apiServer := kube.APIServer{
		// The limit must be well above what it really holds, or it does little but collect garbage.
		Env:               []string{"GOGC=400", "GOMEMLIMIT=400MiB"},
		Address:           s.Address,
		Log:               filepath.Join(s.Logs, "kube-apiserver.log"),
		Serving:           s.save("serving-kube-apiserver", s.leaves.apiServing, &errs),
		EtcdEndpoint:      kube.EtcdURL(s.Address),
		Etcd:              s.save("etcd/client", s.leaves.etcdClient, &errs),
		ServiceAccountKey: s.Disk.Path(serviceKeyFile),
		AuditPolicy:       s.Disk.Path(policy),
		AuditLog:          s.auditLog(),
		Args: []string{
			"--enable-admission-plugins=NodeRestriction",
			"--enable-bootstrap-token-auth",
			"--kubelet-preferred-address-types=InternalIP",
			"--kubelet-certificate-authority=" + toKubelets.CA,
			"--kubelet-client-certificate=" + toKubelets.Cert,
			"--kubelet-client-key=" + toKubelets.Key,
			// The rest only saves CPU.
			"--watch-cache=false",
			"--runtime-config=autoscaling/v1=false,autoscaling/v2=false,batch/v1=false,flowcontrol.apiserver.k8s.io/v1=false",
		},
	}
	if s.external() {
		apiServer.EtcdEndpoint, apiServer.Etcd = s.config.text("datastore-endpoint"), s.datastoreFiles()
	}
	return apiServer.Spec(s.Tools), errors.Join(errs...)
}

func (s *server) startAPIServer(ctx context.Context) error {
	spec, err := s.apiServerSpec()
	if err != nil {
		return err
	}
	client, err := kube.HTTPClient(s.leaves.supervisor)
	if err != nil {
		return err
	}
	defer client.CloseIdleConnections()
	if err := s.runner.controlPlane(s, spec); err != nil {
		return err
	}
	if err := process.Retry(ctx, 250*time.Millisecond, func(ctx context.Context) error { return kube.Ready(ctx, client, s.Address) }); err != nil {
		return err
	}
	s.serving.Store(true)
	s.Cluster.Serving()
	return nil
}

// keepRunning restarts a static pod with a kubelet's back-off, until ctx ends.
func (s *server) keepRunning(ctx context.Context, once func(context.Context) error) {
	for backoff := 10 * time.Second; ; backoff = min(2*backoff, 5*time.Minute) {
		err := once(ctx)
		if ctx.Err() != nil {
			return
		}
		s.Log.Warn("A static pod ended", "error", err)
		if process.Sleep(ctx, backoff) != nil {
			return
		}
	}
}

// register announces the server in its cluster, all but its roles.
func (s *server) register(ctx context.Context) error {
	if err := process.Retry(ctx, time.Second, func(ctx context.Context) error {
		serving := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: "rke2-serving"},
			Type:       corev1.SecretTypeTLS,
			Data:       map[string][]byte{corev1.TLSCertKey: s.leaves.apiServing.Cert, corev1.TLSPrivateKeyKey: s.leaves.apiServing.Key},
		}
		_, err := s.api.CoreV1().Secrets(metav1.NamespaceSystem).Create(ctx, serving, metav1.CreateOptions{})
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
		if err = s.checkPassword(ctx, s.node, s.password); errors.Is(err, errPasswordRejected) {
			s.Record(timeline.Event{Kind: timeline.Noted, Actor: timeline.RKE2, Detail: "warning: " + err.Error()})
			return nil
		}
		return err
	}); err != nil {
		return err
	}
	return s.runner.serverNode(ctx, s)
}

// runKubelet replaces the kubelet with one that uses only the API server at an address.
func (s *server) runKubelet(ctx context.Context, apiServer string) error {
	s.kubelet.Stop()
	credentials, err := s.secrets.kubelet(s.node, s.Address)
	if err != nil {
		return err
	}
	s.kubelet, err = s.startKubelet(ctx, kubelet.Kubelet{
		Client: credentials.Client, Serving: credentials.Serving, APIServer: func() string { return apiServer }, StaticPods: s.staticPods,
	})
	return err
}

func (s *server) staticPods() []kubelet.StaticPod {
	var pods []kubelet.StaticPod
	if running := s.Status().EtcdRunning; !s.external() && (running || s.serving.Load()) {
		pods = append(pods, kubelet.StaticPod{Component: "etcd", Running: running})
	}
	for _, component := range []string{"apiserver", "controller-manager", "scheduler"} {
		if s.serving.Load() && !s.config.on("disable-"+component) {
			pods = append(pods, kubelet.StaticPod{Component: "kube-" + component, Running: true})
		}
	}
	return pods
}
