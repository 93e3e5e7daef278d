package rke2

import "strings"

// What RKE2 reads and writes on a server's Node to manage its etcd member.
const (
	// MemberNameAnnotation holds the name of the Node's member.
	MemberNameAnnotation = "etcd.rke2.cattle.io/node-name"
	// RemoveMemberAnnotation asks RKE2 to remove the member. The host stops its etcd as soon as it sees the request.
	RemoveMemberAnnotation = "etcd.rke2.cattle.io/remove"
	// RemovedMemberAnnotation is set by RKE2 once the member is gone.
	RemovedMemberAnnotation = "etcd.rke2.cattle.io/removed-node-name"
	// VoterCondition is the Node condition in which RKE2 reports whether the member votes.
	VoterCondition = "EtcdIsVoter"
)

const memberSuffixLength = 8

// IsMemberOf reports whether RKE2 would give an etcd member this name on the given Node: the Node's name, a dash and
// eight hexadecimal digits.
func IsMemberOf(member, node string) bool {
	rest, ok := strings.CutPrefix(member, node)
	if !ok || node == "" || len(rest) != 1+memberSuffixLength || rest[0] != '-' {
		return false
	}
	return strings.Trim(rest[1:], "0123456789abcdef") == ""
}
