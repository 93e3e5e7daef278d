package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/timeline"
)

// Each interval between two milestones is charged to whoever brings the later one about.

type milestone struct {
	at   time.Time
	name string
}

// The provider's milestones, then etcd's. All others are Cluster API's or the lab's.
const (
	machineCreated = "Machine created"
	dataRendered   = "bootstrap data stored"
	machineDeleted = "Machine deleted"
	nodeExcluded   = "Node excluded"
	memberRemoved  = "member removed"
	hookReleased   = "hook released"
	// podReady is the provider's because to wait for it is its choice.
	podReady = "static pod ready"

	removalRefused = "removal refused"
	others         = ""
)

func milestones(began time.Time, events []timeline.Event, requests []auditv1.Event, hosts []control.Machine) []milestone {
	all := slices.Concat(observed(events), requested(requests), logged(hosts))
	all = slices.DeleteFunc(all, func(m milestone) bool { return m.at.Before(began) })
	slices.SortStableFunc(all, func(a, b milestone) int { return a.at.Compare(b.at) })
	return append([]milestone{{at: began}}, all...)
}

func observed(events []timeline.Event) []milestone {
	var found []milestone
	machines, excluded := map[string]timeline.MachineState{}, map[string]bool{}
	for _, e := range events {
		if e.Kind == timeline.NodeChanged && e.Node.Excluded && !excluded[e.Node.Name] {
			excluded[e.Node.Name], found = true, append(found, milestone{e.At, nodeExcluded})
		}
		if e.Kind == timeline.PodReady {
			found = append(found, milestone{e.At, podReady})
		}
		if e.Kind != timeline.MachineChanged {
			continue
		}
		before, now := machines[e.Machine], *e.MachineState
		machines[e.Machine] = now
		switch {
		case before.Held && !now.Held && now.Stage != "":
			// CAPRKE2 also drops its hook, briefly, from a Machine that is not being deleted.
			found = append(found, milestone{e.At, hookReleased})
		case before.Node != now.Node, before.Stage != now.Stage && (now.Stage == timeline.Drained || now.Stage == timeline.Gone):
			found = append(found, milestone{e.At, others})
		}
	}
	return found
}

func requested(requests []auditv1.Event) []milestone {
	var found []milestone
	owned := map[string]bool{}
	for i := range requests {
		e := &requests[i]
		switch what := verb(e) + " " + e.ObjectRef.Resource; {
		case e.ResponseStatus == nil || e.ResponseStatus.Code >= http.StatusMultipleChoices:
		case !byProvider(e) && what == "patch rke2configs" && !owned[e.ObjectRef.Name]:
			// Cluster API gives the config its Machine, without which it cannot be rendered.
			owned[e.ObjectRef.Name], found = true, append(found, milestone{e.StageTimestamp.Time, others})
		case byProvider(e):
			if name := map[string]string{"create machines": machineCreated, "create secrets": dataRendered, "delete machines": machineDeleted}[what]; name != "" {
				found = append(found, milestone{e.StageTimestamp.Time, name})
			}
		}
	}
	return found
}

// verb is the request's, except that a server-side apply of a new object is a create.
func verb(e *auditv1.Event) string {
	if e.ResponseStatus != nil && e.ResponseStatus.Code == http.StatusCreated {
		return "create"
	}
	return e.Verb
}

// logged reads etcd's own logs, which are more exact than the observer's polling.
func logged(hosts []control.Machine) []milestone {
	var found []milestone
	removed := map[string]time.Time{}
	for _, host := range hosts {
		// A machine that never started etcd has no log.
		log, _ := os.ReadFile(filepath.Join(host.Logs, "etcd.log"))
		for line := range bytes.Lines(log) {
			var entry struct {
				Message string    `json:"msg"`
				At      time.Time `json:"ts"`
				Member  string    `json:"removed-remote-peer-id"`
			}
			if json.Unmarshal(line, &entry) != nil {
				continue
			}
			switch known := removed[entry.Member]; {
			case entry.Message == "removed member" && (known.IsZero() || entry.At.Before(known)):
				removed[entry.Member] = entry.At
			case bytes.Contains(line, []byte("rejecting member remove request")):
				found = append(found, milestone{entry.At, removalRefused})
			}
		}
	}
	for _, at := range removed {
		found = append(found, milestone{at, memberRemoved})
	}
	return found
}

func (r *rollout) charge(milestones []milestone) error {
	const servers = 3
	r.Charged = map[string]float64{}
	counts := map[string]int{}
	for i, m := range milestones[1:] {
		previous := milestones[i]
		lasted := m.at.Sub(previous.at).Seconds()
		counts[m.name]++
		switch {
		case m.name == removalRefused && previous.name == removalRefused:
			r.EtcdSettlingSeconds = round(r.EtcdSettlingSeconds + lasted)
		case m.name != others:
			r.Charged[m.name], r.ProviderSeconds = round(r.Charged[m.name]+lasted), round(r.ProviderSeconds+lasted)
		}
	}
	for _, name := range []string{machineCreated, dataRendered, machineDeleted, memberRemoved, hookReleased} {
		if counts[name] < servers {
			return fmt.Errorf("the milestone %q was seen %d times in the replacement of %d servers", name, counts[name], servers)
		}
	}
	return nil
}
