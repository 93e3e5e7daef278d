package webhook_test

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/webhook"
	"github.com/drover-capi/drover/pkg/manager"
)

// addMachine gives the control plane a Machine, made from its present spec but for the version.
func addMachine(ctx context.Context, cp *controlplanev1.RKE2ControlPlane, version string) *clusterv1.Machine {
	GinkgoHelper()
	config := &bootstrapv1.RKE2Config{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "server-"}, Spec: cp.Spec.RKE2ConfigSpec}
	Expect(user.Create(ctx, config)).To(Succeed())
	serverConfig, err := json.Marshal(cp.Spec.ServerConfig)
	Expect(err).NotTo(HaveOccurred())
	machine := &clusterv1.Machine{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: config.Name,
			Labels:      map[string]string{clusterv1.MachineControlPlaneLabel: "", clusterv1.ClusterNameLabel: "prod"},
			Annotations: map[string]string{controlplanev1.ServerConfigAnnotation: string(serverConfig)},
		},
		Spec: clusterv1.MachineSpec{
			ClusterName: "prod", Version: version, InfrastructureRef: cp.Spec.MachineTemplate.Spec.InfrastructureRef,
			Bootstrap: clusterv1.Bootstrap{ConfigRef: clusterv1.ContractVersionedObjectReference{
				APIGroup: bootstrapv1.GroupVersion.Group, Kind: "RKE2Config", Name: config.Name,
			}},
		},
	}
	Expect(controllerutil.SetControllerReference(cp, machine, user.Scheme())).To(Succeed())
	Expect(user.Create(ctx, machine)).To(Succeed())
	awaitCached(ctx, machine)
	return machine
}

func awaitCached(ctx context.Context, machine *clusterv1.Machine) {
	GinkgoHelper()
	Eventually(func() (string, error) {
		var cached clusterv1.Machine
		err := managerCache.Get(ctx, client.ObjectKeyFromObject(machine), &cached)
		return cached.ResourceVersion, err
	}, time.Minute).Should(Equal(machine.ResourceVersion))
}

func addServers(ctx context.Context, cp *controlplanev1.RKE2ControlPlane, versions ...string) {
	GinkgoHelper()
	for _, version := range versions {
		machine := addMachine(ctx, cp, version)
		machine.Status.NodeRef.Name = machine.Name
		Expect(user.Status().Update(ctx, machine)).To(Succeed())
		awaitCached(ctx, machine)
	}
}

// requestLog notes the requests of a client, other than its watches.
type requestLog struct {
	http.RoundTripper

	paths chan<- string
}

func (l requestLog) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Query().Get("watch") != "true" {
		l.paths <- request.URL.Path
	}
	return l.RoundTripper.RoundTrip(request)
}

