package webhook

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/pkg/nodespec"
)

const (
	// certificateDays is the lifetime of the certificates that RKE2 issues.
	certificateDays = 365
)

// sharedSpec applies the rules that hold for a control plane and for its template.
func (f *findings) sharedSpec(spec *controlplanev1.SharedSpec, namespace string, at *field.Path) {
	f.add(nodespec.Validate(&spec.RKE2ConfigSpec, namespace, at))
	f.add(nodespec.ValidateServer(&spec.ServerConfig, namespace, at.Child("serverConfig")))
	f.add(nodespec.ValidateReference(&spec.ManifestsConfigMapReference, "ConfigMap", namespace,
		at.Child("manifestsConfigMapReference")), nil)
	f.machineTemplate(&spec.MachineTemplate, at.Child("machineTemplate"))
	f.registration(spec, at)
	f.rollout(spec, at)
	f.remediation(spec.RemediationStrategy, at.Child("remediationStrategy"))
	f.maintenance(spec, at.Child("maintenance"))
}

func (f *findings) machineTemplate(template *controlplanev1.MachineTemplate, at *field.Path) {
	f.refuse(template.ObjectMeta.Validate(at.Child("metadata"))...)
	f.taints(template.Spec.Taints, at.Child("spec", "taints"))

	limits, limitsAt := template.Spec.Deletion, at.Child("spec", "deletion")
	f.notNegative(limits.NodeDrainTimeoutSeconds, limitsAt.Child("nodeDrainTimeoutSeconds"))
	f.notNegative(limits.NodeVolumeDetachTimeoutSeconds, limitsAt.Child("nodeVolumeDetachTimeoutSeconds"))
	f.notNegative(limits.NodeDeletionTimeoutSeconds, limitsAt.Child("nodeDeletionTimeoutSeconds"))
}

func (f *findings) notNegative(number *int32, at *field.Path) {
	f.refuse(apivalidation.ValidateNonnegativeField(int64(ptr.Deref(number, 0)), at)...)
}

// taints refuses here what Cluster API would otherwise refuse on each Machine.
func (f *findings) taints(taints []clusterv1.MachineTaint, at *field.Path) {
	if len(taints) > 0 {
		f.warn(at, "Cluster API accepts Machines with taints only if its MachineTaintPropagation gate is on")
	}
	for i, taint := range taints {
		keyAt := at.Index(i).Child("key")
		f.refuse(metav1validation.ValidateLabelName(taint.Key, keyAt)...)
		if reservedTaint(taint.Key) {
			f.refuse(field.Invalid(keyAt, taint.Key, "is reserved by Kubernetes or Cluster API"))
		}
	}
}

func reservedTaint(key string) bool {
	if domain, _, _ := strings.Cut(key, "/"); domain == "node.kubernetes.io" ||
		domain == "node.cloudprovider.kubernetes.io" {
		return key != corev1.TaintNodeOutOfService
	}
	return slices.Contains([]string{
		clusterv1.NodeUninitializedTaint.Key, clusterv1.NodeOutdatedRevisionTaint.Key, "node-role.kubernetes.io/master",
	}, key)
}

func (f *findings) machineNames(naming controlplanev1.MachineNaming, controlPlane string, at *field.Path) {
	if naming.Template == "" {
		return
	}
	// The real names may not be known yet. Stand-ins will do, since any real name is a valid part of a Machine's name.
	if _, err := objects.MachineName(naming.Template, "cluster", cmp.Or(controlPlane, "control-plane")); err != nil {
		f.refuse(field.Invalid(at.Child("machineNaming", "template"), naming.Template, err.Error()))
	}
}

