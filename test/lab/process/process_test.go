package process_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/drover-capi/drover/test/lab/process"
)

const roleVariable = "PROCESS_TEST_ROLE"

// The test binary also plays the parent that crashes, and that parent's child.
func TestChildrenEndWithACrashedParent(t *testing.T) {
	g := NewWithT(t)
	self := []string{"-test.run=^" + t.Name() + "$"}
	switch log := os.Getenv(roleVariable); log {
	case "":
	case "child":
		time.Sleep(2 * time.Minute)
		return
	default:
		child, err := process.Start(t.Context(), process.Spec{Path: os.Args[0], Args: self, Env: []string{roleVariable + "=child"}, Log: log})
		g.Expect(err).NotTo(HaveOccurred())
		fmt.Println(child.PID())
		<-child.Done()
		return
	}
	parent := exec.CommandContext(t.Context(), os.Args[0], self...)
	parent.Env = []string{roleVariable + "=" + filepath.Join(t.TempDir(), "log")}
	output, err := parent.StdoutPipe()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(parent.Start()).To(Succeed())
	lines := bufio.NewScanner(output)
	g.Expect(lines.Scan()).To(BeTrue())
	// A process that has ended has no command line, even before it is reaped.
	commandLine := func() []byte { text, _ := os.ReadFile("/proc/" + lines.Text() + "/cmdline"); return text }
	g.Eventually(commandLine, time.Minute).ShouldNot(BeEmpty())

	g.Expect(parent.Process.Kill()).To(Succeed())

	g.Expect(parent.Wait()).To(MatchError(ContainSubstring("killed")))
	g.Eventually(commandLine, time.Minute).Should(BeEmpty())
}
