package controller_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/cluster-api/util/kubeconfig"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/pki"
	"github.com/drover-capi/drover/pkg/render"
)

const (
	version    = "v1.33.7+rke2r2"
	newVersion = "v1.34.3+rke2r1"
	joinHost   = "192.0.2.10"
)

var infrastructure = clusterv1.ContractVersionedObjectReference{APIGroup: "infrastructure.cluster.x-k8s.io", Kind: "AnyMachine", Name: "any"}

// cluster plays the parts of Cluster API and the control plane, in a namespace of its own.
type cluster struct {
	namespace    string
	cluster      *clusterv1.Cluster
	controlPlane *controlplanev1.RKE2ControlPlane
}

// newCluster returns a cluster that is ready for its first server.
func newCluster() *cluster {
	GinkgoHelper()
	namespace, err := env.Namespace(context.Background())
	Expect(err).NotTo(HaveOccurred())
	c := &cluster{namespace: namespace}
	c.cluster = &clusterv1.Cluster{ObjectMeta: c.meta("prod"), Spec: clusterv1.ClusterSpec{
		ControlPlaneEndpoint: clusterv1.APIEndpoint{Host: "192.0.2.1", Port: 6443},
		ControlPlaneRef:      clusterv1.ContractVersionedObjectReference{APIGroup: controlplanev1.GroupVersion.Group, Kind: "RKE2ControlPlane", Name: "servers"},
	}}
	c.cluster.Labels = map[string]string{clusterv1.WatchLabel: filter}
	c.controlPlane = &controlplanev1.RKE2ControlPlane{ObjectMeta: c.meta("servers")}
	c.controlPlane.Spec.Version = version
	c.controlPlane.Spec.RolloutStrategy = &controlplanev1.RolloutStrategy{Type: "RollingUpdate"}
	c.controlPlane.Spec.MachineTemplate.Spec.InfrastructureRef = infrastructure
	create(c.cluster, c.controlPlane)
	editStatus(c.cluster, func() { c.cluster.Status.Initialization.InfrastructureProvisioned = new(true) })
	for _, purpose := range pki.Purposes(true) {
		c.addCA(purpose)
	}
	c.addKubeconfig()
	return c
}

// addKubeconfig lets the suite's API server stand for the workload cluster's too.
func (c *cluster) addKubeconfig() {
	GinkgoHelper()
	c.addSecret("prod-kubeconfig", map[string]string{"value": string(kubeconfig.FromEnvTestConfig(env.Config, c.cluster))})
}

// runningCluster returns a cluster that nodes can join.
func runningCluster() *cluster {
	GinkgoHelper()
	c := newCluster()
	c.addSecret("prod-token", map[string]string{"value": "server-token", "agent": "agent-token"})
	c.start()
	return c
}

func (c *cluster) start() {
	GinkgoHelper()
	editStatus(c.controlPlane, func() {
		c.controlPlane.Status.Initialization.ControlPlaneInitialized = new(true)
		c.controlPlane.Status.AvailableServerIPs = []string{joinHost}
	})
}

func (c *cluster) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: c.namespace, Name: name}
}

func (c *cluster) addCA(purpose pki.Purpose) {
	GinkgoHelper()
	pair, err := pki.NewCA(purpose, time.Now())
	Expect(err).NotTo(HaveOccurred())
	c.addSecret(purpose.SecretName("prod"), map[string]string{"tls.crt": string(pair.Cert), "tls.key": string(pair.Key)})
}

// addSecret makes a user's Secret, which has no label.
func (c *cluster) addSecret(name string, data map[string]string) *corev1.Secret {
	GinkgoHelper()
	secret := &corev1.Secret{ObjectMeta: c.meta(name), StringData: data}
	create(secret)
	return secret
}

func (c *cluster) secret(name string) (*corev1.Secret, error) {
	secret := &corev1.Secret{ObjectMeta: c.meta(name)}
	return secret, env.Client.Get(context.Background(), client.ObjectKeyFromObject(secret), secret)
}

// node is a config with its Machine.
type node struct {
	in      *cluster
	machine *clusterv1.Machine
	config  *bootstrapv1.RKE2Config
}

