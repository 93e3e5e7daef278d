package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"github.com/drover-capi/drover/test/blueprint"
	"github.com/drover-capi/drover/test/lab/control"
)

// firstRelease is the commit whose stored formats every later release must open.
const firstRelease = "a885062"

var _ = It("An upgrade from the first release replaces no Machine, and opens what that stored", Label("self-upgrade"), func() {
	const manifest = "testdata/takeover/class.yaml"
	checkout := buildFirstRelease()
	oldDrover := filepath.Join(checkout, "bin/drover")
	useOwnLab("self-upgrade", control.Providers{
		Repository: filepath.Join(checkout, "out/release"),
		Managers:   map[string]string{control.BootstrapProvider: oldDrover, control.ControlPlaneProvider: oldDrover},
	})
	plain, class := &cluster{key: types.NamespacedName{Namespace: "plain", Name: "plain"}}, inDefault("cc")
	applyManifest(manifest)
	plain.start(1, withBucket, func(b *blueprint.Blueprint) { b.AddWorkers(1) })
	founder := plain.settle()[0]
	plain.awaitRest(1, 1)
	class.awaitRest(1, 2)

	By("saving a snapshot and a status with the first release")
	old := func(args ...string) string {
		return run(oldDrover, append(args, plain.key.Name, "-n", plain.key.Namespace, "--kubeconfig", must(lab.Info(ctx)).Kubeconfig)...)
	}
	plain.writeMark(founder, "before")
	snapshot, saved := strings.TrimSpace(old("snapshot", "save")), filepath.Join(lab.Dir(), "status.json")
	old("status", "--save", saved, "--workload-timeout", "1m")
	plain.writeMark(founder, "after")

	By("upgrading")
	all := func() []string { return append(plain.generations(), class.generations()...) }
	before := all()
	Expect(lab.Upgrade(ctx, thisRelease())).To(Succeed())
	provokeTopology(manifest)
	Consistently(all, 3*aWhile).Should(Equal(before))
	Expect(run("../../bin/drover", "status", "--from", saved)).To(And(ContainSubstring(founder), ContainSubstring("1 ready, 1 up to date")))

	By("restoring the snapshot")
	Expect(plain.drover("restore", plain.key.Name, "--snapshot", snapshot, "--force", "--yes").Run()).To(Succeed())
	restored := plain.settle()
	Expect(restored).To(HaveExactElements(Not(Equal(founder))))
	Expect(plain.marks(restored[0])).To(ConsistOf("before"))
	plain.expectNodesReport(restored[0], 2)
})

// buildFirstRelease returns a folder in which that commit has been built and released. It needs the whole history.
func buildFirstRelease() string {
	GinkgoHelper()
	// The same path each time lets Go's build cache serve.
	checkout := must(filepath.Abs("../../out/first-release"))
	Expect(os.MkdirAll(checkout, 0o750)).To(Succeed())
	for _, args := range [][]string{
		{"git", "-C", "../..", "archive", "--output", filepath.Join(checkout, "source.tar"), firstRelease},
		{"tar", "-C", checkout, "-xf", filepath.Join(checkout, "source.tar")},
		{"make", "-C", checkout, "build", "release", "VERSION=v1.0.0-first"},
	} {
		told, err := exec.CommandContext(ctx, args[0], args[1:]...).CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), "%s", told)
	}
	return checkout
}
