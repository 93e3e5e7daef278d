package status

import (
	"fmt"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/plan"
)

// nearQuotaPercent is the share of its quota from which a database is reported.
const nearQuotaPercent = 80

// Fullest returns the server whose database is nearest to its quota, or nil if no member has told its size.
func Fullest(v *plan.View) (fullest *plan.Server) {
	share := func(s *plan.Server) float64 { return float64(s.Etcd.DBSize) / float64(s.Etcd.DBQuota) }
	for _, s := range v.Servers {
		if s.Etcd.Member != 0 && s.Etcd.DBQuota > 0 && (fullest == nil || share(s) > share(fullest)) {
			fullest = s
		}
	}
	return fullest
}

// space warns of a database that nears its quota. The condition keeps its value while no member answers, as happens
// when a full one is restarted. Its message holds no size, which would change with every pass.
func (r *Report) space(cp *controlplanev1.RKE2ControlPlane) {
	s := Fullest(r.View)
	if s == nil {
		return
	}
	var problems []string
	if 100*s.Etcd.DBSize >= nearQuotaPercent*s.Etcd.DBQuota {
		problems = append(problems, fmt.Sprintf("an etcd database is over %d%% of its quota of %d MiB, at which writes end: "+
			"delete objects, set spec.maintenance.defragmentation, or raise etcd's quota-backend-bytes",
			nearQuotaPercent, s.Etcd.DBQuota>>20))
	}
	conditions.Set(cp, unless(controlplanev1.EtcdSpaceAvailableCondition, problems,
		clusterv1.AvailableReason, controlplanev1.NearQuotaReason))
}
