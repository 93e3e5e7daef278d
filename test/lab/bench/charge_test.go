package bench

import (
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/drover-capi/drover/test/lab/timeline"
)

func TestAMachineIsCreatedByAnApplyToo(t *testing.T) {
	request := func(verb string, code int32) auditv1.Event {
		return auditv1.Event{
			Verb: verb, ObjectRef: &auditv1.ObjectReference{Resource: "machines"}, ResponseStatus: &metav1.Status{Code: code},
			User: authenticationv1.UserInfo{Username: "system:serviceaccount:rke2-control-plane-system:manager"},
		}
	}
	found := requested([]auditv1.Event{
		request("create", http.StatusCreated), request("patch", http.StatusCreated),
		request("patch", http.StatusOK), request("create", http.StatusConflict),
	})
	NewWithT(t).Expect(found).To(Equal([]milestone{{name: machineCreated}, {name: machineCreated}}))
}

func TestOnlyADeletedMachineIsReleased(t *testing.T) {
	var events []timeline.Event
	for i, state := range []timeline.MachineState{
		{Held: true}, {}, {Held: true}, {Held: true, Stage: timeline.Drained}, {Stage: timeline.Drained},
	} {
		events = append(events, timeline.Event{At: time.Unix(int64(i), 0), Kind: timeline.MachineChanged, Machine: "a", MachineState: &state})
	}
	NewWithT(t).Expect(observed(events)).To(Equal([]milestone{{time.Unix(3, 0), others}, {time.Unix(4, 0), hookReleased}}))
}

func TestTheWaitForStaticPodsIsTheProvidersTime(t *testing.T) {
	g := NewWithT(t)
	all := []milestone{{at: time.Unix(0, 0)}}
	for range 3 {
		for _, name := range []string{machineCreated, dataRendered, others, podReady, machineDeleted, memberRemoved, hookReleased} {
			all = append(all, milestone{time.Unix(int64(len(all)), 0), name})
		}
	}
	var r rollout
	g.Expect(r.charge(all)).To(Succeed())
	g.Expect(r.Charged).To(HaveKeyWithValue(podReady, 3.0))
	g.Expect(r.ProviderSeconds).To(Equal(18.0))
}
