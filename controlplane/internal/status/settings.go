package status

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/nodespec"
)

// maxHarms keeps the message within what a condition may hold.
const maxHarms = 4096

// misconfigured names the harmful settings of the spec, as an RKE2Config's condition of that name does.
func misconfigured(cp *controlplanev1.RKE2ControlPlane, started bool) {
	defaults := cp.Annotations
	if !started {
		defaults = nodespec.FoundingDefaults(clusterv1.ClusterNetwork{})
	}
	server := nodespec.InEffect(cp.Spec.ServerConfig, defaults)
	message := strings.Join(nodespec.Harms(&cp.Spec.RKE2ConfigSpec, &server), "; ")
	if message == "" {
		conditions.Delete(cp, bootstrapv1.MisconfiguredCondition)
		return
	}
	conditions.Set(cp, metav1.Condition{
		Type: bootstrapv1.MisconfiguredCondition, Status: metav1.ConditionTrue, Reason: bootstrapv1.HarmfulSettingsReason,
		Message: strings.ToValidUTF8(message[:min(len(message), maxHarms)], ""),
	})
}
