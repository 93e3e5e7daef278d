package controller

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/pkg/pki"
	"github.com/drover-capi/drover/pkg/render"
	"github.com/drover-capi/drover/pkg/rke2"
)

// readCAs reads the CAs, which the control plane or the user has created.
func (r *reconciler) readCAs(
	ctx context.Context, s *subject, purposes []pki.Purpose,
) (map[pki.Purpose]pki.KeyPair, error) {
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
		return nil, waitFor(bootstrapv1.WaitingForCertificatesReason,
			"Waiting for the CAs: %s", strings.Join(problems, "; ")).on(objects...)
	}
	return pairs, nil
}

// generateToken creates the token Secret if there is none. Only the founder may call it: once a server has a token, a
// new one would not match.
func (r *reconciler) generateToken(ctx context.Context, s *subject) error {
	name := render.TokenSecretName(s.cluster.Name)
	secret, err := r.secret(ctx, s.cluster.Namespace, name)
	if err != nil || secret != nil {
		return err
	}
	return r.cached.Create(ctx, pki.ClusterSecret(client.ObjectKeyFromObject(s.cluster), name, clusterRef(s.cluster),
		map[string][]byte{render.ServerTokenKey: []byte(render.NewToken())}))
}

func (r *reconciler) tokens(ctx context.Context, s *subject) (render.Tokens, error) {
	ref := secretRef(s, render.TokenSecretName(s.cluster.Name))
	secret, err := r.secret(ctx, ref.Namespace, ref.Name)
	switch {
	case err != nil:
		return render.Tokens{}, err
	case secret == nil:
		return render.Tokens{}, waitFor(bootstrapv1.WaitingForReferenceReason,
			"%s does not exist: restore it, since a running cluster accepts no new token", ref).on(ref)
	case len(secret.Data[render.ServerTokenKey]) == 0:
		return render.Tokens{}, waitFor(bootstrapv1.WaitingForReferenceReason,
			"%s has no key %q", ref, render.ServerTokenKey).on(ref)
	default:
		return render.Tokens{
			Server: string(secret.Data[render.ServerTokenKey]),
			Agent:  string(secret.Data[render.AgentTokenKey]),
		}, nil
	}
}

// tidyPEM matches a file that every provider writes to a server as it is.
var tidyPEM = regexp.MustCompile(`\A-[^\r]*-\n\z`)

// caHash returns the hash of the CA file exactly as the servers have it. It prefers the copy that the cluster
// publishes, and uses the Secret only where the two cannot differ, since CAPRKE2 changed the white space of the file
// that it gave the founder.
func (r *reconciler) caHash(ctx context.Context, s *subject) (string, error) {
	published, unpublished := r.publishedCAHash(ctx, s)
	if unpublished == nil {
		return published, nil
	}
	ctrl.LoggerFrom(ctx).Info("Cannot read the CA that the workload cluster publishes", "err", unpublished)
	ref := secretRef(s, pki.ServerCA.SecretName(s.cluster.Name))
	secret, err := r.secret(ctx, ref.Namespace, ref.Name)
	if err != nil {
		return "", err
	}
	if secret != nil {
		file := secret.Data[corev1.TLSCertKey]
		if hash, byRoot, err := rke2.CAHash(file); err == nil && (byRoot || tidyPEM.Match(file)) {
			return hash, nil
		}
	}
	wait := waitFor(bootstrapv1.WaitingForCertificatesReason,
		"Waiting for Cluster %s to serve the ConfigMap kube-system/%s, "+
			"since the Secret %s does not show exactly which CA file the join token must pin",
		s.cluster.Name, rootCAConfigMap, ref.Name)
	wait.askAgain = true
	return "", wait
}

const rootCAConfigMap = "kube-root-ca.crt"

func (r *reconciler) publishedCAHash(ctx context.Context, s *subject) (string, error) {
	workload, err := r.workload(ctx, s)
	if err != nil {
		return "", err
	}
	published, err := workload.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, rootCAConfigMap, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	hash, _, err := rke2.CAHash([]byte(published.Data["ca.crt"]))
	return hash, err
}
