package control

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

// ErrRunning means that a lab holds the folder.
var ErrRunning = errors.New("a lab is already running")

// LockName is the file that marks a folder as a lab's.
const LockName = "lab.lock"

// Lock claims a lab's folder until the file is closed or the process ends.
func Lock(dir string) (*os.File, error) {
	lock, err := os.OpenFile(filepath.Join(dir, LockName), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(fmt.Errorf("%w in %s: stop it with `lab down`, or choose another --dir", ErrRunning, dir), lock.Close())
	}
	return lock, nil
}

// Unlock gives up a lab's folder. A failure stays in the lock's file for Down to report, because the control API has
// closed by the time the lab cleans up.
func Unlock(lock *os.File, failure error) (err error) {
	if failure != nil {
		_, err = lock.WriteString(failure.Error())
	}
	return errors.Join(err, lock.Close())
}

// failureIn returns the failure that Unlock left.
func failureIn(lock *os.File) error {
	failure, err := io.ReadAll(lock)
	if len(failure) == 0 {
		return err
	}
	return fmt.Errorf("the lab did not end cleanly: %s", failure)
}
