package daemon

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/drover-capi/drover/test/lab/control"
)

func TestAFolderHoldsOneLab(t *testing.T) {
	g := NewWithT(t)
	dir := t.TempDir()
	log := filepath.Join(dir, "lab.log")
	first, err := claimFolder(dir)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.WriteFile(log, nil, 0o600)).To(Succeed())

	g.Expect(claimFolder(dir)).Error().To(MatchError(control.ErrRunning))
	g.Expect(log).To(BeAnExistingFile())

	g.Expect(first.Close()).To(Succeed())
	second, err := claimFolder(dir)
	g.Expect(err).NotTo(HaveOccurred())
	defer second.Close()
	g.Expect(log).NotTo(BeAnExistingFile())
}

func TestDownReportsAFailedCleanUp(t *testing.T) {
	g := NewWithT(t)
	dir := t.TempDir()
	down := func(cleanUp error) error {
		lock, err := claimFolder(dir)
		g.Expect(err).NotTo(HaveOccurred())
		d := &daemon{Options: Options{Dir: dir}}
		d.life, d.stop = context.WithCancelCause(t.Context())
		context.AfterFunc(d.life, func() { _ = control.Unlock(lock, cleanUp) })
		g.Expect(d.listen(http.NewServeMux())).To(Succeed())
		return control.Connect(dir).Down(t.Context())
	}

	g.Expect(down(errors.New("the network is in use"))).To(MatchError(ContainSubstring("the network is in use")))
	g.Expect(down(nil)).To(Succeed(), "the next lab in the folder does not inherit the failure")
}

func TestOtherFoldersAreLeftAlone(t *testing.T) {
	g := NewWithT(t)
	dir := t.TempDir()
	notes := filepath.Join(dir, "notes")
	g.Expect(os.WriteFile(notes, nil, 0o600)).To(Succeed())

	g.Expect(claimFolder(dir)).Error().To(MatchError(ContainSubstring("not a lab's folder")))
	g.Expect(claimFolder(filepath.Join(dir, strings.Repeat("x", maxSocketPath)))).Error().To(MatchError(ContainSubstring("too long")))
	g.Expect(os.ReadDir(dir)).To(HaveLen(1))
}

func TestLabsGetNetworksOfTheirOwn(t *testing.T) {
	g := NewWithT(t)
	first, claim, err := claimNetwork(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	defer claim.Close()
	second, other, err := claimNetwork(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	defer other.Close()
	g.Expect(first.Overlaps(second)).To(BeFalse())

	squatter, err := listen(t.Context(), managementAddress(second), 6443)
	g.Expect(err).NotTo(HaveOccurred())
	defer squatter.Close()
	g.Expect(checkPorts(t.Context(), managementAddress(second))).To(MatchError(ContainSubstring("port 6443 is taken")))
}
