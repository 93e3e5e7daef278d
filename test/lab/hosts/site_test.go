package hosts

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestAClusterNameHasOneOwner(t *testing.T) {
	g, site := NewWithT(t), New(t.Context(), Config{Dir: t.TempDir()})
	first, err := site.claim("edge", "CAPD")
	g.Expect(err).NotTo(HaveOccurred())

	_, err = site.claim("edge", "a LabCluster in the namespace other")
	g.Expect(err).To(MatchError(ContainSubstring("edge belongs to CAPD")))
	g.Expect(site.claim("edge", "CAPD")).To(BeIdenticalTo(first))
}
