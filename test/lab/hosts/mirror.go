package hosts

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/drover-capi/drover/test/lab/certs"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/disk"
	"github.com/drover-capi/drover/test/lab/rke2"
	"github.com/drover-capi/drover/test/lab/tools"
)

const (
	mirrorFolder = "mirror"
	// The mirror answers for these names too.
	installerHost = "get.rke2.io"
	releasesHost  = "github.com"
)

var (
	releases = []string{control.Release, control.NextRelease, control.LastRelease}

	//go:embed release/install.sh
	installer []byte
	//go:embed release/unit.service
	unit []byte
)

func (s *Site) mirror() disk.Disk { return disk.Disk(filepath.Join(s.Dir, mirrorFolder)) }

func (s *Site) artifacts(release string) string { return s.mirror().Path("releases/" + release) }

// startMirror starts the one container from which hosts download anything.
func (s *Site) startMirror(ctx context.Context) error {
	for _, release := range releases {
		if err := s.writeRelease(ctx, release); err != nil {
			return fmt.Errorf("packing the stand-in as %s: %w", release, err)
		}
	}
	if err := s.writeImages(ctx); err != nil {
		return fmt.Errorf("publishing images: %w", err)
	}
	ca, err := certs.NewCA("lab")
	if err != nil {
		return err
	}
	serving, err := ca.Identity(certs.Subject{Name: "mirror", Hosts: []string{control.MirrorName, installerHost, releasesHost}}, ca.Cert)
	if err != nil {
		return err
	}
	if s.mirrorTLS, err = certs.Save(string(s.mirror()), "tls", serving); err != nil {
		return err
	}
	_, err = s.run(ctx, container{
		name: s.id + "-mirror", address: s.address(0, mirrorByte), command: []string{control.GuestTools + "/guest", "mirror"},
		options: []string{mount(s.built("guest"), control.GuestTools+"/guest"), mount(string(s.mirror()), control.GuestMirror)},
	})
	return err
}

// writeRelease makes the files of an RKE2 release, with the stand-in as its program.
func (s *Site) writeRelease(ctx context.Context, release string) error {
	binary := s.built("rke2-" + release)
	if err := tools.Build(ctx, s.Module, "./lab/hosts/rke2", binary, release); err != nil {
		return err
	}
	program, err := os.ReadFile(binary)
	if err != nil {
		return err
	}
	files := map[string][]byte{"bin/rke2": program, "share/rke2/rke2-cis-sysctl.conf": rke2.CISSettings()}
	for _, role := range []rke2.Role{rke2.Server, rke2.Agent} {
		files["lib/systemd/system/rke2-"+string(role)+".service"] = bytes.ReplaceAll(unit, []byte("ROLE"), []byte(role))
	}
	plain, err := archive(files)
	if err != nil {
		return err
	}
	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // The level is valid.
	_, err = packer.Write(plain)
	err = errors.Join(err, packer.Close())
	folder, tarball := disk.Disk(s.artifacts(release)), "rke2.linux-"+runtime.GOARCH+".tar.gz"
	return errors.Join(err, folder.Write(tarball, packed.Bytes(), 0o644), folder.Write("install.sh", installer, 0o755),
		// The stand-in needs no images, so only the place to which this file goes can be tested.
		folder.Write("rke2-images.linux-"+runtime.GOARCH+".tar.gz", nil, 0o644),
		folder.Write("sha256sum-"+runtime.GOARCH+".txt", fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(packed.Bytes()), tarball), 0o644))
}

// archive returns a tar file in which all but the units and settings can be executed.
func archive(files map[string][]byte) ([]byte, error) {
	var buffer bytes.Buffer
	writer := tar.NewWriter(&buffer)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header := &tar.Header{Name: name, Mode: 0o755, Size: int64(len(files[name]))}
		if filepath.Ext(name) != "" {
			header.Mode = 0o644
		}
		if err := writer.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := writer.Write(files[name]); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return buffer.Bytes(), err
}
