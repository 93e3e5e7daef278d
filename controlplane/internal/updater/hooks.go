package updater

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	runtimecatalog "sigs.k8s.io/cluster-api/api/runtime/catalog"
	hooksv1 "sigs.k8s.io/cluster-api/api/runtime/hooks/v1alpha1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

const (
	// hookSeconds is the most that Cluster API allows a hook. A call gives up sooner, so that it can still say why.
	hookSeconds  = 30
	callTimeout  = 25 * time.Second
	retrySeconds = 2
	maxRequest   = 20 << 20
)

// Serve adds the hooks to the manager's webhook server. CanUpdateMachine is not among them: only control planes call
// it, and ours asks directly.
func (u *Updater) Serve(server webhook.Server) {
	handlers := []hooksv1.ExtensionHandler{
		serve(server, "CanUpdateMachineSet", "can-update", u.canUpdateMachineSet),
		serve(server, "UpdateMachine", "update", u.answerUpdate),
	}
	serve(server, "Discovery", "",
		func(_ context.Context, _ *hooksv1.DiscoveryRequest, response *hooksv1.DiscoveryResponse) error {
			response.Handlers = handlers
			return nil
		})
}

// answerUpdate reports an error as a reason to call again, since Cluster API shows only such a message on the Machine.
func (u *Updater) answerUpdate(
	ctx context.Context, request *hooksv1.UpdateMachineRequest, response *hooksv1.UpdateMachineResponse,
) error {
	key := client.ObjectKeyFromObject(&request.Desired.Machine)
	err := u.updateMachine(ctx, key)
	if err == nil {
		return nil
	}
	response.RetryAfterSeconds, response.Message = retrySeconds, err.Error()
	if _, waiting := errors.AsType[WaitError](err); !waiting && !apierrors.IsConflict(err) {
		ctrl.Log.Info("Will try the update again", "Machine", key, "err", err)
	}
	return nil
}

func serve[Request, Response any, R interface {
	*Response
	hooksv1.ResponseObject
}](
	server webhook.Server, hook, name string, answer func(context.Context, *Request, R) error,
) hooksv1.ExtensionHandler {
	version := hooksv1.GroupVersion
	path := runtimecatalog.GVHToPath(
		runtimecatalog.GroupVersionHook{Group: version.Group, Version: version.Version, Hook: hook}, name)
	server.Register(path, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), callTimeout)
		defer cancel()
		request, response := new(Request), R(new(Response))
		err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequest)).Decode(request)
		if err == nil {
			err = answer(ctx, request, response)
		}
		if response.SetStatus(hooksv1.ResponseStatusSuccess); err != nil {
			response.SetStatus(hooksv1.ResponseStatusFailure)
			response.SetMessage(err.Error())
		}
		// A caller that has gone calls again.
		_ = json.NewEncoder(w).Encode(response)
	}))
	return hooksv1.ExtensionHandler{
		Name: name, TimeoutSeconds: new(int32(hookSeconds)),
		RequestHook: hooksv1.GroupVersionHook{APIVersion: version.String(), Hook: hook},
	}
}
