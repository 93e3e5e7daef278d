package controller_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/drover-capi/drover/bootstrap/internal/controller"
	"github.com/drover-capi/drover/bootstrap/internal/webhook"
	"github.com/drover-capi/drover/pkg/manager"
	"github.com/drover-capi/drover/pkg/testenv"
)

// filter is the watch filter of the suite's controller, and of every Cluster that does not say otherwise.
const filter = "suite"

var (
	env      *testenv.Environment
	requests requestLog
)

func TestBootstrap(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(30 * time.Second)
	SetDefaultEventuallyPollingInterval(25 * time.Millisecond)
	SetDefaultConsistentlyDuration(500 * time.Millisecond)
	SetDefaultConsistentlyPollingInterval(50 * time.Millisecond)
	RunSpecs(t, "Bootstrap provider")
}

var _ = BeforeSuite(func() {
	ctrl.SetLogger(GinkgoLogr)
	var err error
	env, err = testenv.Start(testenv.Options{
		Webhooks: []testenv.Provider{testenv.Bootstrap},
		Setup:    func(_ context.Context, mgr ctrl.Manager) error { return webhook.Setup(mgr) },
	})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Stop)
	startController("", controller.Options{Concurrency: 10, MachinePools: true, WatchFilter: filter})
})

// startController runs a controller whose requests are logged, until the current spec or suite ends.
func startController(namespace string, opts controller.Options) {
	GinkgoHelper()
	config := rest.CopyConfig(env.Config)
	config.WrapTransport = transport.Wrappers(config.WrapTransport, func(next http.RoundTripper) http.RoundTripper {
		return loggingTransport{next}
	})
	options := manager.ClientOptions(namespace, controller.Trim)
	options.Metrics.BindAddress = "0"
	options.Controller.SkipNameValidation = new(true)
	mgr, err := ctrl.NewManager(config, options)
	Expect(err).NotTo(HaveOccurred())
	ctx, cancel := context.WithCancel(context.Background())
	Expect(controller.Setup(ctx, mgr, opts)).To(Succeed())

	stopped := make(chan error, 1)
	go func() { stopped <- mgr.Start(ctx) }()
	DeferCleanup(func() {
		cancel()
		Eventually(stopped).Should(Receive(Succeed()))
	})
}

type loggingTransport struct{ next http.RoundTripper }

func (t loggingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	requests.mu.Lock()
	requests.all = append(requests.all, loggedRequest{line: r.Method + " " + r.URL.RequestURI(), done: r.Context().Done()})
	requests.mu.Unlock()
	return t.next.RoundTrip(r)
}

type requestLog struct {
	mu  sync.Mutex
	all []loggedRequest
}

type loggedRequest struct {
	line string
	done <-chan struct{}
}

// containing returns the requests so far whose method and URL hold all the given parts.
func (l *requestLog) containing(parts ...string) []loggedRequest {
	l.mu.Lock()
	defer l.mu.Unlock()
	found := slices.Clone(l.all)
	for _, part := range parts {
		found = slices.DeleteFunc(found, func(r loggedRequest) bool { return !strings.Contains(r.line, part) })
	}
	return found
}
