package host

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/drover-capi/drover/pkg/render"
	"github.com/drover-capi/drover/pkg/rke2"
)

// prepareTimeout bounds the download of a release.
const prepareTimeout = time.Hour

// prepare stages everything that the job changes. After a crash it starts afresh.
func (h *Host) prepare(ctx context.Context, r *record) error {
	ctx, cancel := context.WithTimeout(ctx, prepareTimeout)
	defer cancel()
	if err := h.dropSwaps(r); err != nil {
		return err
	}
	found, err := h.inspect(ctx, r.Job)
	if err != nil {
		return err
	}
	r.From, r.Swaps = found.version.String(), nil
	// An update whose result the host could not see would be undone however well it went.
	if err := h.until(ctx, r.Job.Timeout, func(ctx context.Context) error {
		_, err := h.Look(ctx, r.Job)
		return err
	}); err != nil {
		return fmt.Errorf("the host cannot see its Node: %w", err)
	}

	var change render.Change
	text, err := os.ReadFile(h.path(changeFile))
	if err := errors.Join(err, json.Unmarshal(text, &change)); err != nil {
		return err
	}
	if len(change.Options) > 0 {
		config, err := h.mergeOptions(change.Options)
		if err != nil {
			return err
		}
		change.Files = append(change.Files, config)
	}
	for _, file := range change.Files {
		if err := h.stageFile(ctx, r, file); err != nil {
			return fmt.Errorf("staging %s: %w", file.Path, err)
		}
	}
	if !found.upgrade {
		return nil
	}
	return h.stageRelease(ctx, r, found.binary)
}

// mergeOptions edits the host's own config.yaml, which alone has its token and its server to join.
func (h *Host) mergeOptions(changes []render.OptionChange) (render.FileChange, error) {
	file := render.FileChange{Path: rke2.ConfigFile, Mode: 0o600}
	text, err := os.ReadFile(h.path(file.Path))
	if err != nil {
		return file, err
	}
	var options map[string]json.RawMessage
	if yaml.Unmarshal(text, &options) != nil || len(options) == 0 {
		// The parser's message may quote a token.
		return file, errors.New(file.Path + " is not a YAML mapping")
	}
	for _, change := range changes {
		if options[change.Name] = change.Apply(options[change.Name]); options[change.Name] == nil {
			delete(options, change.Name)
		}
	}
	file.Content, err = yaml.Marshal(options)
	return file, err
}

func (h *Host) stageFile(ctx context.Context, r *record, file render.FileChange) error {
	if err := h.stage(r, swap{Path: file.Path, Remove: file.Remove}, bytes.NewReader(file.Content)); err != nil ||
		file.Remove {
		return err
	}
	name := h.path(staged(file.Path))
	if file.Owner != "" {
		if _, err := h.Exec(ctx, "chown", "--", file.Owner, name); err != nil {
			return err
		}
	}
	return os.Chmod(name, goMode(file.Mode))
}

// goMode converts Unix permission bits, of which Go numbers the top three otherwise.
func goMode(unix fs.FileMode) fs.FileMode {
	mode := unix.Perm()
	for bit, flag := range map[fs.FileMode]fs.FileMode{0o4000: fs.ModeSetuid, 0o2000: fs.ModeSetgid, 0o1000: fs.ModeSticky} {
		if unix&bit != 0 {
			mode |= flag
		}
	}
	return mode
}
