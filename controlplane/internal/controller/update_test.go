package controller_test

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"

	jsonpatch "github.com/evanphx/json-patch/v5"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	hooksv1 "sigs.k8s.io/cluster-api/api/runtime/hooks/v1alpha1"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	"sigs.k8s.io/cluster-api/util/test/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
)

// coverAll is an extension that can make any change.
func coverAll(w http.ResponseWriter, r *http.Request) {
	defer GinkgoRecover()
	var request hooksv1.CanUpdateMachineRequest
	Expect(json.NewDecoder(r.Body).Decode(&request)).To(Succeed())
	between := func(from, to json.Marshaler) hooksv1.Patch {
		before, _ := from.MarshalJSON()
		after, _ := to.MarshalJSON()
		patch, err := jsonpatch.CreateMergePatch(before, after)
		Expect(err).NotTo(HaveOccurred())
		return hooksv1.Patch{PatchType: hooksv1.JSONMergePatchType, Patch: patch}
	}
	response := hooksv1.CanUpdateMachineResponse{
		MachinePatch:               hooksv1.Patch{PatchType: hooksv1.JSONMergePatchType, Patch: []byte(`{"spec":{"version":"` + request.Desired.Machine.Spec.Version + `"}}`)},
		InfrastructureMachinePatch: between(request.Current.InfrastructureMachine, request.Desired.InfrastructureMachine),
		BootstrapConfigPatch:       between(request.Current.BootstrapConfig, request.Desired.BootstrapConfig),
	}
	response.Status = hooksv1.ResponseStatusSuccess
	Expect(json.NewEncoder(w).Encode(response)).To(Succeed())
}

// register does what Cluster API's discovery would.
func (s *site) register(name string, extension http.HandlerFunc) {
	server := httptest.NewTLSServer(extension)
	DeferCleanup(server.Close)
	config := &runtimev1.ExtensionConfig{ObjectMeta: metav1.ObjectMeta{Name: name + "-" + s.namespace}, Spec: runtimev1.ExtensionConfigSpec{
		ClientConfig:      runtimev1.ClientConfig{URL: server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})},
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: s.namespace}},
	}}
	s.create(config)
	updateStatus(s, config, func(c *runtimev1.ExtensionConfig) {
		c.Status.Handlers = []runtimev1.ExtensionHandler{{
			Name: "can-update." + c.Name, RequestHook: runtimev1.GroupVersionHook{APIVersion: hooksv1.GroupVersion.String(), Hook: "CanUpdateMachine"},
		}}
	})
}

func (s *site) updating() (machines []*clusterv1.Machine) {
	for _, machine := range s.machines() {
		if objects.UpdateRunning(machine) {
			machines = append(machines, machine)
		}
	}
	return machines
}

var _ = Describe("An update in place", Label("in-place"), func() {
	var s *site
	var original []string
	BeforeEach(func(ctx context.Context) {
		s = newSite(ctx, replicas(2), maxSurge(0))
		s.reconciler.Observer.Manager = &objects.Manager{ManagerStatus: controlplanev1.ManagerStatus{InPlaceUpdates: true}}
		original = s.settle().machineNames()
	})

	It("gives all three objects their target, and keeps what the infrastructure provider has added", func() {
		s.register("all", coverAll)
		s.create(builder.InfrastructureMachineTemplate(s.namespace, "larger").WithSpecFields(map[string]any{"spec.template.spec.disks": "2"}).Build())
		for _, name := range original {
			patch := client.RawPatch("application/merge-patch+json", []byte(`{"spec":{"providerID":"test://host"}}`))
			Expect(env.Client.Patch(s.ctx, get(s, name, infrastructureMachine()), patch)).To(Succeed())
		}
		s.edit(func(cp *controlPlane) {
			cp.Spec.Version, cp.Spec.PreRKE2Commands, cp.Spec.MachineTemplate.Spec.InfrastructureRef.Name = newVersion, []string{"new"}, "larger"
		})

		Expect(s.updating()).To(HaveExactElements(HaveField("Spec.Version", newVersion)))
		name := s.updating()[0].Name
		Expect(s.waiting()).To(waitFor(controlplanev1.WaitUpdate, name))
		config, infrastructure := get(s, name, &bootstrapv1.RKE2Config{}), get(s, name, infrastructureMachine())
		Expect(config.Spec.PreRKE2Commands).To(ConsistOf("new"))
		Expect(infrastructure.Object["spec"]).To(Equal(map[string]any{"disks": "2", "providerID": "test://host"}))
		Expect([]map[string]string{config.Annotations, infrastructure.GetAnnotations()}).To(HaveEach(HaveKey(clusterv1.UpdateInProgressAnnotation)))

		for range original {
			update(s, s.updating()[0], func(m *clusterv1.Machine) {
				delete(m.Annotations, clusterv1.UpdateInProgressAnnotation)
				delete(m.Annotations, runtimev1.PendingHooksAnnotation)
			})
			s.settle()
		}
		Expect(s.waiting()).To(beAtRest())
		Expect(s.machineNames()).To(Equal(original))
	})

	It("finishes with the target that was approved, if the spec changes after it was cut short", func() {
		s.register("all", coverAll)
		update(s, s.controlPlane(), func(cp *controlPlane) { cp.Spec.Version, cp.Spec.PreRKE2Commands = newVersion, []string{"approved"} })
		s.intercept = func(object client.Object, write func() error) error {
			if machine, ok := object.(*clusterv1.Machine); ok && objects.UpdateRunning(machine) {
				return errors.New("the controller dies")
			}
			return write()
		}
		s.reconcile()
		s.reconcile()
		Expect(s.waiting()).To(waitFor(controlplanev1.WaitStepFailed, "the controller dies"))

		s.intercept = nil
		s.edit(func(cp *controlPlane) {
			cp.Spec.Version, cp.Spec.PreRKE2Commands = "v1.34.3+rke2r2", []string{"never shown"}
		})
		Expect(s.updating()).To(HaveExactElements(HaveField("Spec.Version", newVersion)))
		Expect(get(s, s.updating()[0].Name, &bootstrapv1.RKE2Config{}).Spec.PreRKE2Commands).To(ConsistOf("approved"))
	})

	DescribeTable("gives way to a replacement", func(registered bool, change func(*controlPlane)) {
		if registered {
			s.register("all", coverAll)
		}
		s.edit(change)
		Expect(s.machineNames()).To(And(HaveLen(2), Not(ContainElement(BeElementOf(original)))))
	},
		Entry("without an extension", false, version(newVersion)),
		Entry("for a change that no extension is shown", true, func(cp *controlPlane) { cp.Spec.ServerConfig.TLSSan = []string{"example.com"} }),
	)

	DescribeTable("waits, and replaces nothing", func(why string, extensions ...http.Handler) {
		for i, extension := range extensions {
			s.register(string(rune('a'+i)), extension.ServeHTTP)
		}
		update(s, s.controlPlane(), version(newVersion))
		for range 3 {
			s.reconcile()
		}
		Expect(s.waiting()).To(And(waitFor(controlplanev1.WaitStepFailed, why), Not(waitFor(controlplanev1.WaitStepFailed, "hunter2"))))
		Expect(s.machineNames()).To(Equal(original))
	},
		Entry("while two extensions serve the hook", "only one extension", http.HandlerFunc(coverAll), http.HandlerFunc(coverAll)),
		Entry("while the extension does not answer", "404", http.NotFoundHandler()),
		Entry("while it reports a failure", "reports a failure", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write([]byte(`{"status":"Failure","message":"cannot apply the password hunter2"}`))
		})),
	)
})
