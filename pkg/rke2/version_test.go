package rke2_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/drover-capi/drover/pkg/rke2"
)

func version(t *testing.T, text string) rke2.Version {
	t.Helper()
	v, err := rke2.ParseVersion(text)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return v
}

func TestVersionsAreOrdered(t *testing.T) {
	ascending := []string{"v1.33.9+rke2r1", "v1.33.11+rke2r1", "v1.34.3-rc1+rke2r1", "v1.34.3+rke2r1", "v1.34.3+rke2r2", "v1.34.3+rke2r10"}
	g := NewWithT(t)
	for i, text := range ascending {
		g.Expect(version(t, text).String()).To(Equal(text))
		if i > 0 {
			g.Expect(version(t, ascending[i-1]).Compare(version(t, text))).To(Equal(-1), text)
		}
	}
}

func TestParseVersionRefusesOtherText(t *testing.T) {
	for _, text := range []string{"", "v1.34.3", "v1.34+rke2r1", "v1.34.3+k3s1", "v1.34.3+rke2r", "v1.34.3+1", "latest"} {
		_, err := rke2.ParseVersion(text)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring("not an RKE2 version")), text)
	}
}

func TestCanJoin(t *testing.T) {
	oldest := version(t, "v1.33.7+rke2r2")
	g := NewWithT(t)
	for _, fine := range []string{"v1.33.1+rke2r1", "v1.33.7+rke2r3", "v1.34.0+rke2r1"} {
		g.Expect(version(t, fine).CanJoin(oldest, true)).To(Succeed())
	}
	for text, why := range map[string]string{"v1.32.9+rke2r1": "lowers", "v1.35.0+rke2r1": "skips v1.34", "v2.33.0+rke2r1": "major"} {
		g.Expect(version(t, text).CanJoin(oldest, true)).To(MatchError(ContainSubstring(why)))
	}
}

func TestIsMemberOf(t *testing.T) {
	for _, tc := range []struct {
		member, node string
		want         bool
	}{
		{"cp-1-0a1b2c3d", "cp-1", true},
		{"cp-10-0a1b2c3d", "cp-1", false},
		{"cp-1-0a1b2c3d", "cp", false},
		{"cp-1-0a1b2c3d-0a1b2c3d", "cp-1", false},
		{"cp-1-0a1z2c3d", "cp-1", false},
		{"cp-1", "cp-1", false},
		{"-0a1b2c3d", "", false},
	} {
		NewWithT(t).Expect(rke2.IsMemberOf(tc.member, tc.node)).To(Equal(tc.want), "%+v", tc)
	}
}

func TestEtcdIsNotDowngradedWithinAMinorVersion(t *testing.T) {
	g := NewWithT(t)
	with35, with36 := version(t, "v1.33.10+rke2r1"), version(t, "v1.33.11+rke2r1")
	g.Expect(with35.CanJoin(with36, true)).To(MatchError(ContainSubstring("has etcd 3.5")))
	g.Expect(with35.CanJoin(with36, false)).To(Succeed())
	g.Expect(with36.CanJoin(with35, true)).To(Succeed())
	g.Expect(with36.CanJoin(version(t, "v1.33.12+rke2r1"), true)).To(Succeed())
}
