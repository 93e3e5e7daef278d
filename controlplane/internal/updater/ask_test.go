package updater

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

func TestOnlyAWorkerThatIsLongKnownToBeDownIsGivenUp(t *testing.T) {
	for _, c := range []struct {
		reason string
		since  time.Duration
		waits  bool
	}{
		{clusterv1.MachineNodeReadyUnknownReason, time.Minute, true},
		{clusterv1.MachineNodeReadyUnknownReason, time.Hour, false},
		{clusterv1.MachineNodeDeletedReason, time.Hour, false},
		{clusterv1.MachineNodeConnectionDownReason, time.Hour, true},
	} {
		worker := clusterv1.Machine{Status: clusterv1.MachineStatus{Conditions: []metav1.Condition{{
			Type: clusterv1.MachineNodeReadyCondition, Reason: c.reason, LastTransitionTime: metav1.NewTime(time.Now().Add(-c.since)),
		}}}}
		if got := mayReturn(worker); got != c.waits {
			t.Errorf("%s for %s: got %t", c.reason, c.since, got)
		}
	}
}
