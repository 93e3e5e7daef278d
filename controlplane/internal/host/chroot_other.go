//go:build !linux

package host

import "errors"

func chroot(string) error { return errors.ErrUnsupported }
