package rke2

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"runtime"
	"slices"

	"github.com/drover-capi/drover/test/lab/disk"
)

const versionFile = "/var/lib/rancher/rke2/lab-version"

var (
	release           = regexp.MustCompile(`^v1\.\d+\.\d+(-rc\d+)?\+rke2r\d+$`)
	cisKernelSettings = map[string]string{"vm.overcommit_memory": "1", "vm.panic_on_oom": "0", "kernel.panic": "10", "kernel.panic_on_oops": "1"}
	tarball           = "rke2.linux-" + runtime.GOARCH + ".tar.gz"
	checksums         = "sha256sum-" + runtime.GOARCH + ".txt"
)

// InstalledVersion returns the release on a disk, or nothing.
func InstalledVersion(d disk.Disk) string { return d.Text(versionFile) }

// SetVersion records which release runs from a disk.
func SetVersion(d disk.Disk, version string) error {
	return d.Write(versionFile, []byte(version), 0o644)
}

// CISSettings returns the file of kernel settings that a release ships.
func CISSettings() (settings []byte) {
	for _, key := range slices.Sorted(maps.Keys(cisKernelSettings)) {
		settings = fmt.Appendf(settings, "%s=%s\n", key, cisKernelSettings[key])
	}
	return settings
}

// Preload puts a release's artifacts in a folder, for an air-gapped install.
func Preload(d disk.Disk, dir, version string) error {
	return errors.Join(
		d.Write(path.Join(dir, tarball), []byte(version), 0o644),
		d.Write(path.Join(dir, checksums), fmt.Appendf(nil, "%x  %s\n", sha256.Sum256([]byte(version)), tarball), 0o644),
	)
}

// Install does what RKE2's installer does with the given environment. It enables and starts nothing.
func Install(d disk.Disk, getenv func(string) string) error {
	if kind := Role(cmp.Or(getenv("INSTALL_RKE2_TYPE"), string(Server))); kind != Server && kind != Agent {
		return fmt.Errorf("INSTALL_RKE2_TYPE is %q, not server or agent", kind)
	}
	version := getenv("INSTALL_RKE2_VERSION")
	if dir := getenv("INSTALL_RKE2_ARTIFACT_PATH"); dir != "" {
		if !d.Exists(path.Join(dir, tarball)) || !d.Exists(path.Join(dir, checksums)) {
			return fmt.Errorf("%s must hold %s and %s", dir, tarball, checksums)
		}
		version = d.Text(path.Join(dir, tarball))
	}
	if !release.MatchString(version) {
		return fmt.Errorf("there is no release %q to download", version)
	}
	prefix := cmp.Or(getenv("INSTALL_RKE2_TAR_PREFIX"), "/usr/local")
	return errors.Join(
		d.Write(binaryFile, []byte(binaryStart+version+"\n"), 0o755),
		d.Write(path.Join(prefix, "share/rke2/rke2-cis-sysctl.conf"), CISSettings(), 0o644),
		SetVersion(d, version),
	)
}