var _ = Describe("A change of version", func() {
	DescribeTable("is refused",
		func(ctx SpecContext, to, why string) {
			cp := create(ctx, "")
			addServers(ctx, cp, "v1.33.12+rke2r1")
			Expect(edit(ctx, cp, "version: '"+to+"'")).To(refusal(why))
		},
		Entry("if it skips a minor", "v1.35.0+rke2r1", "skips v1.34"),
		Entry("if it lowers the minor", "v1.32.9+rke2r1", "lowers the minor version"),
		Entry("if it leaves none", "", "needs a version"),
	)

	It("cannot skip a minor in two steps, and can be taken back", func(ctx SpecContext) {
		cp := create(ctx, "")
		addServers(ctx, cp, "v1.33.12+rke2r1")
		Expect(edit(ctx, cp, "version: v1.34.3+rke2r1")).To(Succeed())
		Expect(edit(ctx, cp, "version: v1.35.0+rke2r1")).To(refusal("the oldest server runs v1.33.12+rke2r1"))
		Expect(edit(ctx, cp, "version: v1.33.12+rke2r1")).To(Succeed())
		Expect(edit(ctx, cp, "version: v1.33.12+rke2r2")).To(Succeed())
		Expect(warnings.take()).To(BeEmpty())
	})

	It("is taken back with a warning in the middle of a rollout", func(ctx SpecContext) {
		cp := create(ctx, "version: v1.34.3+rke2r1")
		addServers(ctx, cp, "v1.33.12+rke2r1", "v1.34.3+rke2r1")
		Expect(edit(ctx, cp, "version: v1.33.12+rke2r1")).To(Succeed())
		Expect(warnings.take()).To(ContainSubstring("a server already runs v1.34.3+rke2r1"))
	})

	It("goes by the kubelet where that differs from the Machine", func(ctx SpecContext) {
		cp := create(ctx, "version: v1.34.3+rke2r1")
		machine := addMachine(ctx, cp, "v1.34.3+rke2r1")
		Expect(user.Status().Patch(ctx, machine, mergePatch(`status: {nodeRef: {name: a}, nodeInfo: {kubeletVersion: v1.33.12+rke2r1,
  architecture: '', bootID: '', containerRuntimeVersion: '', kernelVersion: '', kubeProxyVersion: '', machineID: '',
  operatingSystem: '', osImage: '', systemUUID: ''}}`))).To(Succeed())
		awaitCached(ctx, machine)
		Expect(edit(ctx, cp, "version: v1.35.0+rke2r1")).To(refusal("skips v1.34"))
	})

	It("is free until a server has started, and guarded after a move has dropped all status", func(ctx SpecContext) {
		cp := create(ctx, "version: v1.43.0+rke2r1")
		addMachine(ctx, cp, "v1.43.0+rke2r1")
		Expect(edit(ctx, cp, "version: v1.34.0+rke2r1, serverConfig: {clusterDomain: corp}")).To(Succeed())

		metav1.SetMetaDataAnnotation(&cp.ObjectMeta, controlplanev1.InitializedAnnotation, "")
		Expect(user.Update(ctx, cp)).To(Succeed())
		Expect(edit(ctx, cp, "version: v1.35.0+rke2r1")).To(refusal("lowers the minor version"))
	})

	It("goes by the status if an initialized control plane has no Machine", func(ctx SpecContext) {
		cp := create(ctx, "")
		Expect(user.Status().Patch(ctx, cp,
			mergePatch("status: {version: v1.32.1+rke2r1, initialization: {controlPlaneInitialized: true}}"))).To(Succeed())
		Expect(edit(ctx, cp, "version: v1.34.0+rke2r1")).To(refusal("skips v1.33"))
	})

	DescribeTable("is judged by the control plane's own Machines, without a request to the API server",
		func(ctx SpecContext, served string) {
			cp, other := create(ctx, ""), controlPlane("")
			other.Name = "other"
			Expect(user.Create(ctx, other)).To(Succeed())
			addServers(ctx, cp, "v1.33.12+rke2r1")
			addServers(ctx, other, "v1.32.1+rke2r1")

			requests := make(chan string, 1000)
			config := rest.CopyConfig(env.Config)
			config.Wrap(func(next http.RoundTripper) http.RoundTripper { return requestLog{next, requests} })
			options := manager.ClientOptions(served, nil)
			options.Metrics.BindAddress = "0"
			mgr, err := ctrl.NewManager(config, options)
			Expect(err).NotTo(HaveOccurred())
			validator, err := webhook.CachedValidator(ctx, mgr, served)
			Expect(err).NotTo(HaveOccurred())
			go func() { _ = mgr.Start(ctx) }()
			Eventually(mgr.Elected(), time.Minute).Should(BeClosed())

			before, upgraded := len(requests), cp.DeepCopy()
			upgraded.Spec.Version = "v1.35.0+rke2r1"
			Expect(validator.ValidateUpdate(ctx, cp, upgraded)).Error().To(MatchError(ContainSubstring("the oldest server runs v1.33.12")))
			Expect(requests).To(HaveLen(before))
		},
		Entry("in a manager of all namespaces", ""),
		Entry("in a manager of another namespace", "elsewhere"),
	)

	DescribeTable("to etcd 3.6",
		func(ctx SpecContext, from, to string, warns bool) {
			cp := create(ctx, "version: "+from)
			addServers(ctx, cp, from)
			Expect(edit(ctx, cp, "version: "+to)).To(Succeed())
			if warns {
				Expect(warnings.take()).To(ContainSubstring("etcd before 3.5.26"))
			} else {
				Expect(warnings.take()).To(BeEmpty())
			}
		},
		Entry(nil, "v1.33.7+rke2r1", "v1.34.1+rke2r1", true),
		Entry(nil, "v1.33.7+rke2r1", "v1.33.11+rke2r1", true),
		Entry(nil, "v1.32.11+rke2r1", "v1.33.11+rke2r1", true),
		Entry(nil, "v1.33.7+rke2r1", "v1.33.10+rke2r1", false),
		Entry(nil, "v1.33.7+rke2r2", "v1.34.1+rke2r1", false),
		Entry(nil, "v1.32.11+rke2r2", "v1.33.11+rke2r1", false),
		Entry(nil, "v1.34.1+rke2r1", "v1.35.0+rke2r1", false),
	)
})

