package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```(\\w+)\n(.*?)^ *```$")
	// differsByRun matches a Machine's name and zone, and a member's lag and size.
	differsByRun = regexp.MustCompile(`prod-\w{5}\b|\b[abc] +Ready|\d+ +[\d.]+Mi`)
)

// reader follows the manual in a folder of their own, with the environment that `lab up` prints.
type reader struct {
	dir string
}

func newReader() reader {
	r := reader{dir: GinkgoT().TempDir()}
	for _, built := range []string{"bin", "out"} {
		Expect(os.Symlink(must(filepath.Abs("../../"+built)), filepath.Join(r.dir, built))).To(Succeed())
	}
	return r
}

func (r reader) run(script string) string {
	GinkgoHelper()
	By(script)
	info := must(lab.Info(ctx))
	cmd := exec.CommandContext(ctx, "timeout", "10m", "bash", "-euo", "pipefail", "-c", script)
	cmd.Dir = r.dir
	cmd.Env = append(os.Environ(), "KUBECONFIG="+info.Kubeconfig, "CLUSTERCTL_DISABLE_VERSIONCHECK=true",
		"PATH="+info.Tools+":"+filepath.Join(r.dir, "bin")+":"+os.Getenv("PATH"))
	out, err := cmd.CombinedOutput()
	AddReportEntry("output", "\n"+string(out), ReportEntryVisibilityFailureOrVerbose)
	Expect(err).NotTo(HaveOccurred())
	return string(out)
}

// follow runs a guide's commands, and expects each line of output that it shows.
func (r reader) follow(guide string) (commands int) {
	GinkgoHelper()
	var command string
	for _, block := range codeBlock.FindAllStringSubmatch(string(must(os.ReadFile("../../docs/"+guide))), -1) {
		switch language, text := block[1], block[2]; {
		case strings.TrimSpace(text) == "make lab": // The suite has one.
		case language == "sh":
			command = text
			r.run(command)
			commands++
		case language == "text":
			var shown []OmegaMatcher
			for line := range strings.Lines(text) {
				if line = lasting(line); line != "..." {
					shown = append(shown, ContainSubstring(line))
				}
			}
			// On a busy machine, one look at a healthy member can time out.
			Eventually(r.run).WithArguments(command).Should(WithTransform(lasting, And(shown...)))
		}
	}
	return commands
}

// lasting leaves of a text what every run has in common.
func lasting(text string) string {
	return strings.Join(strings.Fields(differsByRun.ReplaceAllString(text, "*")), " ")
}

var _ = Describe("The manual", Label("operations", "manual"), func() {
	It("leads to a first cluster, and shows what its commands print", func() {
		DeferCleanup(func() { kubectl("delete", "cluster", "prod", "--ignore-not-found") })
		Expect(newReader().follow("first-cluster.md")).To(BeNumerically(">", 1))
	})

	It("gets a bucket from `lab s3` that takes a snapshot", func() {
		o, r := newGitOps("manual-s3"), newReader()
		plane, where := o.anyControlPlane(Default).Name, " --namespace "+o.key.Namespace
		r.run(`kubectl patch rke2cp ` + plane + where + ` --type merge -p "$(lab s3 site --dir ` + lab.Dir() + where + `)"`)
		r.run("drover rollout status site" + where)
		saved := strings.Fields(r.run("drover snapshot save site" + where))
		Expect(r.run("drover snapshot list site" + where)).To(ContainSubstring(saved[len(saved)-1]))
	})
})
