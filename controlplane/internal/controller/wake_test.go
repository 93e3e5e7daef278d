package controller

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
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
	deleting := func(reason string) func(*clusterv1.Machine) {
		return func(m *clusterv1.Machine) {
			m.DeletionTimestamp = new(metav1.Unix(1, 0))
			condition(clusterv1.MachineDeletingCondition, metav1.ConditionTrue, reason)(m)
		}
	}
	for name, tc := range map[string]struct {
		from, change func(*clusterv1.Machine)
		after        time.Duration
	}{
		"it has its Node":    {change: func(m *clusterv1.Machine) { m.Status.NodeRef.Name = "node" }},
		"a hook is released": {change: func(m *clusterv1.Machine) { m.Annotations = nil }},
		"its drain has ended": {
			from: deleting(clusterv1.MachineDeletingDrainingNodeReason), change: deleting(clusterv1.MachineDeletingWaitingForPreTerminateHookReason),
		},
		"its parts go one by one": {
			from: deleting(clusterv1.MachineDeletingWaitingForInfrastructureDeletionReason), change: deleting(clusterv1.MachineDeletingWaitingForBootstrapDeletionReason),
			after: debounce,
		},
		"a repair is asked for": {change: condition(clusterv1.MachineOwnerRemediatedCondition, metav1.ConditionFalse, "")},
		"its host has started":  {change: func(m *clusterv1.Machine) { m.Generation, m.Spec.ProviderID = 2, "host" }, after: debounce},
		"it is ready":           {change: condition(clusterv1.MachineReadyCondition, metav1.ConditionTrue, ""), after: debounce},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				before := &clusterv1.Machine{ObjectMeta: metav1.ObjectMeta{Name: "a", ResourceVersion: "1", Annotations: map[string]string{"hook": ""}}}
				if tc.from != nil {
					tc.from(before)
				}
				after := before.DeepCopy()
				after.ResourceVersion = "2"
				tc.change(after)
				q := priorityqueue.New[ctrl.Request](name)
				defer q.ShutDown()

				began := time.Now()
				debouncedUpdates{&handler.EnqueueRequestForObject{}}.Update(t.Context(), event.UpdateEvent{ObjectOld: before, ObjectNew: after}, q)
				q.Get()
				NewWithT(t).Expect(time.Since(began)).To(Equal(tc.after))
			})
		})
	}
}

func TestWhenASecretWakesUs(t *testing.T) {
	secret := &corev1.Secret{}
	secrets := debounceAll(func(context.Context, client.Object) []ctrl.Request { return make([]ctrl.Request, 1) })
	for name, send := range map[string]func(context.Context, queue){
		"it is created": func(ctx context.Context, q queue) { secrets.Create(ctx, event.CreateEvent{Object: secret}, q) },
		"it is changed": func(ctx context.Context, q queue) { secrets.Update(ctx, event.UpdateEvent{ObjectNew: secret}, q) },
		"it is deleted": func(ctx context.Context, q queue) { secrets.Delete(ctx, event.DeleteEvent{Object: secret}, q) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				q := priorityqueue.New[ctrl.Request](name)
				defer q.ShutDown()

				began := time.Now()
				send(t.Context(), q)
				q.Get()
				NewWithT(t).Expect(time.Since(began)).To(Equal(debounce))
			})
		})
	}
}
