package host

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/drover-capi/drover/pkg/rke2"
)

// The files of a release.
const (
	checksumsFile = "sha256sum-" + runtime.GOARCH + ".txt"
	tarballFile   = "rke2.linux-" + runtime.GOARCH + ".tar.gz"
	// coreImagesFile has the kubelet, containerd and the static pods. RKE2 would otherwise pull them once it has stopped.
	coreImagesFile = "rke2-images-core.linux-" + runtime.GOARCH + ".tar.zst"

	maxChecksums = 1 << 20
)

// release is where a release's files come from: a URL, or a folder of the host.
type release struct {
	url, dir string
	// sums holds the SHA-256 of each file by its name.
	sums map[string]string
}

// stageRelease stages RKE2's binary and images, each checked against the release's list of checksums.
func (h *Host) stageRelease(ctx context.Context, r *record, binary string) error {
	from, err := h.findRelease(ctx, r.Job)
	if err != nil {
		return err
	}
	if err := h.read(ctx, from, tarballFile, func(content io.Reader) error {
		program, err := binaryIn(content)
		if err != nil {
			return err
		}
		return h.stage(r, swap{Path: binary, Release: true}, program)
	}); err != nil {
		return err
	}
	if err := os.Chmod(h.path(staged(binary)), 0o755); err != nil {
		return err
	}
	if version, err := h.versionOf(ctx, staged(binary)); err != nil {
		return err
	} else if version.String() != r.Job.Version {
		return fmt.Errorf("%s holds %s, not %s", from.where(tarballFile), version, r.Job.Version)
	}
	return h.stageImages(ctx, r, from)
}

// stageImages stages the archives that are in the release's folder. From a URL it fetches the core images, and every
// archive that the host has of its present release.
func (h *Host) stageImages(ctx context.Context, r *record, from *release) error {
	dir := path.Join(r.Job.DataDir, "agent", "images")
	archives := slices.DeleteFunc(slices.Sorted(maps.Keys(from.sums)), func(name string) bool {
		return !strings.HasPrefix(name, "rke2-images") || !strings.Contains(name, ".tar")
	})
	inUse := func(name string) bool { return h.exists(path.Join(dir, name)) }
	wanted := slices.DeleteFunc(slices.Clone(archives), func(name string) bool {
		if from.url == "" {
			return !h.exists(from.where(name))
		}
		return name != coreImagesFile && !inUse(name)
	})
	if len(wanted) == 0 && slices.ContainsFunc(archives, inUse) {
		return fmt.Errorf("the host runs from archives of images, and %s has none", from.dir)
	}
	for _, name := range wanted {
		if err := h.read(ctx, from, name, func(content io.Reader) error {
			return h.stage(r, swap{Path: path.Join(dir, name), Release: true}, content)
		}); err != nil {
			return err
		}
	}
	return nil
}

func (h *Host) findRelease(ctx context.Context, job Job) (*release, error) {
	from := &release{dir: rke2.ArtifactDir, sums: map[string]string{}}
	if job.ArtifactURL != "" {
		from.dir, from.url = "", strings.TrimSuffix(job.ArtifactURL, "/")+"/"+strings.ReplaceAll(job.Version, "+", "%2B")
	} else if own := path.Join(from.dir, job.Version); h.exists(own) {
		from.dir = own
	}
	content, err := h.open(ctx, from, checksumsFile)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	list, err := io.ReadAll(io.LimitReader(content, maxChecksums))
	if err != nil {
		return nil, err
	}
	if sum := sha256.Sum256(list); job.Checksum != "" && hex.EncodeToString(sum[:]) != job.Checksum {
		return nil, errors.New(from.where(checksumsFile) + " does not match airGappedChecksum")
	}
	for line := range strings.Lines(string(list)) {
		if words := strings.Fields(line); len(words) == 2 {
			from.sums[path.Base(strings.TrimPrefix(words[1], "*"))] = words[0]
		}
	}
	return from, nil
}

func (r *release) where(name string) string { return r.url + r.dir + "/" + name }

func (h *Host) open(ctx context.Context, from *release, name string) (io.ReadCloser, error) {
	if from.url == "" {
		return os.Open(h.path(from.where(name)))
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, from.where(name), nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, errors.Join(fmt.Errorf("%s answers %s", from.where(name), response.Status), response.Body.Close())
	}
	return response.Body, nil
}

// read passes a file to use, and fails unless all of it matches its checksum.
func (h *Host) read(ctx context.Context, from *release, name string, use func(io.Reader) error) error {
	content, err := h.open(ctx, from, name)
	if err != nil {
		return err
	}
	defer content.Close()
	sum := sha256.New()
	if err := use(io.TeeReader(content, sum)); err != nil {
		return fmt.Errorf("staging %s: %w", from.where(name), err)
	}
	if _, err := io.Copy(sum, content); err != nil {
		return fmt.Errorf("reading %s: %w", from.where(name), err)
	}
	if hex.EncodeToString(sum.Sum(nil)) != from.sums[name] {
		return fmt.Errorf("%s does not match its checksum in %s", from.where(name), checksumsFile)
	}
	return nil
}

func binaryIn(tarball io.Reader) (io.Reader, error) {
	unpacked, err := gzip.NewReader(tarball)
	if err != nil {
		return nil, err
	}
	for archive := tar.NewReader(unpacked); ; {
		if entry, err := archive.Next(); err != nil {
			return nil, fmt.Errorf("looking for bin/rke2: %w", err)
		} else if path.Clean(entry.Name) == "bin/rke2" {
			return archive, nil
		}
	}
}