// planned returns a node that does not exist yet. Its spec is YAML.
func (c *cluster) planned(name string, server bool, spec string) *node {
	GinkgoHelper()
	n := &node{in: c, config: &bootstrapv1.RKE2Config{ObjectMeta: c.meta(name + "-config")}}
	Expect(yaml.UnmarshalStrict([]byte(spec), &n.config.Spec)).To(Succeed())
	n.machine = &clusterv1.Machine{ObjectMeta: c.meta(name), Spec: clusterv1.MachineSpec{
		ClusterName:       "prod",
		Version:           version,
		InfrastructureRef: infrastructure,
		Bootstrap: clusterv1.Bootstrap{ConfigRef: clusterv1.ContractVersionedObjectReference{
			APIGroup: bootstrapv1.GroupVersion.Group, Kind: "RKE2Config", Name: n.config.Name,
		}},
	}}
	// Cluster API's webhook gives every Machine this label.
	n.machine.Labels = map[string]string{clusterv1.ClusterNameLabel: "prod"}
	if server {
		n.machine.Labels[clusterv1.MachineControlPlaneLabel] = ""
	}
	return n
}

func (n *node) create() *node {
	GinkgoHelper()
	create(n.machine)
	n.config.OwnerReferences = ownedBy(n.machine, "Machine")
	create(n.config)
	return n
}

func (c *cluster) server(name string) *node {
	GinkgoHelper()
	return c.planned(name, true, "").create()
}

func (c *cluster) worker(name, spec string) *node {
	GinkgoHelper()
	return c.planned(name, false, spec).create()
}

func ownedBy(owner client.Object, kind string) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, clusterv1.GroupVersion.WithKind(kind))}
}

func (n *node) condition(kind string) func(Gomega) metav1.Condition {
	return func(g Gomega) metav1.Condition {
		g.Expect(env.Client.Get(context.Background(), client.ObjectKeyFromObject(n.config), n.config)).To(Succeed())
		condition := conditions.Get(n.config, kind)
		g.Expect(condition).NotTo(BeNil())
		return *condition
	}
}

func (n *node) hasData() bool {
	GinkgoHelper()
	_, err := n.in.secret(n.config.Name)
	Expect(client.IgnoreNotFound(err)).To(Succeed())
	return err == nil
}

// expectWaiting waits until the config says what it lacks.
func (n *node) expectWaiting(reason, message string) {
	GinkgoHelper()
	Eventually(n.condition(bootstrapv1.DataSecretAvailableCondition)).Should(And(
		HaveField("Status", metav1.ConditionFalse), HaveField("Reason", reason), HaveField("Message", ContainSubstring(message))))
	Expect(n.config.Status.DataSecretName).To(BeEmpty())
	Expect(conditions.GetMessage(n.config, bootstrapv1.ReadyCondition)).To(ContainSubstring(message))
}

// data waits for the bootstrap data.
func (n *node) data() *corev1.Secret {
	GinkgoHelper()
	Eventually(n.condition(bootstrapv1.ReadyCondition)).Should(HaveField("Status", metav1.ConditionTrue))
	Expect(n.config.Status.Initialization.DataSecretCreated).To(HaveValue(BeTrue()))
	secret, err := n.in.secret(n.config.Status.DataSecretName)
	Expect(err).NotTo(HaveOccurred())
	return secret
}

func (n *node) host() *host {
	GinkgoHelper()
	secret := n.data()
	return newHost(string(secret.Data[render.FormatKey]), secret.Data[render.DataKey])
}

func create(objects ...client.Object) {
	GinkgoHelper()
	for _, object := range objects {
		Expect(env.Client.Create(context.Background(), object)).To(Succeed())
	}
}

func remove(objects ...client.Object) {
	GinkgoHelper()
	for _, object := range objects {
		Expect(env.Client.Delete(context.Background(), object)).To(Succeed())
	}
}

func edit(object client.Object, change func()) {
	GinkgoHelper()
	update(object, change, func(ctx context.Context) error { return env.Client.Update(ctx, object) })
}

func editStatus(object client.Object, change func()) {
	GinkgoHelper()
	update(object, change, func(ctx context.Context) error { return env.Client.Status().Update(ctx, object) })
}

func update(object client.Object, change func(), write func(context.Context) error) {
	GinkgoHelper()
	Expect(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		Expect(env.Client.Get(context.Background(), client.ObjectKeyFromObject(object), object)).To(Succeed())
		change()
		return write(context.Background())
	})).To(Succeed())
}
