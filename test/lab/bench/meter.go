package bench

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/drover-capi/drover/test/lab/control"
)

const mebibyte = 1 << 20

// reading is the state of both managers together at one instant.
type reading struct {
	at         time.Time
	cpuSeconds float64
	rssMiB     float64
	peakRSSMiB float64
	// eachPeakMiB splits peakRSSMiB by provider.
	eachPeakMiB map[string]float64
	descriptors int
	starts      int
	// audited is how much of the audit log had been written.
	audited int64
}

func (b *bench) managers(ctx context.Context) ([]control.Manager, error) {
	info, err := b.lab.Info(ctx)
	var ours []control.Manager
	for _, m := range info.Managers {
		if m.Provider != control.CoreProvider {
			ours = append(ours, m)
		}
	}
	return ours, err
}

func (b *bench) read(ctx context.Context) (reading, error) {
	r := reading{at: time.Now(), eachPeakMiB: map[string]float64{}}
	log, err := os.Stat(b.auditLog)
	if err != nil {
		return r, err
	}
	r.audited = log.Size()
	managers, err := b.managers(ctx)
	if err != nil {
		return r, err
	}
	for _, m := range managers {
		p, err := procfs.NewProc(m.PID)
		if err != nil {
			return r, fmt.Errorf("the manager of %s: %w", m.Provider, err)
		}
		stat, statErr := p.Stat()
		status, statusErr := p.NewStatus()
		descriptors, err := p.FileDescriptorsLen()
		if err := errors.Join(statErr, statusErr, err); err != nil {
			return r, err
		}
		r.cpuSeconds += stat.CPUTime()
		r.rssMiB += float64(status.VmRSS) / mebibyte
		r.peakRSSMiB += float64(status.VmHWM) / mebibyte
		r.eachPeakMiB[m.Provider] = round(float64(status.VmHWM) / mebibyte)
		r.descriptors += descriptors
		r.starts += m.Starts
	}
	return r, nil
}

// usage is what the managers spent while something was done.
type usage struct {
	began         time.Time
	seconds       float64
	cpuSeconds    float64
	writes, reads int
	end           reading
}

func (b *bench) measure(ctx context.Context, do func() error) (usage, []auditv1.Event, error) {
	before, err := b.read(ctx)
	if err != nil {
		return usage{}, nil, err
	}
	if err := do(); err != nil {
		return usage{}, nil, err
	}
	after, err := b.read(ctx)
	if err != nil {
		return usage{}, nil, err
	}
	if after.starts != before.starts {
		return usage{}, nil, errors.New("a manager restarted, which resets its counters")
	}
	u := usage{began: before.at, seconds: after.at.Sub(before.at).Seconds(), cpuSeconds: after.cpuSeconds - before.cpuSeconds, end: after}
	var writes []auditv1.Event
	err = b.audited(before.audited, after.audited, func(e *auditv1.Event) {
		switch reads := e.Verb == "get" || e.Verb == "list"; {
		case byProvider(e) && reads:
			u.reads++
		case byProvider(e) && (e.ObjectRef == nil || e.ObjectRef.Resource != "events"):
			u.writes++
		}
		if e.ObjectRef != nil && (verb(e) == "create" || e.Verb == "delete" || e.ObjectRef.Resource == "rke2configs" && e.Verb == "patch") {
			writes = append(writes, auditv1.Event{
				Verb: e.Verb, User: e.User, ObjectRef: e.ObjectRef, ResponseStatus: e.ResponseStatus, StageTimestamp: e.StageTimestamp,
			})
		}
	})
	return u, writes, err
}

// byProvider goes by the namespaces that every RKE2 provider is installed in. The log holds no watches and no Leases.
func byProvider(e *auditv1.Event) bool {
	return strings.HasPrefix(e.User.Username, "system:serviceaccount:rke2-")
}

func (b *bench) audited(from, to int64, visit func(*auditv1.Event)) error {
	file, err := os.Open(b.auditLog)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(io.NewSectionReader(file, from, to-from))
	lines.Buffer(nil, mebibyte)
	for lines.Scan() {
		// Most lines are Cluster API's own, and not worth decoding.
		if line := lines.Bytes(); bytes.Contains(line, []byte("serviceaccount:rke2-")) || bytes.Contains(line, []byte("rke2configs")) {
			var e auditv1.Event
			if err := json.Unmarshal(line, &e); err != nil {
				return fmt.Errorf("reading the audit log: %w", err)
			}
			visit(&e)
		}
	}
	return lines.Err()
}
