package hosts

import (
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/drover-capi/drover/test/lab/process"
)

const (
	suite    = "bookworm"
	packages = "systemd,systemd-sysv,dbus,containerd,runc,containernetworking-plugins,iptables,iproute2,procps,curl," +
		"ca-certificates,cloud-init,haproxy,busybox-static"
)

//go:embed image
var imageFiles embed.FS

// baseImage is named for its content, so that Docker keeps it from one run to the next.
var baseImage = fmt.Sprintf("localhost/drover-lab-base:%.6x", sha256.Sum256([]byte(suite+packages)))

func hasImage(ctx context.Context, name string) bool {
	_, err := docker(ctx, "image", "inspect", name)
	return err == nil
}

// ensureImage builds the hosts' image from Debian's packages, unless Docker has it.
func (s *Site) ensureImage(ctx context.Context) error {
	files, err := fs.ReadDir(imageFiles, "image")
	content := []byte(baseImage)
	for _, file := range files {
		text, readErr := imageFiles.ReadFile("image/" + file.Name())
		content, err = append(content, text...), errors.Join(err, readErr)
	}
	s.image = fmt.Sprintf("localhost/drover-lab-host:%.6x", sha256.Sum256(content))
	if err != nil || hasImage(ctx, s.image) {
		return err
	}
	scratch, err := os.MkdirTemp("", "drover-image-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if !hasImage(ctx, baseImage) {
		s.say("Building a root file system from Debian's packages (once; some minutes)")
		root := filepath.Join(scratch, "root.tar")
		if err := process.Run(exec.CommandContext(ctx, "mmdebstrap", "--variant=minbase", "--include="+packages, suite, root)); err != nil {
			return err
		}
		if _, err := docker(ctx, "import", root, baseImage); err != nil {
			return err
		}
	}
	s.say("Building the hosts' image (once; a minute)")
	if err := os.CopyFS(scratch, imageFiles); err != nil {
		return err
	}
	_, err = docker(ctx, "build", "--force-rm", "--network=none", "--build-arg", "BASE="+baseImage, "--tag", s.image, filepath.Join(scratch, "image"))
	return err
}
