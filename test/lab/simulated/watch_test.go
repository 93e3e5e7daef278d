package simulated

import (
	"net/http/httptest"
	"net/netip"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

func TestAWatchFromAVersionLeavesItsClientWithTheNodesThatExist(t *testing.T) {
	for name, c := range map[string]struct {
		initialEvents *bool
		want          []string
	}{
		"a watch that resumes":    {nil, []string{"DELETED between", "ADDED new"}},
		"a watch that lists anew": {new(true), []string{"ADDED kept", "ADDED new"}},
	} {
		t.Run(name, func(t *testing.T) {
			g, ctx := NewWithT(t), t.Context()
			fleet := NewFleet(ctx, netip.Prefix{})
			g.Expect(fleet.start()).To(Succeed())
			server := httptest.NewServer(fleet.api)
			t.Cleanup(server.Close)
			fleet.objects.AddResourceGroup(server.Listener.Addr().String())
			nodes := kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL}).CoreV1().Nodes()
			create := func(name string) {
				g.Expect(nodes.Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})).NotTo(BeNil())
			}

			create("kept")
			create("before")
			create("between")
			g.Expect(nodes.Delete(ctx, "before", metav1.DeleteOptions{})).To(Succeed())
			listed, err := nodes.List(ctx, metav1.ListOptions{})
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(nodes.Delete(ctx, "between", metav1.DeleteOptions{})).To(Succeed())
			create("new")

			watcher, err := nodes.Watch(ctx, metav1.ListOptions{ResourceVersion: listed.ResourceVersion, SendInitialEvents: c.initialEvents})
			g.Expect(err).NotTo(HaveOccurred())
			defer watcher.Stop()
			var events []string
			for event := range watcher.ResultChan() {
				if event.Type == watch.Bookmark {
					break
				}
				events = append(events, string(event.Type)+" "+event.Object.(*corev1.Node).Name)
			}
			g.Expect(events).To(ConsistOf(c.want))
		})
	}
}
