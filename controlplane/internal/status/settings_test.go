package status_test

import (
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/cluster-api/util/conditions"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/status"
)

func TestOnlyAClusterThatSkipsS3VerificationSaysSo(t *testing.T) {
	g, cp := NewWithT(t), &controlplanev1.RKE2ControlPlane{}
	cp.Spec.ServerConfig.Etcd.BackupConfig.S3 = &controlplanev1.EtcdS3{Endpoint: "s3.test"}
	pass := func(started bool) string {
		observed := healthy()
		observed.Initialized = started
		(&status.Report{Decision: plan.Decide(observed)}).ControlPlane(cp)
		return conditions.GetMessage(cp, "Misconfigured")
	}
	g.Expect(pass(false)).To(BeEmpty())
	g.Expect(pass(true)).To(HavePrefix("spec.serverConfig.etcd.backupConfig.s3.enforceSslVerify: "))
	cp.Annotations = map[string]string{controlplanev1.VerifyS3Annotation: "true"}
	g.Expect(pass(true)).To(BeEmpty())
}
