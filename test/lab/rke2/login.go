package rke2

import (
	"net/http"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (s *server) admitsServer(r *http.Request) bool {
	user, password, _ := r.BasicAuth()
	return user == serverUser && password == s.secrets.serverPassword
}

// admitsNode takes a password, a kubelet's certificate or a bootstrap token. An agent always logs in as "node", so
// the server token admits none where there is an agent token.
func (s *server) admitsNode(r *http.Request) bool {
	user, password, _ := r.BasicAuth()
	return user == nodeUser && password == s.secrets.agentPassword || s.admitsServer(r) || s.admitsKubelet(r) || s.admitsBearer(r)
}

// admitsKubelet gives new certificates only to a kubelet whose Node exists.
func (s *server) admitsKubelet(r *http.Request) bool {
	if len(r.TLS.VerifiedChains) == 0 {
		return false
	}
	node, isKubelet := strings.CutPrefix(r.TLS.VerifiedChains[0][0].Subject.CommonName, "system:node:")
	if !isKubelet || r.URL.Path != kubeletRoute {
		return isKubelet
	}
	_, err := s.api.CoreV1().Nodes().Get(r.Context(), node, metav1.GetOptions{})
	return err == nil && node == r.Header.Get(nameHeader)
}

// admitsBearer leaves the judgement of a bootstrap token, and of its expiry, to the API server.
func (s *server) admitsBearer(r *http.Request) bool {
	bearer, found := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !found {
		return false
	}
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: bearer}}
	review, err := s.api.AuthenticationV1().TokenReviews().Create(r.Context(), review, metav1.CreateOptions{})
	return err == nil && slices.Contains(review.Status.User.Groups, "system:bootstrappers")
}
