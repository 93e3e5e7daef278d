package updater

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	hooksv1 "sigs.k8s.io/cluster-api/api/runtime/hooks/v1alpha1"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/cluster-api/util/labels/format"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/host"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/pkg/nodespec"
	"github.com/drover-capi/drover/pkg/render"
)

// AskAboutServer returns a render.NeedsNewHostError if a server cannot reach its target in place, and a WaitError
// until its host has answered.
func (u *Updater) AskAboutServer(
	ctx context.Context, inv *objects.Inventory, server *objects.Server, target *objects.Target,
) error {
	if err := u.registered(ctx); err != nil {
		return err
	}
	s, err := u.newSubject(ctx, inv, server)
	if err != nil {
		return err
	}
	s.from, s.to = objects.ServerInputs(inv, server, target)
	return s.ask(ctx)
}

func (s *subject) ask(ctx context.Context) error {
	change, _, err := s.change(ctx)
	if err != nil {
		return err
	}
	if text, err := json.Marshal(change); err != nil {
		return err
	} else if len(text) > corev1.MaxSecretSize {
		return render.NeedsNewHostError("the files that change do not fit in one Secret")
	}
	answer, err := s.order(ctx, host.Inspect, s.job(""))
	if err == nil && answer.Phase == host.Refused {
		return render.NeedsNewHostError("on its host, " + answer.Why)
	}
	return err
}

// canUpdateMachineSet covers the whole change or none of it. Whoever sends the request, it changes no host.
func (u *Updater) canUpdateMachineSet(
	ctx context.Context, request *hooksv1.CanUpdateMachineSetRequest, response *hooksv1.CanUpdateMachineSetResponse,
) error {
	old := &request.Current.MachineSet
	inv, err := u.readCluster(ctx, old.Namespace, old.Spec.ClusterName)
	if err != nil || inv.ControlPlane == nil || inv.ControlPlane.Spec.Maintenance.InPlace.Policy == "" {
		return err
	}
	err = u.askAboutWorkers(ctx, inv, request)
	if why, declined := errors.AsType[render.NeedsNewHostError](err); declined {
		u.Recorder.Eventf(inv.ControlPlane, old, corev1.EventTypeNormal, "ReplaceWorkers", "ReplaceWorkers",
			"the workers of MachineSet %s are replaced: %s", old.Name, why)
		return nil
	} else if err != nil {
		// Cluster API only logs the error.
		u.Recorder.Eventf(inv.ControlPlane, old, corev1.EventTypeWarning, "WorkersWait", "UpdateWorkers",
			"the workers of MachineSet %s are not changed yet: %s", old.Name, err)
		return err
	}
	desired := &request.Desired
	var template struct {
		Spec json.RawMessage `json:"spec"`
	}
	if err := json.Unmarshal(desired.BootstrapConfigTemplate.Raw, &template); err != nil {
		return err
	}
	response.BootstrapConfigTemplatePatch, err = setTo("/spec", template.Spec)
	if err == nil {
		response.MachineSetPatch, err = setTo("/spec/template/spec/version", desired.MachineSet.Spec.Template.Spec.Version)
	}
	return err
}

func setTo[T any](path string, value T) (hooksv1.Patch, error) {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value T      `json:"value"`
	}
	patch, err := json.Marshal([]operation{{Op: "add", Path: path, Value: value}})
	return hooksv1.Patch{PatchType: hooksv1.JSONPatchType, Patch: patch}, err
}

