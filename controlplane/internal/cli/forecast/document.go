// Package forecast computes the output of `drover diff`: what the controller would do about an edit. It reads no
// cluster.
package forecast

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-capi/drover/controlplane/internal/cli/report"
	"github.com/drover-capi/drover/pkg/terminal"
)

// Diff is what `-o json` prints. Programs rely on it, so it shares no type with the planner.
type Diff struct {
	metav1.TypeMeta `json:",inline"`

	// Summary counts, for each effect, the clusters that have it and the entries of NotJudged and Refused.
	// It is empty if nothing changes.
	Summary       map[Effect]int `json:"summary"`
	ControlPlanes []ControlPlane `json:"controlPlanes"`
	// NotJudged names each object that differs and that no forecast covers.
	NotJudged []string `json:"notJudged,omitempty"`
	// Refused names each object that admission would refuse and that belongs to no cluster here.
	Refused     []string `json:"refused,omitempty"`
	Assumptions []string `json:"assumptions,omitempty"`
}

// NewDiff starts a document.
func NewDiff() Diff {
	return Diff{TypeMeta: metav1.TypeMeta{APIVersion: terminal.APIVersion, Kind: "Diff"}, ControlPlanes: []ControlPlane{}}
}

// ControlPlane is the forecast for one cluster: its control plane, and its workers.
type ControlPlane struct {
	Namespace string `json:"namespace"`
	// Name is the control plane's, or the Cluster's if that is not known.
	Name    string `json:"name"`
	Cluster string `json:"cluster"`
	// Effect is the most serious of the changes' effects.
	Effect   Effect   `json:"effect"`
	Changes  []Change `json:"changes"`
	Warnings []string `json:"warnings,omitempty"`
	Files    []File   `json:"files,omitempty"`

	Steps []Step `json:"steps,omitempty"`
	// LeastFaultTolerance is nil if no step is taken, or if there is no etcd.
	LeastFaultTolerance *int `json:"leastFaultTolerance,omitempty"`
	// Blockers are what the controller would be left waiting for after the steps.
	Blockers []report.Blocker `json:"blockers,omitempty"`

	// ChangedReferences lists, by Machine, the objects that would differ from what it was rendered from.
	ChangedReferences map[string][]string `json:"changedReferences,omitempty"`
	Assumptions       []string            `json:"assumptions,omitempty"`
}

// Effect is what a change does to a cluster.
type Effect string

// The effects.
const (
	Nothing         Effect = "Nothing"
	InPlace         Effect = "InPlace"
	Scales          Effect = "Scales"
	Creates         Effect = "Creates"
	NotJudged       Effect = "NotJudged"
	UpdatesWorkers  Effect = "UpdatesWorkers"
	Updates         Effect = "Updates"
	ReplacesWorkers Effect = "ReplacesWorkers"
	Replaces        Effect = "Replaces"
	DeletesWorkers  Effect = "DeletesWorkers"
	Blocks          Effect = "Blocks"
	Restores        Effect = "Restores"
	Deletes         Effect = "Deletes"
	Refused         Effect = "Refused"
)

var bySeverity = []Effect{
	Nothing, InPlace, Scales, Creates, UpdatesWorkers, Updates, NotJudged, ReplacesWorkers, Replaces,
	DeletesWorkers, Blocks, Restores, Deletes, Refused,
}

func (e Effect) severity() int {
	return slices.Index(bySeverity, e)
}

// Change is a field, or a Secret or ConfigMap, that differs.
type Change struct {
	Field string `json:"field"`
	// From and To are given for short values only.
	From   string `json:"from,omitempty"`
	To     string `json:"to,omitempty"`
	Effect Effect `json:"effect"`
	Why    string `json:"why,omitempty"`
}

// File is how a new server's file differs.
type File struct {
	Path string `json:"path"`
	// Diff is in the unified format, without its two file headers. Secret values are masked.
	Diff string `json:"diff"`
}

// Step is a step, and the cluster once it has taken effect.
type Step struct {
	report.Step

	Machines       int  `json:"machines"`
	FaultTolerance *int `json:"faultTolerance,omitempty"`
}
