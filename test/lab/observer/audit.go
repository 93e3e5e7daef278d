package observer

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/drover-capi/drover/test/lab/timeline"
)

// auditLogs copies to the timeline the requests that tell who acted.
type auditLogs struct {
	config Config

	mu   sync.Mutex
	seen int
	// offsets holds how far each log has been read.
	offsets map[string]int64
}

func newAuditLogs(config Config) *auditLogs {
	// The management cluster's log is older than this cluster, whose name may have been used before.
	var start int64
	if info, err := os.Stat(config.AuditLog); err == nil {
		start = info.Size()
	}
	return &auditLogs{config: config, offsets: map[string]int64{config.AuditLog: start}}
}

func (a *auditLogs) read() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, e := range a.config.Recorder.Since(a.seen) {
		a.seen++
		if e.Kind != timeline.Configured || e.Host.AuditLog == "" {
			continue
		}
		if _, known := a.offsets[e.Host.AuditLog]; !known {
			a.offsets[e.Host.AuditLog] = 0
		}
	}
	for file := range a.offsets {
		mention, wanted := "", inWorkload
		if file == a.config.AuditLog {
			mention, wanted = `"namespace":"`+a.config.Cluster.Namespace+`"`, a.inManagement
		}
		a.offsets[file] += readLines(file, a.offsets[file], func(line []byte) {
			// Every cluster's observer reads the management log, so most lines are not worth decoding.
			if bytes.Contains(line, []byte(mention)) {
				a.record(line, wanted)
			}
		})
	}
}

func (a *auditLogs) record(line []byte, wanted func(timeline.Request) bool) {
	var entry auditv1.Event
	if json.Unmarshal(line, &entry) != nil || entry.ObjectRef == nil || entry.ResponseStatus == nil ||
		entry.ResponseStatus.Code >= http.StatusMultipleChoices || strings.Contains(entry.RequestURI, "dryRun=") {
		return
	}
	request := timeline.Request{
		User:     entry.User.Username,
		Verb:     entry.Verb,
		Resource: path.Join(entry.ObjectRef.Resource, entry.ObjectRef.Subresource),
		Name:     entry.ObjectRef.Name,
	}
	if wanted(request) {
		a.config.Recorder.Record(timeline.Event{At: entry.RequestReceivedTimestamp.Local(), Kind: timeline.Audited, Request: &request})
	}
}

func (a *auditLogs) inManagement(r timeline.Request) bool {
	switch r.Resource {
	case "machines":
		return r.Verb == "create" || r.Verb == "delete" || r.Verb == "deletecollection"
	case "secrets":
		return isLifelongSecret(a.config.Cluster.Name, r.Name) && slices.Contains([]string{"create", "update", "patch", "delete"}, r.Verb)
	default:
		return false
	}
}

func inWorkload(r timeline.Request) bool {
	return r.Resource == "pods/eviction" || r.Resource == "nodes" && r.Verb == "delete"
}

// readLines visits the complete lines after offset, and returns their length. A missing file has none.
func readLines(name string, offset int64, visit func(line []byte)) int64 {
	file, err := os.Open(name)
	if err != nil {
		return 0
	}
	defer func() { _ = file.Close() }()
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return 0
	}
	var length int64
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return length
		}
		length += int64(len(line))
		visit(line)
	}
}
