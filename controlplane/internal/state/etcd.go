package state

import (
	"slices"
	"strconv"
	"time"
)

// ID identifies an etcd member or cluster. Its text is hexadecimal, as in etcd's own logs.
type ID uint64

func (id ID) String() string {
	return strconv.FormatUint(uint64(id), 16)
}

// MarshalText keeps an ID exact in JSON, whose numbers hold only 53 bits.
func (id ID) MarshalText() ([]byte, error) {
	return []byte(id.String()), nil
}

// UnmarshalText reads what MarshalText wrote.
func (id *ID) UnmarshalText(text []byte) error {
	value, err := strconv.ParseUint(string(text), 16, 64)
	*id = ID(value)
	return err
}

// MemberStatus is what the etcd on one server said of itself.
type MemberStatus struct {
	// Member is zero if it said nothing.
	Member    ID     `json:"member,omitempty"`
	Cluster   ID     `json:"cluster,omitempty"`
	Leader    ID     `json:"leader,omitempty"`
	Term      uint64 `json:"term,omitempty"`
	RaftIndex uint64 `json:"raftIndex,omitempty"`
	// DBUnused is the part of DBSize that defragmentation would free, and DBQuota the size at which writes end.
	DBSize   int64 `json:"dbSize,omitempty"`
	DBUnused int64 `json:"dbUnused,omitempty"`
	DBQuota  int64 `json:"dbQuota,omitempty"`
	// JustDefragmented is true for a while after this process has defragmented it.
	JustDefragmented bool `json:"justDefragmented,omitempty"`

	// Members is its linearizable member list. Only a voter that reaches a quorum and has caught up can give one.
	Members []Member `json:"members,omitempty"`
	Alarms  []Alarm  `json:"alarms,omitempty"`
	// Disconnected lists the members to which it has no connection, and IdlePeers those whose connection has carried
	// nothing for a while. Only the leader is asked, and only if a voter does not answer. Without etcd credentials,
	// Disconnected lists those that RKE2 reports as unhealthy.
	Disconnected []ID       `json:"disconnected,omitempty"`
	IdlePeers    []IdlePeer `json:"idlePeers,omitempty"`

	// Problem says why there is no member list, and FailingSince since when this process has had none.
	Problem      string    `json:"problem,omitempty"`
	FailingSince time.Time `json:"failingSince,omitzero"`
	// Untrusted is true if its certificate is not from the CA that we hold.
	Untrusted bool `json:"untrusted,omitempty"`
	// PortForwardFailed is true if it could not be asked at all. Problem then has the API server's reason.
	PortForwardFailed bool `json:"portForwardFailed,omitempty"`
}

// IdlePeer is a member from which the leader has received no byte for some time of its term.
type IdlePeer struct {
	Member ID            `json:"member"`
	For    time.Duration `json:"for"`
}

// Quorate reports whether the status proves that the member votes in a quorum and has caught up.
func (a *MemberStatus) Quorate() bool {
	return len(a.Members) > 0
}

// AgreesWith reports whether two statuses can come from one cluster at one instant.
func (a *MemberStatus) AgreesWith(b *MemberStatus) bool {
	switch {
	case a.Member == 0 || b.Member == 0:
		return true
	case a.Cluster != b.Cluster:
		return false
	case !a.Quorate() || !b.Quorate():
		return true
	case len(a.Members) != len(b.Members):
		return false
	}
	for i, member := range a.Members {
		if other := b.Members[i]; member.ID != other.ID || member.Learner != other.Learner {
			return false
		}
	}
	return true
}

// Member is an entry of a member list. Lists are sorted by ID.
type Member struct {
	ID ID `json:"id"`
	// Name is empty until the member has started.
	Name string `json:"name,omitempty"`
	// PeerHosts are the hosts of its peer URLs.
	PeerHosts []string `json:"peerHosts,omitempty"`
	Learner   bool     `json:"learner,omitempty"`
}

// PlaceholderHost is the peer host of the placeholder learner, which only occupies etcd's one learner slot. No real
// server has it, since its peers could not reach it there.
const PlaceholderHost = "127.0.0.1"

// IsPlaceholder reports whether the member is the placeholder learner.
func (m Member) IsPlaceholder() bool {
	return m.Learner && m.Name == "" && slices.Equal(m.PeerHosts, []string{PlaceholderHost})
}

func (m Member) String() string {
	if m.Name != "" {
		return m.Name
	}
	return m.ID.String()
}

// Alarm is an alarm that a member has raised, such as NOSPACE. It outlives the member.
type Alarm struct {
	Member ID     `json:"member"`
	Kind   string `json:"kind"`
}

// NoSpace is the kind of alarm with which etcd refuses writes once a database has reached its quota.
const NoSpace = "NOSPACE"

// Concerns reports whether the alarm is about a member. etcd names none if it cannot tell whose data is corrupt.
func (a Alarm) Concerns(member ID) bool {
	return a.Member == member || a.Member == 0
}
