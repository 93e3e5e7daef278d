// Package e2e runs Drover on the lab. Each spec is labelled with the failure that it rules out; those labelled
// core also run in `make test`.
//
// All Ginkgo processes share one lab. The specs of an Ordered container share one cluster, because servers are
// dear; each first brings it to the size that it needs, so that it can also run alone.
package e2e

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/format"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"github.com/drover-capi/drover/test/blueprint"
	"github.com/drover-capi/drover/test/lab/control"
)

const (
	// stepTimeout bounds one step, such as a join, on a machine that is busy with other specs.
	stepTimeout = 2 * time.Minute
	// settleTimeout bounds a whole change.
	settleTimeout = 6 * time.Minute
	// aWhile spans several of the controller's passes: what it wrongly does at all, it does within this time.
	aWhile         = 7 * time.Second
	requestTimeout = 10 * time.Second
)

var (
	image = flag.String("image", "", "Run on real hosts, with the managers as Pods from this image.")

	ctx        = context.Background()
	lab        *control.Client
	management client.Client
)

func TestLab(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(stepTimeout)
	SetDefaultEventuallyPollingInterval(500 * time.Millisecond)
	SetDefaultConsistentlyDuration(aWhile)
	SetDefaultConsistentlyPollingInterval(500 * time.Millisecond)
	format.UseStringerRepresentation = true
	log.SetLogger(zap.New(zap.WriteTo(GinkgoWriter)))
	RunSpecs(t, "Lab")
}

var _ = SynchronizedBeforeSuite(func() []byte {
	binary := must(filepath.Abs("../../bin/lab"))
	Expect(binary).To(BeARegularFile(), "run the suite with `make e2e`, which builds the lab")
	dir := must(os.MkdirTemp("", "drover-e2e-"))
	if *image != "" {
		// Real hosts are too slow to start for a second lab, and the updater leaves alone a cluster that does not ask for it.
		installUpdater(*image)
	}
	must(control.Up(ctx, control.Options{Binary: binary, Dir: dir, Image: *image, Progress: GinkgoWriter}))
	return []byte(dir)
}, func(dir []byte) {
	lab = control.Connect(string(dir))
	config := must(must(lab.Info(ctx)).RESTConfig())
	config.WarningHandler = rest.NewWarningWriter(GinkgoWriter, rest.WarningWriterOptions{})
	management = must(blueprint.NewClient(config))
})

var _ = SynchronizedAfterSuite(func() {}, func() {
	if lab == nil {
		return
	}
	info, err := lab.Info(ctx)
	Expect(lab.Down(ctx)).To(Succeed())
	Expect(err).NotTo(HaveOccurred())
	Expect(info.Managers).To(HaveEach(HaveField("Crashes", 0)))
})

// The lab's folder holds every log, so it stays after a failure.
var _ = ReportAfterSuite("remove the lab's folder", func(report Report) {
	if lab != nil && report.SuiteSucceeded {
		Expect(os.RemoveAll(lab.Dir())).To(Succeed())
	}
})

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}
