package rke2

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/drover-capi/drover/test/lab/disk"
)

const (
	binaryFile = "/usr/local/bin/rke2"
	// binaryStart is all of the quick lab's rke2 but its version, which is all that it can tell.
	binaryStart = "#!/bin/sh\necho rke2 version "
)

// unpack puts the release of the installed binary in effect, as RKE2 does at each start.
func unpack(d disk.Disk) error {
	if version, ours := strings.CutPrefix(d.Text(binaryFile), binaryStart); ours {
		return SetVersion(d, version)
	}
	return nil
}

// ReleaseFiles returns a release's tarball and its list of checksums, by name.
func ReleaseFiles(version string) (map[string][]byte, error) {
	if !release.MatchString(version) {
		return nil, fmt.Errorf("there is no release %q", version)
	}
	var content bytes.Buffer
	packed := gzip.NewWriter(&content)
	archive, program := tar.NewWriter(packed), binaryStart+version+"\n"
	headerErr := archive.WriteHeader(&tar.Header{Name: "bin/rke2", Mode: 0o755, Size: int64(len(program))})
	_, err := archive.Write([]byte(program))
	err = errors.Join(headerErr, err, archive.Close(), packed.Close())
	return map[string][]byte{
		tarball: content.Bytes(), checksums: fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(content.Bytes()), tarball),
	}, err
}
