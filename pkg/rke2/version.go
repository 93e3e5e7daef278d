package rke2

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/blang/semver/v4"
)

// Version is an RKE2 release, such as v1.34.3+rke2r1.
type Version struct {
	// Kubernetes is the release without its build tag.
	Kubernetes semver.Version
	// Revision is the N of rke2rN.
	Revision uint64
}

// ParseVersion reads a release name. The leading v is optional.
func ParseVersion(text string) (Version, error) {
	malformed := fmt.Errorf("%q is not an RKE2 version such as v1.34.3+rke2r1", text)
	kubernetes, err := semver.Parse(strings.TrimPrefix(text, "v"))
	if err != nil || len(kubernetes.Build) == 0 {
		return Version{}, malformed
	}
	digits, tagged := strings.CutPrefix(kubernetes.Build[0], "rke2r")
	revision, err := strconv.ParseUint(digits, 10, 64)
	if !tagged || err != nil {
		return Version{}, malformed
	}
	kubernetes.Build = nil
	return Version{Kubernetes: kubernetes, Revision: revision}, nil
}

// Compare orders releases. Semantic versioning alone would call rke2r1 and rke2r2 equal.
func (v Version) Compare(other Version) int {
	return cmp.Or(v.Kubernetes.Compare(other.Kubernetes), cmp.Compare(v.Revision, other.Revision))
}

func (v Version) String() string {
	return fmt.Sprintf("v%s+rke2r%d", v.Kubernetes, v.Revision)
}

// CanJoin says why a server of this version may not join a cluster whose oldest server runs the given one, or nil.
func (v Version) CanJoin(oldest Version) error {
	have, want := oldest.Kubernetes, v.Kubernetes
	switch {
	case want.Major != have.Major:
		return fmt.Errorf("%s changes the major version of %s, which the oldest server runs", v, oldest)
	case want.Minor < have.Minor:
		return fmt.Errorf("%s lowers the minor version of %s, which the oldest server runs", v, oldest)
	case want.Minor > have.Minor+1:
		return fmt.Errorf("%s skips v%d.%d: the oldest server runs %s", v, have.Major, have.Minor+1, oldest)
	}
	return nil
}
