package rke2

import (
	"cmp"
	"fmt"
	"slices"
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

// Oldest returns the oldest of the releases that can be parsed, or nothing.
func Oldest(releases []string) string {
	var versions []Version
	for _, release := range releases {
		if version, err := ParseVersion(release); err == nil {
			versions = append(versions, version)
		}
	}
	if len(versions) == 0 {
		return ""
	}
	return slices.MinFunc(versions, Version.Compare).String()
}

func (v Version) String() string {
	return fmt.Sprintf("v%s+rke2r%d", v.Kubernetes, v.Revision)
}

// CanJoin says why a server of this version may not join a cluster whose oldest server runs the given one, or nil. With
// managedEtcd, the releases' etcd counts too: a cluster moves to 3.6 for good once its last member has.
func (v Version) CanJoin(oldest Version, managedEtcd bool) error {
	have, want := oldest.Kubernetes, v.Kubernetes
	switch {
	case want.Major != have.Major:
		return fmt.Errorf("%s changes the major version of %s, which the oldest server runs", v, oldest)
	case want.Minor < have.Minor:
		return fmt.Errorf("%s lowers the minor version of %s, which the oldest server runs", v, oldest)
	case want.Minor > have.Minor+1:
		return fmt.Errorf("%s skips v%d.%d: the oldest server runs %s", v, have.Major, have.Minor+1, oldest)
	case managedEtcd && oldest.HasEtcd36() && !v.HasEtcd36():
		return fmt.Errorf("%s has etcd 3.5, which cannot join etcd 3.6: the oldest server runs %s", v, oldest)
	}
	return nil
}

// HasEtcd36 reports whether the release has etcd 3.6 or later.
func (v Version) HasEtcd36() bool {
	return v.atLeast(33, 11, 0)
}

// PredatesEtcd3526 reports whether the release lacks the etcd 3.5.26 through which an upgrade to 3.6 must go.
func (v Version) PredatesEtcd3526() bool {
	if v.Kubernetes.Minor == 32 {
		return !v.atLeast(32, 11, 2)
	}
	return !v.atLeast(33, 7, 2)
}

func (v Version) atLeast(minor, patch, revision uint64) bool {
	have := []uint64{v.Kubernetes.Minor, v.Kubernetes.Patch, v.Revision}
	return slices.Compare(have, []uint64{minor, patch, revision}) >= 0
}

// LaterMinor reports whether a version is of a later Kubernetes minor than another, as no kubelet may be than its API
// server. It is false if either is not a version.
func LaterMinor(version, than string) bool {
	a, errA := semver.ParseTolerant(version)
	b, errB := semver.ParseTolerant(than)
	return errA == nil && errB == nil && cmp.Or(cmp.Compare(a.Major, b.Major), cmp.Compare(a.Minor, b.Minor)) > 0
}
