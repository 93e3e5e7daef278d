package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimecatalog "sigs.k8s.io/cluster-api/api/runtime/catalog"
	hooksv1 "sigs.k8s.io/cluster-api/api/runtime/hooks/v1alpha1"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	"sigs.k8s.io/cluster-api/exp/runtime/server"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/test/lab/certs"
	"github.com/drover-capi/drover/test/lab/process"
)

// extension is a runtime extension on Cluster API's own server. It can change a server's version, and nothing else.
type extension struct {
	address *net.TCPAddr
	certDir string
	serving *process.Task

	mu sync.Mutex
	// held keeps every update from beginning.
	held bool
	// updates lists "Machine version" in the order in which they began.
	updates []string
	// underWay holds the Machines whose update has begun and not ended, and mostAtOnce is its largest size.
	underWay   map[string]bool
	mostAtOnce int
}

// registerExtension serves the cluster's namespace until the end of the spec.
func (c *cluster) registerExtension() *extension {
	GinkgoHelper()
	host, _, _ := net.SplitHostPort(c.inLab().Endpoint)
	e := &extension{address: &net.TCPAddr{IP: net.ParseIP(host), Port: 9443}, certDir: GinkgoT().TempDir(), underWay: map[string]bool{}}
	ca := must(certs.NewCA("extension"))
	pair := must(ca.Issue(certs.Subject{Name: "extension", Hosts: []string{host}}))
	Expect(errors.Join(
		os.WriteFile(filepath.Join(e.certDir, corev1.TLSCertKey), pair.Cert, 0o600),
		os.WriteFile(filepath.Join(e.certDir, corev1.TLSPrivateKeyKey), pair.Key, 0o600),
	)).To(Succeed())
	e.start()
	DeferCleanup(e.stop)

	config := &runtimev1.ExtensionConfig{ObjectMeta: metav1.ObjectMeta{Name: c.key.Name}, Spec: runtimev1.ExtensionConfigSpec{
		ClientConfig:      runtimev1.ClientConfig{URL: "https://" + e.address.String(), CABundle: ca.Cert},
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: c.key.Namespace}},
	}}
	Expect(management.Create(ctx, config)).To(Succeed())
	DeferCleanup(management.Delete, ctx, config)
	Eventually(func() bool {
		return exists(client.ObjectKeyFromObject(config), config) && meta.IsStatusConditionTrue(config.Status.Conditions, runtimev1.ExtensionConfigDiscoveredCondition)
	}).Should(BeTrue(), "Cluster API has not discovered the extension")
	return e
}

func (e *extension) start() {
	GinkgoHelper()
	catalog := runtimecatalog.New()
	Expect(hooksv1.AddToCatalog(catalog)).To(Succeed())
	s := must(server.New(server.Options{Catalog: catalog, Host: e.address.IP.String(), Port: e.address.Port, CertDir: e.certDir}))
	Expect(s.AddExtensionHandler(server.ExtensionHandler{Hook: hooksv1.CanUpdateMachine, Name: "can-update", HandlerFunc: canUpdate})).To(Succeed())
	Expect(s.AddExtensionHandler(server.ExtensionHandler{Hook: hooksv1.UpdateMachine, Name: "update", HandlerFunc: e.update})).To(Succeed())
	e.serving = process.Go(ctx, func(ctx context.Context) {
		defer GinkgoRecover()
		Expect(s.Start(ctx)).To(Succeed())
	})
}

func (e *extension) stop() { e.serving.Stop() }

func canUpdate(_ context.Context, request *hooksv1.CanUpdateMachineRequest, response *hooksv1.CanUpdateMachineResponse) {
	patch, err := json.Marshal([]map[string]string{{"op": "replace", "path": "/spec/version", "value": request.Desired.Machine.Spec.Version}})
	response.MachinePatch = hooksv1.Patch{PatchType: hooksv1.JSONPatchType, Patch: patch}
	answer(response, err)
}

func answer(response hooksv1.ResponseObject, err error) {
	if response.SetStatus(hooksv1.ResponseStatusSuccess); err != nil {
		response.SetStatus(hooksv1.ResponseStatusFailure)
		response.SetMessage(err.Error())
	}
}

// update is done once the kubelet reports the new version.
func (e *extension) update(ctx context.Context, request *hooksv1.UpdateMachineRequest, response *hooksv1.UpdateMachineResponse) {
	e.mu.Lock()
	defer e.mu.Unlock()
	key, version := client.ObjectKeyFromObject(&request.Desired.Machine), request.Desired.Machine.Spec.Version
	response.RetryAfterSeconds, response.Message = 1, "installing "+version
	machine := &clusterv1.Machine{}
	switch err := management.Get(ctx, key, machine); {
	case err != nil || e.held:
		answer(response, err)
	case machine.Status.NodeInfo.KubeletVersion == version:
		delete(e.underWay, key.Name)
		response.RetryAfterSeconds = 0
		answer(response, nil)
	case e.underWay[key.Name]:
		answer(response, nil)
	default:
		e.underWay[key.Name], e.updates = true, append(e.updates, fmt.Sprint(key.Name, " ", version))
		e.mostAtOnce = max(e.mostAtOnce, len(e.underWay))
		answer(response, lab.Reinstall(ctx, key, version))
	}
}

func (e *extension) hold(held bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.held = held
}

func (e *extension) history() (updates []string, mostAtOnce int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.updates, e.mostAtOnce
}
