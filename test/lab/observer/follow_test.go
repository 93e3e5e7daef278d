package observer

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// unchangedList leaves a list as the test has filled it.
type unchangedList struct{ client.WithWatch }

func (unchangedList) List(context.Context, client.ObjectList, ...client.ListOption) error { return nil }

func TestAReplacementBetweenTwoWatchesIsNoSurge(t *testing.T) {
	g := NewWithT(t)
	node := func(name string) corev1.Node { return corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}} }
	var seen []string
	f := follower[*corev1.Node]{
		client: unchangedList{}, list: &corev1.NodeList{Items: []corev1.Node{node("new")}},
		see: func(n *corev1.Node, gone bool) { seen = append(seen, n.Name+map[bool]string{true: " is gone"}[gone]) },
	}
	g.Expect(f.relist(t.Context(), map[string]*corev1.Node{"old": new(node("old"))})).To(Succeed())
	g.Expect(seen).To(Equal([]string{"old is gone", "new"}))
}
