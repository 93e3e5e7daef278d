package controller_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/cli"
)

var _ = Describe("drover rollout", Label("operations"), func() {
	rollout := func(o *operator, status int, args ...string) string {
		GinkgoHelper()
		out, code := o.run(cli.Rollout(), args...)
		Expect(code).To(Equal(status), out)
		return out
	}

	It("finishes the replacement under way when held, still repairs, and goes on when resumed", func(ctx SpecContext) {
		o := newOperator(ctx, replicas(2))
		update(o.site, o.controlPlane(), version(newVersion))
		o.reconcile()
		Expect(o.machines()).To(HaveLen(3))
		Expect(rollout(o, 0, "hold", "prod")).To(Equal(o.namespace + "/prod held\n"))
		Expect(o.settle().machines()).To(ConsistOf(HaveField("Spec.Version", oldVersion), HaveField("Spec.Version", newVersion)))
		Expect(o.waiting()).To(waitFor(controlplanev1.WaitHeld, "drover rollout resume"))
		Expect(rollout(o, 1, "status", "prod", "--timeout", "0")).To(ContainSubstring("1 of 2 servers are up to date"))

		var failed *clusterv1.Machine
		Expect(o.machines()).To(ContainElement(HaveField("Spec.Version", newVersion), &failed))
		o.failHealthCheck(failed)
		Expect(o.settle().machineNames()).To(And(HaveLen(2), Not(ContainElement(failed.Name))))
		Expect(o.machines()).To(ContainElement(HaveField("Spec.Version", oldVersion)))

		rollout(o, 0, "resume", "prod")
		Expect(o.settle().machines()).To(HaveEach(HaveField("Spec.Version", newVersion)))
		for _, machine := range o.machines() {
			o.setCondition(machine, clusterv1.MachineReadyCondition, metav1.ConditionTrue, "Ready")
		}
		o.settle()
		Expect(rollout(o, 0, "status", "prod")).To(ContainSubstring("2 of 2 servers are up to date, and 2 ready"))
	})

	It("goes on following a rollout when the API server fails to answer", func(ctx SpecContext) {
		o := newOperator(ctx, replicas(1))
		target, err := url.Parse(env.Config.Host)
		Expect(err).NotTo(HaveOccurred())
		proxy := httputil.NewSingleHostReverseProxy(target)
		proxy.Transport, err = rest.TransportFor(env.Config)
		Expect(err).NotTo(HaveOccurred())
		var lists atomic.Int32
		flaky := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/rke2controlplanes") && lists.Add(1) > 1 {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			proxy.ServeHTTP(w, r)
		}))
		DeferCleanup(flaky.Close)

		cmd := cli.Rollout()
		cmd.SetArgs([]string{"status", "prod", "-n", o.namespace, "--timeout", "5s", "--kubeconfig", file(kubeconfigOf(&rest.Config{Host: flaky.URL}))})
		cmd.SetOut(GinkgoWriter)
		cmd.SetErr(GinkgoWriter)
		Expect(cmd.ExecuteContext(ctx)).To(MatchError("1 rollout did not finish within 5s"))
		Expect(lists.Load()).To(BeNumerically(">", 1))
	})

	It("restarts the clusters of a selector, and fails on one that matches none", func(ctx SpecContext) {
		o := newOperator(ctx, replicas(1))
		old := o.machineNames()
		Expect(rollout(o, 1, "restart", "-l", "env=prod")).To(ContainSubstring("no Cluster"))
		Expect(rollout(o, 1, "restart")).To(ContainSubstring("name the cluster"))
		Expect(o.controlPlane().Spec.Rollout.After.IsZero()).To(BeTrue())

		update(o.site, o.cluster(), func(c *clusterv1.Cluster) { c.Labels = map[string]string{"env": "prod"} })
		rollout(o, 0, "restart", "-l", "env=prod")
		rollout(o, 1, "status", "prod", "--timeout", "0")
		time.Sleep(time.Until(o.controlPlane().Spec.Rollout.After.Time))
		Expect(o.settle().machineNames()).To(And(HaveLen(1), Not(Equal(old))))
	})
})
