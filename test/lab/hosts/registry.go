package hosts

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path"
	"runtime"
	"strings"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/drover-capi/drover/test/lab/tools"
)

// writeImages fills the mirror's registry: the providers' image as Docker has it, and three of one program each.
func (s *Site) writeImages(ctx context.Context) error {
	busybox, err := docker(ctx, "run", "--rm", "--network=none", "--label", s.label(), "--entrypoint=cat", s.image, "/bin/busybox")
	core, coreErr := os.ReadFile(s.Tools.Path(tools.CoreManager))
	capd, capdErr := os.ReadFile(s.Tools.Path(tools.DockerManager))
	if err := errors.Join(err, coreErr, capdErr); err != nil {
		return err
	}
	return errors.Join(
		s.publishProgram("busybox", []byte(busybox), "/busybox", "sleep", "inf"),
		s.publishProgram("cluster-api-controller", core, "/manager"),
		s.publishProgram("capd-manager", capd, "/manager"),
		s.publishFromDocker(ctx, s.Image),
	)
}

func (s *Site) publishProgram(name string, program []byte, entrypoint ...string) error {
	layer, err := archive(map[string][]byte{path.Base(entrypoint[0]): program})
	if err != nil {
		return err
	}
	config, err := json.Marshal(oci.Image{
		Platform: oci.Platform{OS: "linux", Architecture: runtime.GOARCH},
		Config:   oci.ImageConfig{Entrypoint: entrypoint},
		RootFS:   oci.RootFS{Type: "layers", DiffIDs: []digest.Digest{digest.FromBytes(layer)}},
	})
	if err != nil {
		return err
	}
	return s.publish(name, config, layer)
}

func (s *Site) publishFromDocker(ctx context.Context, image string) error {
	saved, err := docker(ctx, "save", image)
	if err != nil {
		return err
	}
	files := map[string][]byte{}
	for reader := tar.NewReader(strings.NewReader(saved)); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if files[header.Name], err = io.ReadAll(reader); err != nil {
			return err
		}
	}
	var index [1]struct {
		Config string
		Layers []string
	}
	if err := json.Unmarshal(files["manifest.json"], &index); err != nil {
		return err
	}
	var layers [][]byte
	for _, name := range index[0].Layers {
		layers = append(layers, files[name])
	}
	name, _, _ := strings.Cut(path.Base(image), ":")
	return s.publish(name, files[index[0].Config], layers...)
}

func (s *Site) publish(name string, config []byte, layers ...[]byte) error {
	var errs []error
	store := func(mediaType string, content []byte) oci.Descriptor {
		blob := oci.Descriptor{MediaType: mediaType, Digest: digest.FromBytes(content), Size: int64(len(content))}
		errs = append(errs, s.mirror().Write("images/"+blob.Digest.String(), content, 0o644))
		return blob
	}
	manifest := oci.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageManifest,
		Config: store(oci.MediaTypeImageConfig, config),
	}
	for _, layer := range layers {
		manifest.Layers = append(manifest.Layers, store(oci.MediaTypeImageLayer, layer))
	}
	text, err := json.Marshal(manifest)
	store(oci.MediaTypeImageManifest, text)
	return errors.Join(append(errs, err, s.mirror().Write("images/"+name, text, 0o644))...)
}
