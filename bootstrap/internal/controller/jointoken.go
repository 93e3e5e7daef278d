package controller

import (
	"context"
	"errors"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	ctrl "sigs.k8s.io/controller-runtime"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
)

const (
	// joinTokenKey holds a worker's bootstrap token in the Secret of its data, for as long as it is kept alive.
	joinTokenKey = "join-token"
	// joinTokenGroup is the one that `rke2 token create` gives its tokens.
	joinTokenGroup = "system:bootstrappers:rke2:default-node-token"

	tokenLifetime = 15 * time.Minute
	renewEvery    = tokenLifetime / 3
)

// keepToken keeps a worker's bootstrap token valid until its Node exists, and a pool's for as long as the pool does.
func (j *joining) keepToken(ctx context.Context) {
	if j.over {
		// The key is removed for good: a move drops the Machine's NodeRef for a moment, which must not renew the token.
		delete(j.data.Data, joinTokenKey)
	}
	token := string(j.data.Data[joinTokenKey])
	if token == "" {
		return
	}
	workload, err := j.workload()
	if err == nil {
		err = renewToken(ctx, workload, token, "Joins "+j.owner.name)
	}
	if err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Cannot store the join token in the workload cluster")
		set(j.config, bootstrapv1.JoinTokenAvailableCondition,
			metav1.ConditionFalse, bootstrapv1.WaitingForControlPlaneReason,
			"Waiting for the API server of Cluster "+j.cluster.Name+" to store the join token: "+
				"see the bootstrap manager's log")
		j.again = append(j.again, askAgainAfter)
		return
	}
	set(j.config, bootstrapv1.JoinTokenAvailableCondition, metav1.ConditionTrue, bootstrapv1.AvailableReason, "")
	j.again = append(j.again, renewEvery)
}

// renewToken extends a bootstrap token, or makes it again if it has expired or a restore has lost it.
func renewToken(ctx context.Context, workload kubernetes.Interface, token, description string) error {
	id, secret, _ := strings.Cut(token, ".")
	wanted := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "bootstrap-token-" + id},
		Type:       corev1.SecretTypeBootstrapToken,
		StringData: map[string]string{
			"token-id":                       id,
			"token-secret":                   secret,
			"description":                    description,
			"expiration":                     time.Now().Add(tokenLifetime).UTC().Format(time.RFC3339),
			"usage-bootstrap-authentication": "true",
			"auth-extra-groups":              joinTokenGroup,
		},
	}
	secrets := workload.CoreV1().Secrets(metav1.NamespaceSystem)
	stored, err := secrets.Get(ctx, wanted.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		_, err = secrets.Create(ctx, wanted, metav1.CreateOptions{})
	case err != nil:
	case string(stored.Data["token-secret"]) != secret:
		err = errors.New("another token has the ID " + id)
	case expiresWithin(stored, tokenLifetime-renewEvery/2):
		stored.StringData = wanted.StringData
		_, err = secrets.Update(ctx, stored, metav1.UpdateOptions{})
	}
	return err
}

func expiresWithin(token *corev1.Secret, period time.Duration) bool {
	expiry, err := time.Parse(time.RFC3339, string(token.Data["expiration"]))
	return err != nil || time.Until(expiry) < period
}
