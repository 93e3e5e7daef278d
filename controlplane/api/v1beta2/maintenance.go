package v1beta2

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Maintenance says when servers may be disturbed, and how etcd is looked after.
//
// +kubebuilder:validation:MinProperties=1
type Maintenance struct {
	// windows are the times at which the replacement, update or defragmentation of a server may begin. Without any,
	// it always may. Scaling and remediation never wait for one.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Windows []MaintenanceWindow `json:"windows,omitempty"`

	// inPlace has Drover's updater change RKE2's version and configuration on the running servers and workers.
	// Without it, they are replaced.
	// +optional
	InPlace InPlace `json:"inPlace,omitempty,omitzero"`

	// snapshots configures the snapshots that Drover itself saves to serverConfig.etcd.backupConfig.s3.
	// +optional
	Snapshots Snapshots `json:"snapshots,omitempty,omitzero"`

	// defragmentation gives the unused space of etcd's databases back, and clears a NOSPACE alarm once there is room.
	// +optional
	Defragmentation Defragmentation `json:"defragmentation,omitempty,omitzero"`
}

// MaintenanceWindow is a span of time that recurs.
type MaintenanceWindow struct {
	// schedule is when the window opens, as a cron expression of five fields, such as "0 2 * * SAT".
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Schedule string `json:"schedule"`

	// duration is how long it stays open, such as "4h". The least is a minute.
	// +required
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(h|m|s)){1,3}$`
	// +kubebuilder:validation:Type=string
	Duration metav1.Duration `json:"duration"`

	// timeZone is that of the schedule, by its IANA name, such as "Europe/Berlin". The default is UTC.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	TimeZone string `json:"timeZone,omitempty"`
}

// Snapshots configures the snapshots that Drover saves. RKE2's scheduled ones are apart from these.
//
// +kubebuilder:validation:MinProperties=1
type Snapshots struct {
	// beforeUpgrade holds each change of version until a snapshot has been saved and verified.
	// +optional
	BeforeUpgrade *bool `json:"beforeUpgrade,omitempty"`

	// retention is how many of Drover's snapshots of this cluster to keep. Unset, all are kept.
	// +optional
	// +kubebuilder:validation:Minimum=1
	Retention int32 `json:"retention,omitempty"`
}

// Defragmentation says when an etcd member's database is rewritten, during which the member serves nobody.
type Defragmentation struct {
	// minUnusedPercent is how much of a database must be unused, from 10 to 90. Less than 8 MiB is never worth it.
	// +required
	// +kubebuilder:validation:Minimum=10
	// +kubebuilder:validation:Maximum=90
	MinUnusedPercent int32 `json:"minUnusedPercent,omitempty"`
}

// SnapshotStatus is a snapshot that Drover has saved and verified.
type SnapshotStatus struct {
	// name is its name in the bucket's folder.
	// +required
	Name string `json:"name"`

	// time is when it was verified.
	// +required
	Time metav1.Time `json:"time"`

	// version is what spec.version was then.
	// +optional
	Version string `json:"version,omitempty"`

	// request is the value of the latest snapshot-request annotation that has been served.
	// +optional
	Request string `json:"request,omitempty"`
}

// ManagerStatus holds the flags of the control-plane manager that change what it does about a spec.
//
// +kubebuilder:validation:MinProperties=1
type ManagerStatus struct {
	// maxConcurrentRollouts is how many of its control planes may roll at once. Unset, there is no limit.
	// +optional
	MaxConcurrentRollouts int32 `json:"maxConcurrentRollouts,omitempty"`

	// inPlaceUpdates is true if it offers changes to a runtime extension before it replaces a Machine.
	// +optional
	InPlaceUpdates bool `json:"inPlaceUpdates,omitempty"`

	// updater is true if it runs Drover's own updater.
	// +optional
	Updater bool `json:"updater,omitempty"`
}
