package controller

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/pkg/pki"
	"github.com/drover-capi/drover/pkg/render"
)

// authorities reads the CAs, which the control plane or the user has made.
func (r *reconciler) authorities(ctx context.Context, s *subject, purposes []pki.Purpose) (map[pki.Purpose]pki.KeyPair, error) {
	pairs := map[pki.Purpose]pki.KeyPair{}
	var problems []string
	var objects []render.Ref
	for _, purpose := range purposes {
		name := purpose.SecretName(s.cluster.Name)
		secret, err := r.secret(ctx, s.cluster.Namespace, name)
		if err != nil {
			return nil, err
		}
		problem := fmt.Errorf("the Secret %s does not exist", name)
		if secret != nil {
			pairs[purpose], problem = pki.FromSecret(secret)
		}
		if problem != nil {
			problems, objects = append(problems, problem.Error()), append(objects, secretRef(s, name))
		}
	}
	if len(problems) > 0 {
		return nil, waitFor(bootstrapv1.WaitingForCertificatesReason, "Waiting for the certificate authorities: %s", strings.Join(problems, "; ")).on(objects...)
	}
	return pairs, nil
}

// mintTokens is for the founder alone: once a server has a token, a new one would match nothing.
func (r *reconciler) mintTokens(ctx context.Context, s *subject) error {
	name := render.TokenSecretName(s.cluster.Name)
	secret, err := r.secret(ctx, s.cluster.Namespace, name)
	switch {
	case err != nil:
		return err
	case secret == nil:
		return r.cached.Create(ctx, pki.ClusterSecret(client.ObjectKeyFromObject(s.cluster), name, clusterRef(s.cluster), map[string][]byte{
			render.ServerTokenKey: []byte(render.NewToken()),
			render.AgentTokenKey:  []byte(render.NewToken()),
		}))
	case len(secret.Data[render.ServerTokenKey]) > 0 && len(secret.Data[render.AgentTokenKey]) == 0 && !ptr.Deref(secret.Immutable, false):
		secret.Data[render.AgentTokenKey] = []byte(render.NewToken())
		return r.cached.Update(ctx, secret)
	default:
		return nil
	}
}

func (r *reconciler) tokens(ctx context.Context, s *subject) (render.Tokens, error) {
	ref := secretRef(s, render.TokenSecretName(s.cluster.Name))
	secret, err := r.secret(ctx, ref.Namespace, ref.Name)
	switch {
	case err != nil:
		return render.Tokens{}, err
	case secret == nil:
		return render.Tokens{}, waitFor(bootstrapv1.WaitingForReferenceReason, "%s does not exist: restore it, since a running cluster accepts no new token", ref).on(ref)
	case len(secret.Data[render.ServerTokenKey]) == 0:
		return render.Tokens{}, waitFor(bootstrapv1.WaitingForReferenceReason, "%s has no key %q", ref, render.ServerTokenKey).on(ref)
	default:
		return render.Tokens{Server: string(secret.Data[render.ServerTokenKey]), Agent: string(secret.Data[render.AgentTokenKey])}, nil
	}
}
