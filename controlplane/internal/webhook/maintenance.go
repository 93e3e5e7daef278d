package webhook

import (
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/backup"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

// clockSkew is how far a user's clock may be ahead of ours.
const clockSkew = 5 * time.Minute

func (f *findings) maintenance(spec *controlplanev1.SharedSpec, at *field.Path) {
	maintenance := &spec.Maintenance
	for i, w := range maintenance.Windows {
		f.window(w, at.Child("windows").Index(i))
	}
	if spec.ServerConfig.ExternalDatastoreSecret != nil {
		if maintenance.Snapshots != (controlplanev1.Snapshots{}) {
			f.warn(at.Child("snapshots"), "has no effect with an external datastore")
		}
		if maintenance.Defragmentation.MinUnusedPercent > 0 {
			f.warn(at.Child("defragmentation"), "has no effect with an external datastore")
		}
		return
	}
	if err := backup.Check(spec); err != nil && ptr.Deref(maintenance.Snapshots.BeforeUpgrade, false) {
		f.refuse(field.Forbidden(at.Child("snapshots", "beforeUpgrade"), "would hold every upgrade, as "+err.Error()))
	} else if err != nil && maintenance.Snapshots.Retention > 0 {
		f.warn(at.Child("snapshots", "retention"), "has no effect, as %v", err)
	}
}

func (f *findings) window(w controlplanev1.MaintenanceWindow, at *field.Path) {
	if schedule, err := state.WindowSchedule(w.Schedule); err != nil {
		f.refuse(field.Invalid(at.Child("schedule"), w.Schedule, err.Error()))
	} else if schedule.Next(time.Now()).IsZero() {
		f.refuse(field.Invalid(at.Child("schedule"), w.Schedule, "names a day that never comes"))
	}
	if _, err := state.WindowZone(w.TimeZone); err != nil {
		f.refuse(field.Invalid(at.Child("timeZone"), w.TimeZone, err.Error()))
	}
	if w.Duration.Duration < time.Minute {
		f.refuse(field.Invalid(at.Child("duration"), w.Duration.Duration.String(), "must be at least 1m"))
	}
}

func (f *findings) defragmentation(replicas int32, spec *controlplanev1.SharedSpec) {
	if replicas < 3 && spec.Maintenance.Defragmentation.MinUnusedPercent > 0 &&
		spec.ServerConfig.ExternalDatastoreSecret == nil {
		f.warn(specAt.Child("maintenance", "defragmentation"),
			"waits for a NOSPACE alarm: fewer than 3 servers cannot spare a member")
	}
}

func (f *findings) legacySnapshots(cp *controlplanev1.RKE2ControlPlane) {
	if _, legacy := cp.Annotations[controlplanev1.LegacyAnnotation]; legacy &&
		ptr.Deref(cp.Spec.Maintenance.Snapshots.BeforeUpgrade, false) {
		f.refuse(field.Forbidden(specAt.Child("maintenance", "snapshots", "beforeUpgrade"),
			"would hold every upgrade, as there are no etcd credentials with the annotation "+
				controlplanev1.LegacyAnnotation))
	}
}

// restoreRequest validates a new request. One that is unchanged may stay in the spec whatever else changes.
func (f *findings) restoreRequest(old controlplanev1.RestoreRequest, spec *controlplanev1.RKE2ControlPlaneSpec) {
	request, at := spec.Restore, specAt.Child("restore")
	if request.RequestedAt.IsZero() || equality.Semantic.DeepEqual(request, old) {
		return
	}
	switch {
	case time.Until(request.RequestedAt.Time) > clockSkew:
		f.refuse(field.Invalid(at.Child("requestedAt"), request.RequestedAt.UTC().Format(time.RFC3339),
			"must not be in the future"))
	case !request.RequestedAt.After(old.RequestedAt.Time):
		f.warn(at, "starts no new restore unless requestedAt is later than before")
	case spec.ServerConfig.ExternalDatastoreSecret != nil:
		f.warn(at, "has no effect with an external datastore")
	default:
		if err := backup.Check(&spec.SharedSpec); err != nil {
			f.refuse(field.Forbidden(at, "cannot be served, as "+err.Error()))
		}
	}
}
