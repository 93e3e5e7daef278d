package rke2

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/test/lab/api/v1alpha1"
	"github.com/drover-capi/drover/test/lab/kube"
	"github.com/drover-capi/drover/test/lab/process"
	"github.com/drover-capi/drover/test/lab/timeline"
)

const (
	tendInterval   = 15 * time.Second
	voterCondition = "EtcdIsVoter"
)

var (
	errNotLeader = errors.New("another server leads")
	errLastVoter = errors.New("the last voter cannot be removed")
)

// ledMembers returns the member list and this server's own ID, if it leads. In the lab, etcd's leader also does the
// work for which RKE2 holds a Lease.
func (s *server) ledMembers(ctx context.Context) ([]*etcdserverpb.Member, uint64, error) {
	status, err := s.etcd.Status(ctx, kube.EtcdURL(s.Address))
	if err != nil {
		return nil, 0, err
	}
	if status.Leader != status.Header.MemberId {
		return nil, 0, errNotLeader
	}
	list, err := s.etcd.MemberList(ctx)
	if err != nil {
		return nil, 0, err
	}
	return list.Members, status.Leader, nil
}

func awaitsRemoval(node *corev1.Node) bool {
	switch {
	case node.Labels[etcdLabel] == "":
		return false
	case node.DeletionTimestamp != nil:
		return slices.Contains(node.Finalizers, memberFinalizer)
	}
	return node.Annotations[removeAnnotation] == "true" && node.Annotations[memberAnnotation] != ""
}

// retireMembers removes the member of each Node that is annotated for that, or deleted.
func (s *server) retireMembers(ctx context.Context, changed process.Trigger) {
	for {
		var again <-chan time.Time
		for _, node := range s.knownNodes() {
			if !awaitsRemoval(node) {
				continue
			}
			if err := s.retire(ctx, node); err != nil {
				again = time.After(500 * time.Millisecond)
				if !errors.Is(err, errNotLeader) {
					s.Log.Warn("Cannot remove a member", "node", node.Name, "error", err)
				}
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-again:
		}
	}
}

func (s *server) retire(ctx context.Context, node *corev1.Node) error {
	name, address := node.Annotations[memberAnnotation], node.Annotations[addressAnnotation]
	if (name == "" || address == "") && node.Annotations[removedAnnotation] == "" {
		return fmt.Errorf("the Node lacks %s or %s", memberAnnotation, addressAnnotation)
	}
	err := s.removeMember(ctx, name, address, requester(node))
	switch {
	case errors.Is(err, errLastVoter) && node.DeletionTimestamp == nil:
		return s.editNode(ctx, node.Name, func(node *corev1.Node) { delete(node.Annotations, removeAnnotation) })
	case err != nil:
		return err
	case node.DeletionTimestamp != nil:
		return client.IgnoreNotFound(s.editNode(ctx, node.Name, func(node *corev1.Node) {
			node.Finalizers = slices.DeleteFunc(node.Finalizers, func(finalizer string) bool { return finalizer == memberFinalizer })
		}))
	}
	if err := process.Sleep(ctx, s.Cluster.Behaviour().AcknowledgementDelay.Duration); err != nil {
		return err
	}
	return s.editNode(ctx, node.Name, func(node *corev1.Node) {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, removedAnnotation, name)
		delete(node.Annotations, memberAnnotation)
		delete(node.Annotations, addressAnnotation)
	})
}

// removeMember takes no match for success. A leader that must go hands over to the first other voter, healthy or not.
func (s *server) removeMember(ctx context.Context, name, address string, actor timeline.Actor) error {
	ctx, cancel := context.WithTimeout(ctx, etcdTimeout)
	defer cancel()
	members, self, err := s.ledMembers(ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(members, func(m *etcdserverpb.Member) bool { return m.Name == name && peerAddress(m) == address })
	if i < 0 {
		return nil
	}
	if members[i].ID != self {
		return s.remove(ctx, members[i], actor, "its Node is marked for removal")
	}
	heir := slices.IndexFunc(members, func(m *etcdserverpb.Member) bool { return m.ID != self && !m.IsLearner })
	if heir < 0 {
		return errLastVoter
	}
	if _, err := s.etcd.MoveLeader(ctx, members[heir].ID); err != nil {
		return err
	}
	return errNotLeader
}

func (s *server) remove(ctx context.Context, member *etcdserverpb.Member, actor timeline.Actor, why string) error {
	s.Record(timeline.Event{Kind: timeline.RemovalRequested, Actor: actor, Detail: why, Member: &timeline.Member{
		ID: member.ID, Name: member.Name, Address: peerAddress(member), Learner: member.IsLearner,
	}})
	_, err := s.etcd.MemberRemove(ctx, member.ID)
	return err
}

// tendMembers evicts stalled learners, and keeps the Nodes' EtcdIsVoter conditions.
func (s *server) tendMembers(ctx context.Context) {
	learnerSince := map[uint64]time.Time{}
	for {
		attempt, cancel := context.WithTimeout(ctx, tendInterval)
		if err := s.tend(attempt, learnerSince); err != nil && !errors.Is(err, errNotLeader) && ctx.Err() == nil {
			s.Log.Warn("Cannot tend the members", "error", err)
		}
		cancel()
		if process.Sleep(ctx, tendInterval) != nil {
			return
		}
	}
}

func (s *server) tend(ctx context.Context, learnerSince map[uint64]time.Time) error {
	members, _, err := s.ledMembers(ctx)
	if err != nil {
		return err
	}
	var errs []error
	limit := v1alpha1.DurationOr(s.Cluster.Behaviour().StalledLearnerTimeout, 5*time.Minute)
	for _, member := range members {
		if since, seen := learnerSince[member.ID]; member.IsLearner && !seen {
			learnerSince[member.ID] = time.Now()
		} else if member.IsLearner && time.Since(since) > limit {
			errs = append(errs, s.remove(ctx, member, timeline.RKE2, "a stalled learner"))
		}
	}
	for _, node := range s.knownNodes() {
		if node.Labels[etcdLabel] != "" {
			errs = append(errs, s.setVoterCondition(ctx, node, s.standing(ctx, node, members)))
		}
	}
	return errors.Join(errs...)
}

// standing returns the reason of a Node's EtcdIsVoter condition.
func (s *server) standing(ctx context.Context, node *corev1.Node, members []*etcdserverpb.Member) string {
	i := slices.IndexFunc(members, func(m *etcdserverpb.Member) bool { return m.Name != "" && m.Name == node.Annotations[memberAnnotation] })
	if i < 0 {
		return "NotAMember"
	}
	if members[i].IsLearner {
		return "MemberIsLearner"
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if status, err := s.etcd.Status(ctx, kube.EtcdURL(peerAddress(members[i]))); err != nil || len(status.Errors) > 0 {
		return "Unhealthy"
	}
	return "MemberNotLearner"
}

func (s *server) setVoterCondition(ctx context.Context, node *corev1.Node, reason string) error {
	if slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == voterCondition && c.Reason == reason }) {
		return nil
	}
	condition := corev1.NodeCondition{Type: voterCondition, Status: corev1.ConditionFalse, Reason: reason, LastTransitionTime: metav1.Now()}
	if reason == "MemberNotLearner" {
		condition.Status = corev1.ConditionTrue
	}
	patch, err := json.Marshal(map[string]map[string][]corev1.NodeCondition{"status": {"conditions": {condition}}})
	if err != nil {
		return err
	}
	_, err = s.api.CoreV1().Nodes().PatchStatus(ctx, node.Name, patch)
	return err
}
