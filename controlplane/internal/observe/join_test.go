package observe

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/controlplane/internal/workload"
	"github.com/drover-capi/drover/pkg/pki"
)

// tokenReader holds one Secret, whatever is asked for.
type tokenReader struct {
	client.Reader

	token string
}

func (r *tokenReader) Get(_ context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	into.(*corev1.Secret).Data = map[string][]byte{"value": []byte(r.token)}
	return nil
}

func TestTheServersAreAskedWhenTheAnswerMatters(t *testing.T) {
	g := NewWithT(t)
	chain, key, err := cert.GenerateSelfSignedCertKey("localhost", nil, []string{"api.test"})
	g.Expect(err).NotTo(HaveOccurred())
	serving, err := tls.X509KeyPair(chain, key)
	g.Expect(err).NotTo(HaveOccurred())
	var asked atomic.Int32
	var down atomic.Bool
	supervisor := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		if _, password, _ := r.BasicAuth(); password != "right" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = fmt.Fprint(w, "{}")
	}))
	supervisor.TLS = &tls.Config{Certificates: []tls.Certificate{serving}}
	supervisor.StartTLS()
	defer supervisor.Close()

	link := workload.Link{Config: &rest.Config{}, Dial: func(ctx context.Context, _ string, _ int) (net.Conn, error) {
		if down.Load() {
			return nil, errors.New("connection refused")
		}
		return new(net.Dialer).DialContext(ctx, "tcp", supervisor.Listener.Addr().String())
	}}
	inv := &objects.Inventory{
		ControlPlane: &controlplanev1.RKE2ControlPlane{},
		Cluster:      &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "c"}},
		CAs:          map[pki.Purpose]*corev1.Secret{pki.ServerCA: {Data: map[string][]byte{corev1.TLSCertKey: chain}}},
	}
	inv.Cluster.Spec.ControlPlaneEndpoint.Host = "api.test"
	secrets, memory, now := &tokenReader{token: "right"}, &Memory{}, time.Now()
	refused := func(after time.Duration, freshness Freshness) bool {
		now = now.Add(after)
		node := state.Node{Name: "a", Pods: []state.Pod{{Component: state.APIServer, Ready: state.Yes}}}
		seen := &Observation{
			State:     &state.ControlPlane{Now: now, Initialized: true, Machines: []state.Machine{{Node: node}}},
			Inventory: inv, memory: memory,
			Workload: &workload.Cluster{Link: link, Timeouts: workload.Timeouts{Dial: time.Minute}},
		}
		(&Observer{Cached: secrets}).readMismatches(t.Context(), seen, freshness)
		return seen.State.Workload.Mismatches.Token
	}

	g.Expect(refused(0, FromCache)).To(BeFalse())
	g.Expect(refused(time.Minute, FromCache)).To(BeFalse())
	g.Expect(asked.Load()).To(BeEquivalentTo(1), "at rest")
	g.Expect(refused(0, Live)).To(BeFalse())
	g.Expect(asked.Load()).To(BeEquivalentTo(2), "before a step")

	secrets.token = "wrong"
	g.Expect(refused(0, FromCache)).To(BeTrue(), "as soon as the token changes")
	down.Store(true)
	g.Expect(refused(time.Hour, Live)).To(BeTrue(), "silence took a refusal back")
	secrets.token = "right"
	g.Expect(refused(0, FromCache)).To(BeFalse(), "a question that cannot be asked holds the repair back")
}
