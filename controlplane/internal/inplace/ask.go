package inplace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	hooksv1 "sigs.k8s.io/cluster-api/api/runtime/hooks/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
)

// Objects are a server's three objects.
type Objects struct {
	Machine        *clusterv1.Machine
	Infrastructure *unstructured.Unstructured
	Config         *bootstrapv1.RKE2Config
}

// Ask returns why a change cannot be made in place, or nothing if the extension covers all of it.
func Ask(
	ctx context.Context, reader client.Reader, identity Identity, current, wanted Objects,
) (declined string, err error) {
	e, err := findExtension(ctx, reader, current.Machine.Namespace)
	if err != nil || e == nil {
		return "no runtime extension serves " + hookName, err
	}
	request := &hooksv1.CanUpdateMachineRequest{Current: current.request(), Desired: wanted.request()}
	response, err := e.call(ctx, identity, request)
	if err != nil {
		return "", fmt.Errorf("calling %s: %w", e.handler.Name, err)
	}
	from, to := &request.Current, &request.Desired
	for _, err := range []error{
		covers[clusterv1.MachineSpec](&from.Machine, &to.Machine, response.MachinePatch),
		covers[bootstrapv1.RKE2ConfigSpec](from.BootstrapConfig.Object, to.BootstrapConfig.Object,
			response.BootstrapConfigPatch),
		covers[any](from.InfrastructureMachine.Object, to.InfrastructureMachine.Object, response.InfrastructureMachinePatch),
	} {
		if kind, ok := errors.AsType[uncoveredError](err); ok {
			return fmt.Sprintf("%s cannot make the change to its %s in place", e.handler.Name, string(kind)), nil
		} else if err != nil {
			return "", fmt.Errorf("applying a patch from %s: %w", e.handler.Name, err)
		}
	}
	return "", nil
}

// request converts the objects for the hook's request, without status and managedFields.
func (o Objects) request() hooksv1.CanUpdateMachineRequestObjects {
	machine, infrastructure, config := o.Machine.DeepCopy(), o.Infrastructure.DeepCopy(), o.Config.DeepCopy()
	machine.SetGroupVersionKind(clusterv1.GroupVersion.WithKind("Machine"))
	config.SetGroupVersionKind(bootstrapv1.GroupVersion.WithKind(objects.ConfigKind))
	machine.Status, config.Status = clusterv1.MachineStatus{}, bootstrapv1.RKE2ConfigStatus{}
	unstructured.RemoveNestedField(infrastructure.Object, "status")
	for _, object := range []client.Object{machine, infrastructure, config} {
		object.SetManagedFields(nil)
	}
	return hooksv1.CanUpdateMachineRequestObjects{
		Machine:               *machine,
		InfrastructureMachine: runtime.RawExtension{Object: infrastructure},
		BootstrapConfig:       runtime.RawExtension{Object: config},
	}
}

// uncoveredError is the kind of an object that a patch leaves short of its target.
type uncoveredError string

func (e uncoveredError) Error() string { return "the patch does not cover the " + string(e) }

// covers checks that a patch turns one object's spec into the other's.
func covers[Spec any](current, wanted runtime.Object, patch hooksv1.Patch) error {
	var specs [2]struct {
		Spec Spec `json:"spec"`
	}
	for i, object := range []runtime.Object{current, wanted} {
		text, err := json.Marshal(object)
		if err == nil && i == 0 {
			text, err = apply(patch, text)
		}
		if err != nil {
			return err
		}
		if err := json.Unmarshal(text, &specs[i]); err != nil {
			return err
		}
	}
	if !equality.Semantic.DeepEqual(specs[0], specs[1]) {
		return uncoveredError(current.GetObjectKind().GroupVersionKind().Kind)
	}
	return nil
}

func apply(patch hooksv1.Patch, document []byte) ([]byte, error) {
	switch {
	case len(patch.Patch) == 0:
		return document, nil
	case patch.PatchType == hooksv1.JSONMergePatchType:
		return jsonpatch.MergePatch(document, patch.Patch)
	case patch.PatchType != hooksv1.JSONPatchType:
		return nil, fmt.Errorf("unknown patchType %q", patch.PatchType)
	}
	operations, err := jsonpatch.DecodePatch(patch.Patch)
	if err != nil {
		return nil, err
	}
	return operations.Apply(document)
}
