package controller

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
)

func TestWhenAMachineWakesUs(t *testing.T) {
	condition := func(kind string, status metav1.ConditionStatus, reason string) func(*clusterv1.Machine) {
		return func(m *clusterv1.Machine) {
			m.Status.Conditions = []metav1.Condition{{Type: kind, Status: status, Reason: reason}}
		}
	}
	for name, tc := range map[string]struct {
		change func(*clusterv1.Machine)
		after  time.Duration
	}{
		"it has its Node":       {change: func(m *clusterv1.Machine) { m.Status.NodeRef.Name = "node" }},
		"a hook is released":    {change: func(m *clusterv1.Machine) { m.Annotations = nil }},
		"its drain has ended":   {change: condition(clusterv1.MachineDeletingCondition, metav1.ConditionTrue, clusterv1.MachineDeletingWaitingForPreTerminateHookReason)},
		"a repair is asked for": {change: condition(clusterv1.MachineOwnerRemediatedCondition, metav1.ConditionFalse, "")},
		"it is ready":           {change: condition(clusterv1.MachineReadyCondition, metav1.ConditionTrue, ""), after: unhurried},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				before := &clusterv1.Machine{ObjectMeta: metav1.ObjectMeta{Name: "a", ResourceVersion: "1", Annotations: map[string]string{"hook": ""}}}
				after := before.DeepCopy()
				after.ResourceVersion = "2"
				tc.change(after)
				q := priorityqueue.New[ctrl.Request](name)
				defer q.ShutDown()

				began := time.Now()
				gathering{&handler.EnqueueRequestForObject{}}.Update(t.Context(), event.UpdateEvent{ObjectOld: before, ObjectNew: after}, q)
				q.Get()
				NewWithT(t).Expect(time.Since(began)).To(Equal(tc.after))
			})
		})
	}
}
