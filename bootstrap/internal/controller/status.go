package controller

import (
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/pkg/nodespec"
	"github.com/drover-capi/drover/pkg/render"
)

// maxMessage leaves room in the Machine's conditions, which quote ours.
const maxMessage = 4096

// waitError says what must change before there can be bootstrap data. Usually a watch event ends the wait.
type waitError struct {
	reason  string
	message string
	// objects are watched for as long as the wait lasts.
	objects []render.Ref
	// askAgain is set if it waits for the workload cluster, which is not watched.
	askAgain bool
}

func (w *waitError) Error() string { return w.message }

func waitFor(reason, format string, args ...any) *waitError {
	return &waitError{reason: reason, message: fmt.Sprintf(format, args...)}
}

func (w *waitError) on(objects ...render.Ref) *waitError {
	w.objects = append(w.objects, objects...)
	return w
}

func waitForFaults(faults render.Faults) *waitError {
	wait := waitFor(bootstrapv1.WaitingForReferenceReason, "%s", faults.Error())
	for _, fault := range faults {
		if !fault.Missing {
			wait.reason = bootstrapv1.InvalidConfigurationReason
		}
		if fault.Object != nil {
			wait.objects = append(wait.objects, *fault.Object)
		}
	}
	return wait
}

func setPaused(config *bootstrapv1.RKE2Config, paused bool) {
	if paused {
		set(config, clusterv1.PausedCondition, metav1.ConditionTrue, clusterv1.PausedReason,
			"The Cluster or this RKE2Config is paused")
	} else {
		set(config, clusterv1.PausedCondition, metav1.ConditionFalse, clusterv1.NotPausedReason, "")
	}
}

// setAvailability reports the outcome of provide.
func setAvailability(config *bootstrapv1.RKE2Config, err error) {
	config.Status.ObservedGeneration = config.Generation
	if err == nil {
		set(config, bootstrapv1.DataSecretAvailableCondition, metav1.ConditionTrue, bootstrapv1.AvailableReason, "")
		set(config, bootstrapv1.CertificatesAvailableCondition, metav1.ConditionTrue, bootstrapv1.AvailableReason, "")
		return
	}
	// Another program's error text, such as a webhook's, might quote the data that it refused.
	reason, message := bootstrapv1.InternalErrorReason,
		"A request to the API server failed and will be tried again: see the bootstrap manager's log"
	if wait, ok := errors.AsType[*waitError](err); ok {
		reason, message = wait.reason, wait.message
	}
	set(config, bootstrapv1.DataSecretAvailableCondition, metav1.ConditionFalse, reason, message)
	if reason == bootstrapv1.WaitingForCertificatesReason {
		set(config, bootstrapv1.CertificatesAvailableCondition, metav1.ConditionFalse, reason, message)
	} else if !conditions.IsTrue(config, bootstrapv1.CertificatesAvailableCondition) {
		conditions.Delete(config, bootstrapv1.CertificatesAvailableCondition)
	}
}

// setReady sets Ready from the first of the other conditions that shows a problem. Problems with joining count only
// until the node has joined.
func setReady(s *subject) {
	config := s.config
	notReady := func(reason, like string) {
		set(config, bootstrapv1.ReadyCondition, metav1.ConditionFalse, reason, conditions.GetMessage(config, like))
	}
	switch {
	case conditions.IsFalse(config, bootstrapv1.DataSecretAvailableCondition):
		notReady(bootstrapv1.NotReadyReason, bootstrapv1.DataSecretAvailableCondition)
	case !s.owner.joined && conditions.IsFalse(config, bootstrapv1.JoinTokenAvailableCondition):
		notReady(bootstrapv1.NotReadyReason, bootstrapv1.JoinTokenAvailableCondition)
	case !s.owner.joined && conditions.IsTrue(config, bootstrapv1.BootstrapFailedCondition):
		notReady(bootstrapv1.BootstrapFailedReason, bootstrapv1.BootstrapFailedCondition)
	default:
		set(config, bootstrapv1.ReadyCondition, metav1.ConditionTrue, bootstrapv1.ReadyReason, "")
	}
}

// setMisconfigured reports harmful settings. Without any, the condition is absent, so that existing configs need no
// write.
func setMisconfigured(config *bootstrapv1.RKE2Config) {
	if harms := nodespec.Harms(&config.Spec, nil); len(harms) > 0 {
		set(config, bootstrapv1.MisconfiguredCondition, metav1.ConditionTrue, bootstrapv1.HarmfulSettingsReason,
			strings.Join(harms, "; "))
	} else {
		conditions.Delete(config, bootstrapv1.MisconfiguredCondition)
	}
}

func set(config *bootstrapv1.RKE2Config, kind string, status metav1.ConditionStatus, reason, message string) {
	if len(message) > maxMessage {
		message = strings.ToValidUTF8(message[:maxMessage], "") + "..."
	}
	conditions.Set(config, metav1.Condition{Type: kind, Status: status, Reason: reason, Message: message})
}