// askAboutWorkers lets one worker answer for its MachineSet, whose hosts all booted from the same image and spec.
func (u *Updater) askAboutWorkers(
	ctx context.Context, inv *objects.Inventory, request *hooksv1.CanUpdateMachineSetRequest,
) error {
	was, is := &request.Current.MachineSet.Spec.Template.Spec, &request.Desired.MachineSet.Spec.Template.Spec
	if was.FailureDomain != is.FailureDomain || !sameTemplateSpec(
		request.Current.InfrastructureMachineTemplate.Raw, request.Desired.InfrastructureMachineTemplate.Raw) {
		return render.NeedsNewHostError("the updater does not cover their infrastructure")
	}
	var next bootstrapv1.RKE2ConfigTemplate
	if was.Bootstrap.ConfigRef.Kind != "RKE2ConfigTemplate" || is.Bootstrap.ConfigRef.Kind != "RKE2ConfigTemplate" ||
		json.Unmarshal(request.Desired.BootstrapConfigTemplate.Raw, &next) != nil || is.Version == "" {
		return render.NeedsNewHostError("the updater needs an RKE2ConfigTemplate and a version")
	}
	worker, err := u.readyWorker(ctx, inv, request.Current.MachineSet.Name)
	if err != nil {
		return err
	}
	s, err := u.newSubject(ctx, inv, worker)
	if err != nil {
		return err
	}
	running, err := runningSpec(worker.Config)
	if err != nil {
		return err
	}
	// The spec was decoded from JSON, so it encodes.
	if text, _ := json.Marshal(worker.Config.Spec); len(text) > nodespec.MaxRunningSpec {
		return render.NeedsNewHostError("their RKE2Config is too large to record")
	}
	s.from = objects.WorkerInput(inv.ControlPlane, objects.RunningVersion(worker.Machine), running)
	s.to = objects.WorkerInput(inv.ControlPlane, is.Version, next.Spec.Template.Spec)
	// This hook cannot ask to be called again, so it waits for the pod for as long as it may.
	for {
		err := s.ask(ctx)
		if _, waiting := errors.AsType[WaitError](err); !waiting {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(time.Second):
		}
	}
}

func sameTemplateSpec(a, b []byte) bool {
	var templates [2]struct {
		Spec struct {
			Template struct {
				Spec any `json:"spec"`
			} `json:"template"`
		} `json:"spec"`
	}
	return json.Unmarshal(a, &templates[0]) == nil && json.Unmarshal(b, &templates[1]) == nil &&
		equality.Semantic.DeepEqual(templates[0], templates[1])
}

func (u *Updater) readyWorker(ctx context.Context, inv *objects.Inventory, set string) (*objects.Server, error) {
	var machines clusterv1.MachineList
	if err := u.Live.List(ctx, &machines, client.InNamespace(inv.Cluster.Namespace), client.MatchingLabels{
		clusterv1.ClusterNameLabel: inv.Cluster.Name, clusterv1.MachineSetNameLabel: format.MustFormatValue(set),
	}); err != nil {
		return nil, err
	}
	joined := slices.DeleteFunc(machines.Items, func(m clusterv1.Machine) bool {
		return !m.Status.NodeRef.IsDefined() || !m.DeletionTimestamp.IsZero()
	})
	if len(joined) == 0 {
		return nil, render.NeedsNewHostError("none of them has joined")
	}
	for i := range joined {
		if m := &joined[i]; conditions.IsTrue(m, clusterv1.MachineNodeReadyCondition) && !objects.UpdateRunning(m) {
			return u.readConfig(ctx, m)
		}
	}
	if !slices.ContainsFunc(joined, mayReturn) {
		return nil, render.NeedsNewHostError(fmt.Sprintf("none of them has been ready for %s", workerAbsence))
	}
	return nil, fmt.Errorf("none of them is ready to be asked, and they are replaced after %s of that", workerAbsence)
}

// workerAbsence is how long a worker's Node must have been gone or not ready before it is given up.
const workerAbsence = 5 * time.Minute

// mayReturn reports whether a worker that cannot be asked is worth waiting for. Its Node may be restarting, or only
// seem to be down because the cluster cannot be reached.
func mayReturn(m clusterv1.Machine) bool {
	ready := conditions.Get(&m, clusterv1.MachineNodeReadyCondition)
	if ready == nil || objects.UpdateRunning(&m) || time.Since(ready.LastTransitionTime.Time) < workerAbsence {
		return true
	}
	return !slices.Contains([]string{
		clusterv1.MachineNodeNotReadyReason, clusterv1.MachineNodeReadyUnknownReason, clusterv1.MachineNodeDeletedReason,
	}, ready.Reason)
}
