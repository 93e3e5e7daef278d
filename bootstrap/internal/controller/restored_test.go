package controller_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var _ = It("A config that is restored with its status owns its data again", func() {
	c := runningCluster()
	worker := c.worker("w", "")
	data := worker.data()
	edit(data, func() { data.OwnerReferences = nil })
	editStatus(worker.config, func() {
		for i := range worker.config.Status.Conditions {
			worker.config.Status.Conditions[i].LastTransitionTime = metav1.NewTime(time.Now().Add(-time.Hour))
		}
	})
	Eventually(func() bool { return metav1.IsControlledBy(worker.data(), worker.config) }).Should(BeTrue())
	Expect(worker.data().Data).To(Equal(data.Data))
})
