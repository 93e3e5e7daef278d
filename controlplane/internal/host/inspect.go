package host

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/drover-capi/drover/pkg/rke2"
)

// packagedBinary is where a package manager installs RKE2.
const packagedBinary = "/usr/bin/rke2"

// binaries are the places of RKE2's binary.
var binaries = []string{"/usr/local/bin/rke2", "/opt/rke2/bin/rke2", packagedBinary}

// refusalError is a lasting reason why a host cannot be updated. Any other error may pass.
type refusalError string

func (e refusalError) Error() string { return string(e) }

// installation is RKE2 as the host has it.
type installation struct {
	binary  string
	version rke2.Version
	// upgrade is true if the job wants another release.
	upgrade bool
}

// inspect finds RKE2, and refuses an installation that the job cannot change.
func (h *Host) inspect(ctx context.Context, job Job) (found installation, err error) {
	i := slices.IndexFunc(binaries, h.exists)
	if i < 0 {
		return found, refusalError("RKE2 is in none of " + strings.Join(binaries, ", "))
	}
	found.binary = binaries[i]
	if found.version, err = h.versionOf(ctx, found.binary); err != nil {
		return found, err
	}
	wanted, err := rke2.ParseVersion(job.Version)
	if err != nil {
		return found, refusalError(err.Error())
	}
	written := []string{rke2.ConfigFile, unitFile, recordFile}
	if found.upgrade = wanted.Compare(found.version) != 0; found.upgrade {
		if found.binary == packagedBinary {
			return found, refusalError("RKE2 was installed as a package, whose version only the package manager may change")
		}
		if wanted.CanJoin(found.version, job.Etcd) != nil {
			return found, refusalError(fmt.Sprintf("a node cannot go from %s to %s", found.version, wanted))
		}
		written = append(written, found.binary)
	}
	for _, name := range written {
		probe := path.Join(path.Dir(name), ".drover-probe")
		if err := h.create(probe, strings.NewReader("")); errors.Is(err, syscall.EROFS) {
			return found, refusalError(path.Dir(name) + " is read-only")
		} else if err := errors.Join(err, h.remove(probe)); err != nil {
			return found, err
		}
	}
	return found, nil
}

// versionOf runs a binary, which answers "rke2 version v1.34.3+rke2r1 (commit)".
func (h *Host) versionOf(ctx context.Context, binary string) (rke2.Version, error) {
	output, err := h.Exec(ctx, h.path(binary), "--version")
	if err != nil {
		return rke2.Version{}, err
	}
	for word := range strings.FieldsSeq(output) {
		if version, err := rke2.ParseVersion(word); err == nil {
			return version, nil
		}
	}
	return rke2.Version{}, fmt.Errorf("%s --version names no release of RKE2", binary)
}