var _ = Describe("A change to a setting that all servers share", func() {
	DescribeTable("is refused",
		func(ctx SpecContext, from, to, why string) {
			cp := create(ctx, from)
			addServers(ctx, cp, cp.Spec.Version)
			Expect(edit(ctx, cp, to)).To(refusal(why))
		},
		Entry("in a field", "", "serverConfig: {clusterDomain: corp}",
			`spec.serverConfig.clusterDomain: Forbidden: cluster-domain cannot change from "cluster.local" to "corp"`),
		Entry("in extraConfig", "", "agentConfig: {extraConfig: {enable-servicelb: true}}", "extraConfig[enable-servicelb]: Forbidden"),
		Entry("to an external datastore", "", "serverConfig: {externalDatastoreSecret: {name: db}}", "datastore cannot change"),
		Entry("from an external datastore", "serverConfig: {externalDatastoreSecret: {name: db}}", "serverConfig: null", "datastore cannot change"),
	)

	It("passes if it spells out the default that follows from the Cluster", func(ctx SpecContext) {
		cluster := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "prod"}}
		cluster.Spec.ClusterNetwork.Services.CIDRBlocks = []string{"10.96.0.0/12"}
		Expect(user.Create(ctx, cluster)).To(Succeed())
		cp := controlPlane("")
		Expect(controllerutil.SetControllerReference(cluster, cp, user.Scheme())).To(Succeed())
		Expect(user.Create(ctx, cp)).To(Succeed())
		addServers(ctx, cp, cp.Spec.Version)

		Expect(edit(ctx, cp, "serverConfig: {clusterDNS: 10.43.0.10}")).To(refusal("cluster-dns cannot change"))
		Expect(edit(ctx, cp, "serverConfig: {clusterDNS: 10.96.0.10}")).To(Succeed())
	})

	It("that was stored earlier blocks no other edit, and can be undone", func(ctx SpecContext) {
		cp := create(ctx, "{serverConfig: {clusterDomain: corp}, agentConfig: {extraConfig: {enable-servicelb: true}}}")
		before := controlPlane("")
		before.UID = cp.UID
		addServers(ctx, before, cp.Spec.Version)

		Expect(edit(ctx, cp, "replicas: 3, version: v1.33.13+rke2r1")).To(Succeed())
		Expect(edit(ctx, cp, "serverConfig: {clusterDomain: third}")).To(refusal(`from "cluster.local" to "third"`))
		Expect(edit(ctx, cp, "serverConfig: null")).To(Succeed())
		Expect(edit(ctx, cp, "agentConfig: {extraConfig: null}")).To(Succeed())
	})
})
