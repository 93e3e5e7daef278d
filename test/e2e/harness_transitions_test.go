package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/timeline"
)

// transitionsDir receives each cluster's changes of membership, which `make e2e` holds against the planner's model.
// They come from etcd's own logs, because polling can miss a state between two changes.
const transitionsDir = "../../out/transitions"

type transition struct {
	Before []listedMember `json:"before"`
	After  []listedMember `json:"after"`
}

type listedMember struct {
	ID      string `json:"id"`
	Learner bool   `json:"learner,omitempty"`
}

// appliedChange is a line of etcd's log, of which at most one ID is set.
type appliedChange struct {
	Message  string   `json:"msg"`
	Cluster  string   `json:"cluster-id"`
	Added    string   `json:"added-peer-id"`
	Learner  bool     `json:"added-peer-is-learner"`
	Peers    []string `json:"added-peer-peer-urls"`
	Promoted string   `json:"promoted-member-id"`
	Removed  string   `json:"removed-remote-peer-id"`
	// Recovered is a member that etcd found in its data when it started.
	Recovered string `json:"recovered-remote-peer-id"`

	At time.Time `json:"ts"`
}

// recordTransitions leaves out what a spec did behind etcd's or RKE2's back: forced resets, and members added by hand.
func (c *cluster) recordTransitions() {
	GinkgoHelper()
	events, err := lab.Events(ctx, c.key, 0)
	if err != nil || slices.ContainsFunc(events, func(e timeline.Event) bool { return e.Detail == string(control.ForceNewCluster) }) {
		return
	}
	transitions, lists := []transition{}, map[string][]listedMember{}
	for _, change := range c.appliedChanges() {
		before := lists[change.Cluster]
		if change.Recovered != "" {
			if len(before) > 0 {
				continue
			}
			// A restore has founded the cluster.
			change.Added = change.Recovered
		}
		lists[change.Cluster] = change.applyTo(before)
		if !slices.Contains(change.Peers, c.strayPeer()) {
			transitions = append(transitions, transition{before, lists[change.Cluster]})
		}
	}
	Expect(os.MkdirAll(transitionsDir, 0o750)).To(Succeed())
	Expect(os.WriteFile(filepath.Join(transitionsDir, c.key.Name+".json"), must(json.Marshal(transitions)), 0o600)).To(Succeed())
}

// appliedChanges has each change once, from the member that applied it first. That is the order of their commits.
func (c *cluster) appliedChanges() []appliedChange {
	GinkgoHelper()
	messages := []string{"added member", "promote member", "removed member", "recovered/added member from store"}
	var changes []appliedChange
	for _, host := range c.inLab().Machines {
		// A machine that never started etcd has no log.
		log, _ := os.ReadFile(filepath.Join(host.Logs, "etcd.log"))
		for line := range bytes.Lines(log) {
			var change appliedChange
			if json.Unmarshal(line, &change) == nil && slices.Contains(messages, change.Message) {
				changes = append(changes, change)
			}
		}
	}
	slices.SortStableFunc(changes, func(a, b appliedChange) int { return a.At.Compare(b.At) })
	seen := map[string]bool{}
	return slices.DeleteFunc(changes, func(change appliedChange) bool {
		key := fmt.Sprint(change.Cluster, change.Message, change.Added, change.Promoted, change.Removed)
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}

func (change appliedChange) applyTo(before []listedMember) []listedMember {
	var after []listedMember
	for _, m := range before {
		if m.ID != change.Removed {
			after = append(after, listedMember{m.ID, m.Learner && m.ID != change.Promoted})
		}
	}
	if change.Added != "" {
		after = append(after, listedMember{change.Added, change.Learner})
	}
	return after
}
