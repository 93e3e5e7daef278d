package takeover_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/cli/takeover"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/pkg/pki"
)

func generateCA(g Gomega, in *takeover.Input, purpose pki.Purpose) pki.KeyPair {
	ca, err := pki.NewCA(purpose, time.Now())
	g.Expect(err).NotTo(HaveOccurred())
	in.Inventory.CAs[purpose] = ca.Secret(types.NamespacedName{Name: "prod"}, purpose, metav1.OwnerReference{})
	return ca
}

func healthy(g Gomega) *takeover.Input {
	in := &takeover.Input{Inventory: &objects.Inventory{
		ControlPlane: &controlplanev1.RKE2ControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: "fleet", Name: "prod"}},
		CAs:          map[pki.Purpose]*corev1.Secret{},
	}}
	kubeconfig, err := pki.Kubeconfig("prod", "https://127.0.0.1", generateCA(g, in, pki.ServerCA), generateCA(g, in, pki.ClientCA), time.Now())
	g.Expect(err).NotTo(HaveOccurred())
	in.Inventory.Kubeconfig = &corev1.Secret{Data: map[string][]byte{"value": kubeconfig}}
	in.Capture.Snapshot = state.ControlPlane{
		Initialized: true,
		Spec:        state.Spec{Replicas: 1, MaxSurge: 1, Version: "v1.34.3+rke2r1"},
		Cluster:     state.Cluster{Name: "prod", InfrastructureReady: true, HasEndpoint: true},
		Workload:    state.Workload{Connected: true},
		Machines: []state.Machine{{
			Name: "a", Version: "v1.34.3+rke2r1", Bootstrapped: true, Node: state.Node{Name: "a", Exists: state.Yes},
			Etcd: state.MemberStatus{Member: 1, Leader: 1, Members: []state.Member{{ID: 1}}},
		}},
	}
	return in
}

func TestJudge(t *testing.T) {
	elsewhere := &corev1.ObjectReference{Namespace: "theirs", Name: "resolv"}
	for name, tc := range map[string]struct {
		change   func(Gomega, *takeover.Input)
		topic    takeover.Topic
		mentions string
		ready    bool
	}{
		"an outdated Machine": {
			func(_ Gomega, in *takeover.Input) {
				in.Capture.Snapshot.Machines[0].Differences = []string{"spec.files"}
			},
			takeover.MachineRolls, "a would be replaced: it differs in spec.files", false,
		},
		"a stray learner": {
			func(_ Gomega, in *takeover.Input) {
				etcd := &in.Capture.Snapshot.Machines[0].Etcd
				etcd.Members = append(etcd.Members, state.Member{ID: 2, Name: "ghost", Learner: true})
			},
			takeover.StrayMember, "ghost", false,
		},
		"a server CA that was minted again": {
			func(g Gomega, in *takeover.Input) { generateCA(g, in, pki.ServerCA) }, takeover.AuthorityMismatch, "prod-ca ", false,
		},
		"a client CA that was minted again": {
			func(g Gomega, in *takeover.Input) { generateCA(g, in, pki.ClientCA) }, takeover.AuthorityMismatch, "prod-cca", false,
		},
		"an etcd CA that matches nothing": {
			func(_ Gomega, in *takeover.Input) {
				in.Capture.Snapshot.Machines[0].Etcd = state.MemberStatus{Untrusted: true}
			},
			takeover.AuthorityMismatch, "prod-etcd", false,
		},
		"a worker's reference to another namespace": {
			func(_ Gomega, in *takeover.Input) {
				in.WorkerTemplates = make([]bootstrapv1.RKE2ConfigTemplate, 1)
				in.WorkerTemplates[0].Spec.Template.Spec.AgentConfig.ResolvConf = elsewhere
			},
			takeover.OtherNamespace, "spec.template.spec.agentConfig.resolvConf.namespace", false,
		},
		"a pool's reference to another namespace": {
			func(_ Gomega, in *takeover.Input) {
				in.Configs = []bootstrapv1.RKE2Config{configOf("MachinePool")}
				in.Configs[0].Spec.AgentConfig.ResolvConf = elsewhere
			},
			takeover.OtherNamespace, "RKE2Config config: spec.agentConfig.resolvConf.namespace", false,
		},
		"such a reference that will be allowed": {
			func(_ Gomega, in *takeover.Input) {
				in.AnyNamespace, in.Inventory.ControlPlane.Spec.AgentConfig.ResolvConf = true, elsewhere
			},
			takeover.Note, "resolvConf", true,
		},
		"an ignored field": {
			func(_ Gomega, in *takeover.Input) { in.Inventory.ControlPlane.Spec.AgentConfig.NodeName = "x" },
			takeover.Note, "nodeName: has no effect", true,
		},
		"a cluster that could not be read": {
			func(_ Gomega, in *takeover.Input) { in.Inventory, in.Capture.Unseen = nil, []string{"its objects"} },
			takeover.NotSeen, "its objects", false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			in := healthy(g)
			g.Expect(takeover.Judge(*in)).To(And(HaveField("Ready", true), HaveField("Findings", BeEmpty())))

			tc.change(g, in)
			verdict := takeover.Judge(*in)
			g.Expect(verdict.Findings).To(ContainElement(And(HaveField("Topic", tc.topic), HaveField("Message", ContainSubstring(tc.mentions)))))
			g.Expect(verdict.Ready).To(Equal(tc.ready))
		})
	}
}
