package host

import (
	"errors"
	"io"
	"os"
	"path"
	"slices"
)

// swap is one file that a job changes. Its new content is staged beside it and its old content is kept there as a link,
// so that neither the swap nor its undoing needs space or can stop halfway.
type swap struct {
	Path    string `json:"path"`
	Existed bool   `json:"existed,omitempty"`
	Remove  bool   `json:"remove,omitempty"`
	// Release is true of RKE2's binary and images.
	Release bool `json:"release,omitempty"`
}

// RKE2 and the kubelet pass over files with these names in the folders that they read.
func staged(name string) string { return beside(name, ".drover-new") }
func kept(name string) string   { return beside(name, ".drover-old") }

func beside(name, suffix string) string {
	return path.Join(path.Dir(name), "."+path.Base(name)+suffix)
}

// stage readies a swap. It records the swap first, so that a crash leaves no file that nothing would remove.
func (h *Host) stage(r *record, s swap, content io.Reader) error {
	s.Existed = h.exists(s.Path)
	if s.Remove && !s.Existed {
		return nil
	}
	r.Swaps = append(r.Swaps, s)
	if err := h.save(r); err != nil {
		return err
	}
	if s.Existed {
		if err := os.Link(h.path(s.Path), h.path(kept(s.Path))); err != nil {
			return err
		}
	}
	if !s.Remove {
		if err := h.create(staged(s.Path), content); err != nil {
			return err
		}
	}
	return h.syncFolder(s.Path)
}

func (h *Host) swapIn(r *record) error {
	for _, s := range r.Swaps {
		if err := h.become(s.Path, staged(s.Path), !s.Remove); err != nil {
			return err
		}
	}
	return nil
}

func (h *Host) swapBack(r *record, keepRelease bool) error {
	var errs []error
	for _, s := range slices.Backward(r.Swaps) {
		if !s.Release || !keepRelease {
			errs = append(errs, h.become(s.Path, kept(s.Path), s.Existed))
		}
	}
	return errors.Join(errs...)
}

// become moves source to name, unless that has been done, or removes name if it should not exist.
func (h *Host) become(name, source string, exists bool) error {
	if !exists {
		return ignoreAbsent(errors.Join(h.remove(name), h.syncFolder(name)))
	}
	return ignoreAbsent(h.rename(source, name))
}

// dropSwaps removes the staged and the kept files.
func (h *Host) dropSwaps(r *record) error {
	var errs []error
	for _, s := range r.Swaps {
		for _, name := range []string{staged(s.Path), kept(s.Path)} {
			// On a read-only file system, removing even an absent file fails.
			if h.exists(name) {
				errs = append(errs, h.remove(name))
			}
		}
	}
	return errors.Join(errs...)
}
