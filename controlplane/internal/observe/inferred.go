package observe

import (
	"hash/fnv"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/pkg/rke2"
)

// inferMembers derives each server's etcd status from its Node, for clusters whose etcd credentials we lack. The IDs
// are made up, no leader is known, and a member without a Node cannot be seen.
func inferMembers(servers []*objects.Server, machines []state.Machine) {
	var members []state.Member
	var unhealthy []state.ID
	var working []*state.MemberStatus

	for i, server := range servers {
		machine, status := &machines[i], &machines[i].Etcd
		if machine.Node.Name != "" && machine.Node.Exists == state.Unknown {
			// A list without this server would say that its member is gone.
			return
		}
		if server.Node == nil {
			continue
		}
		report := voterReport(server.Node)
		if report == "NotAMember" || metav1.HasAnnotation(server.Node.ObjectMeta, rke2.RemovedMemberAnnotation) {
			continue
		}
		status.Member = madeUpID(server.Node.Name)
		learner := report == "MemberIsLearner"
		members = append(members, state.Member{
			ID: status.Member, Name: server.Node.Annotations[rke2.MemberNameAnnotation], Learner: learner,
		})

		if report == "Unhealthy" {
			unhealthy = append(unhealthy, status.Member)
		} else if !learner && machine.Node.PodReady(state.Etcd) {
			working = append(working, status)
			continue
		}
		status.Problem = "is not healthy according to its Node"
	}

	slices.SortFunc(members, byID)
	for _, status := range working {
		status.Members, status.Disconnected = members, unhealthy
	}
}

// voterReport is the reason that RKE2 gives for a Node's member not being a healthy voter.
func voterReport(node *corev1.Node) string {
	for _, condition := range node.Status.Conditions {
		if condition.Type == rke2.VoterCondition && condition.Status == corev1.ConditionFalse {
			return condition.Reason
		}
	}
	return ""
}

func madeUpID(node string) state.ID {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(node))
	return state.ID(hash.Sum64())
}