func (f *findings) registration(spec *controlplanev1.SharedSpec, at *field.Path) {
	byAddress, addressAt := spec.RegistrationMethod == controlplanev1.RegistrationAddress, at.Child("registrationAddress")
	switch {
	case byAddress && spec.RegistrationAddress == "":
		f.refuse(field.Required(addressAt, `registrationMethod "address" needs it`))
	case byAddress:
		errs := nodespec.ValidateRegistrationAddress(spec.RegistrationAddress, addressAt)
		if f.refuse(errs...); len(errs) == 0 && nodespec.NamesNoHost(spec.RegistrationAddress) {
			f.warn(addressAt, "is not a host's name or an IP address, so no node can join")
		}
	case spec.RegistrationAddress != "":
		f.warn(addressAt, `has no effect unless registrationMethod is "address"`)
	}
}

func (f *findings) registrationChange(old, spec *controlplanev1.SharedSpec, at *field.Path) {
	if old.RegistrationMethod != "" && spec.RegistrationMethod != old.RegistrationMethod {
		f.refuse(field.Invalid(at.Child("registrationMethod"), spec.RegistrationMethod,
			"cannot change once set: it is "+string(old.RegistrationMethod)))
	}
}

func (f *findings) rollout(spec *controlplanev1.SharedSpec, at *field.Path) {
	if days := spec.Rollout.Before.CertificatesExpiryDays; days >= certificateDays {
		f.refuse(field.Invalid(at.Child("rollout", "before", "certificatesExpiryDays"), days,
			"must be less than 365: RKE2's certificates last a year, so servers would be replaced without end"))
	}
	if strategy := spec.RolloutStrategy; strategy != nil && strategy.Type != "" &&
		strategy.Type != controlplanev1.RollingUpdateStrategyType {
		f.warn(at.Child("rolloutStrategy", "type"), "%q has no effect: the only strategy is RollingUpdate", strategy.Type)
	}
	surgeAt := at.Child("rolloutStrategy", "rollingUpdate", "maxSurge")
	if surge, err := spec.MaxSurge(); err != nil || surge < 0 {
		f.refuse(field.Invalid(surgeAt, spec.RolloutStrategy.RollingUpdate.MaxSurge.String(), "must be 0 or 1"))
	} else if surge > 1 {
		f.warn(surgeAt, "counts as 1, because servers join one at a time")
	}
}

func (f *findings) remediation(strategy *controlplanev1.RemediationStrategy, at *field.Path) {
	if strategy == nil {
		return
	}
	f.notNegative(strategy.MaxRetry, at.Child("maxRetry"))
	if period := strategy.RetryPeriod; period.Duration < 0 {
		f.refuse(field.Invalid(at.Child("retryPeriod"), period.Duration.String(), "must not be negative"))
	}
	if period := strategy.MinHealthyPeriod; period != nil && period.Duration < 0 {
		f.refuse(field.Invalid(at.Child("minHealthyPeriod"), period.Duration.String(), "must not be negative"))
	}
}

func (f *findings) replicas(replicas int32, spec *controlplanev1.SharedSpec) {
	at := specAt.Child("replicas")
	switch {
	case replicas < 1:
		f.refuse(field.Invalid(at, replicas, "must be at least 1: to remove the last server, delete the Cluster"))
		return
	case replicas > controlplanev1.MaxReplicas:
		f.refuse(field.Invalid(at, replicas, fmt.Sprintf("must be at most %d", controlplanev1.MaxReplicas)))
		return
	}
	onEtcd := spec.ServerConfig.ExternalDatastoreSecret == nil
	if onEtcd && replicas%2 == 0 {
		f.warn(at, "etcd survives no more failures with %d members than with %d; choose an odd number", replicas, replicas-1)
	}
	if surge, err := spec.MaxSurge(); err != nil || surge != 0 {
		return
	}
	surgeAt := specAt.Child("rolloutStrategy", "rollingUpdate", "maxSurge")
	switch replicas {
	case 1:
		f.warn(surgeAt, "is 0, but the only server is never deleted first: "+
			"a rollout will wait until this is 1 or replicas is raised")
	case 2:
		f.warn(surgeAt, "is 0, so a rollout of 2 replicas leaves the cluster on a single server")
	}
}
