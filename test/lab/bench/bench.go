// Package bench measures what a provider costs. It counts from audit logs, the observer and /proc, and takes nothing
// from the provider but the number of its goroutines.
package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/test/blueprint"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/process"
)

// Options choose the parts to run.
type Options struct {
	// Lab is started anew for each part.
	Lab      control.Options
	Rollout  bool
	Snapshot bool
	Fleets   []int
	// Further looks for what the first fleet leaves behind, and rolls the second again with a tenth severed.
	Further bool
	Result  string
}

type result struct {
	Rollout *rollout `json:"rollout,omitempty"`
	// Unexcluded is the same rollout without load-balancer exclusion.
	Unexcluded *rollout  `json:"rolloutWithoutExclusion,omitempty"`
	Snapshot   *snapshot `json:"snapshot,omitempty"`
	Fleet      []*fleet  `json:"fleet,omitempty"`
}

// Run measures, prints a table and writes the result. A missed target is no error.
func Run(ctx context.Context, o Options) error {
	// An earlier run's result must not pass for this one's.
	if err := os.Remove(o.Result); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	var r result
	var parts []func(*bench) error
	if o.Rollout {
		parts = append(parts,
			func(b *bench) (err error) { r.Rollout, err = b.rollout(ctx, true); return err },
			func(b *bench) (err error) { r.Unexcluded, err = b.rollout(ctx, false); return err })
	}
	if o.Snapshot {
		parts = append(parts, func(b *bench) (err error) { r.Snapshot, err = b.snapshot(ctx); return err })
	}
	for i, size := range o.Fleets {
		parts = append(parts, func(b *bench) error {
			f, err := b.fleet(ctx, size, func(f *fleet, clusters []*blueprint.Blueprint) error {
				switch {
				case !o.Further || i > 1:
					return nil
				case i == 0:
					return b.residue(ctx, f)
				}
				return b.rollSevered(ctx, f, clusters)
			})
			r.Fleet = append(r.Fleet, f)
			return err
		})
	}
	var err error
	for _, part := range parts {
		if err = inNewLab(ctx, o.Lab, part); err != nil {
			break
		}
	}
	return errors.Join(err, r.print(o.Lab.Progress), r.write(o.Result))
}

func (r *result) write(path string) error {
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, append(text, '\n'), 0o600))
}

// bench is a running lab.
type bench struct {
	lab        *control.Client
	management client.Client
	auditLog   string
	progress   io.Writer
}

func inNewLab(ctx context.Context, o control.Options, part func(*bench) error) (err error) {
	b := &bench{progress: o.Progress}
	o.Progress = nil
	if b.lab, err = control.Up(ctx, o); err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
		err = errors.Join(err, b.lab.Down(ctx))
	}()
	info, err := b.lab.Info(ctx)
	if err != nil {
		return err
	}
	config, err := info.RESTConfig()
	if err != nil {
		return err
	}
	b.auditLog = info.AuditLog
	if b.management, err = blueprint.NewClient(config); err != nil {
		return err
	}
	return part(b)
}

func (b *bench) say(format string, args ...any) {
	fmt.Fprintf(b.progress, "%s  %s\n", time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

// await returns the last thing that was pending if the time runs out.
func (b *bench) await(ctx context.Context, limit, pause time.Duration, pending func() error) error {
	began, told := time.Now(), time.Now()
	for {
		err := pending()
		switch {
		case err == nil:
			return nil
		case time.Since(began) > limit:
			return fmt.Errorf("not done after %s: %w", limit, err)
		case time.Since(told) > 30*time.Second:
			told = time.Now()
			b.say("  %v", err)
		}
		if err := process.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func round(value float64) float64 { return math.Round(value*100) / 100 }
