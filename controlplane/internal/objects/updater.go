package objects

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/nodespec"
	"github.com/drover-capi/drover/pkg/render"
)

// Progress is how far Drover's updater has come with one attempt at one Machine.
type Progress struct {
	// ID names the attempt to the host, and Goal is a digest of what it is for.
	ID    string      `json:"id"`
	Goal  string      `json:"goal"`
	Phase UpdatePhase `json:"phase"`
	// Began is when the attempt did, and Since when the phase did.
	Began metav1.Time `json:"began"`
	Since metav1.Time `json:"since"`
	// Sources is what the bootstrap data records of its Secrets and ConfigMaps once the attempt has succeeded.
	Sources string `json:"sources,omitempty"`
	// Why is the cause of a failure.
	Why string `json:"why,omitempty"`
	// Version is what the host runs after its restart.
	Version string `json:"version,omitempty"`
}

// UpdatePhase is a stage of an attempt.
type UpdatePhase string

// The phases, in order. Nothing stops before Cleared, which for a server only the planner decides.
const (
	Preparing  UpdatePhase = "Preparing"
	Draining   UpdatePhase = "Draining"
	Drained    UpdatePhase = "Drained"
	Cleared    UpdatePhase = "Cleared"
	Restarting UpdatePhase = "Restarting"
	Updated    UpdatePhase = "Updated"
	Failed     UpdatePhase = "Failed"
)

// NewProgress begins an attempt.
func NewProgress(goal string, now time.Time) *Progress {
	at := metav1.NewTime(now)
	return &Progress{ID: render.NewToken()[:12], Goal: goal, Phase: Preparing, Began: at, Since: at}
}

// Goal is a digest of what a control plane asks of each server's host.
func Goal(cp *controlplanev1.RKE2ControlPlane) string {
	// These were decoded from JSON, so they encode.
	text, _ := json.Marshal([]any{
		Version(cp), nodespec.Normalize(cp.Spec.RKE2ConfigSpec), nodespec.NormalizeServer(cp.Spec.ServerConfig),
		manifests(cp), cp.Spec.Rollout.After, cp.Spec.Maintenance.InPlace.ArtifactURL,
	})
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}

// NewUpdaterTarget is what the spec asks of a server, with the parts that only Drover's updater can change.
func NewUpdaterTarget(inv *Inventory, server *Server) *Target {
	target := NewTarget(inv.ControlPlane, server)
	target.Server, target.Manifests = newServerConfig(inv), manifests(inv.ControlPlane)
	return target
}

// HandOver has Cluster API call the updater. The Machine keeps its spec, which stays true until the update has succeeded.
func HandOver(machine *clusterv1.Machine) {
	MarkUpdating(machine)
	UpdateMachine(machine, &Target{Version: machine.Spec.Version})
}

// RecordUpdate gives a Machine the target that its host has reached, in an attempt that began at the given time.
func RecordUpdate(machine *clusterv1.Machine, target *Target, began time.Time) error {
	machine.Spec.Version = target.Version
	Annotate(machine, controlplanev1.ManifestsAnnotation, target.Manifests)
	Annotate(machine, controlplanev1.UpdatedAnnotation, began.UTC().Format(time.RFC3339))
	return ServerConfig.Write(machine, target.Server)
}

// LastUpdated is when the latest update that succeeded on a Machine began, or zero.
func LastUpdated(machine *clusterv1.Machine) time.Time {
	at, _ := time.Parse(time.RFC3339, machine.Annotations[controlplanev1.UpdatedAnnotation])
	return at
}

// WorkerInput describes a worker to render.Changes.
func WorkerInput(
	cp *controlplanev1.RKE2ControlPlane, version string, spec bootstrapv1.RKE2ConfigSpec,
) render.Input {
	return render.Input{
		Role: render.Worker, Version: version, Namespace: cp.Namespace, Spec: spec, Server: cp.Spec.ServerConfig,
		JoinHost: "localhost",
	}
}

// ServerInputs describe a server, and its target, to render.Changes.
func ServerInputs(inv *Inventory, server *Server, target *Target) (from, to render.Input) {
	cp := inv.ControlPlane
	was := madeFrom(specOf(cp, inv.Cluster.Spec.ClusterNetwork), server)
	recorded, ok := server.Machine.Annotations[controlplanev1.ManifestsAnnotation]
	if !ok {
		recorded = target.Manifests
	}
	from = WorkerInput(cp, was.Version, WithoutTurtles(server.Config))
	from.Role, from.Network, from.Manifests = render.Joiner, was.Network, manifestsReference(recorded)
	from.EndpointHost = inv.Cluster.Spec.ControlPlaneEndpoint.Host
	from.RegistrationHost = render.RegistrationHost(&cp.Spec.SharedSpec)
	from.Server = nodespec.InEffect(*was.Server, cp.Annotations)

	to = from
	to.Version, to.Manifests = target.Version, manifestsReference(target.Manifests)
	to.Server = nodespec.InEffect(*target.Server, cp.Annotations)
	if target.Config != nil {
		to.Spec = *target.Config
	}
	return from, to
}

func manifestsReference(recorded string) corev1.ObjectReference {
	if namespace, name, elsewhere := strings.Cut(recorded, "/"); elsewhere {
		return corev1.ObjectReference{Namespace: namespace, Name: name}
	}
	return corev1.ObjectReference{Name: recorded}
}

// NeedsNewHost says why the updater cannot bring a server to the spec, as far as the objects alone show, or nothing.
func NeedsNewHost(inv *Inventory, server *Server, differences []string) string {
	if i := slices.IndexFunc(differences, func(field string) bool {
		return field == templateField || field == impliedSetting || field == unfinishedUpdate
	}); i >= 0 {
		return "the updater does not cover " + differences[i]
	}
	if len(Conflicts(inv, server)) > 0 {
		return "the updater does not change a setting on which servers must agree"
	}
	return SpecsNeedNewHost(ServerInputs(inv, server, NewUpdaterTarget(inv, server)))
}

// SpecsNeedNewHost is render.Changes' objection to two inputs, whatever their Secrets and ConfigMaps hold.
func SpecsNeedNewHost(from, to render.Input) string {
	from.AnyNamespace, to.AnyNamespace, to.StandIn = true, true, true
	_, err := render.Changes(context.Background(), from, to, render.Unseen, render.Unseen)
	why, _ := errors.AsType[render.NeedsNewHostError](err)
	return string(why)
}
