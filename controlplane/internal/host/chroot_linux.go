package host

import (
	"errors"
	"os"
	"syscall"
)

func chroot(dir string) error { return errors.Join(syscall.Chroot(dir), os.Chdir("/")) }
