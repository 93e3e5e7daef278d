package report

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/drover-capi/drover/controlplane/internal/backup"
	"github.com/drover-capi/drover/pkg/terminal"
)

// SnapshotList is what `drover snapshot list -o json` prints.
type SnapshotList struct {
	metav1.TypeMeta `json:",inline"`

	Snapshots []StoredSnapshot `json:"snapshots"`
}

// StoredSnapshot is an etcd snapshot in a bucket.
type StoredSnapshot struct {
	Name    string    `json:"name"`
	Size    int64     `json:"sizeBytes"`
	SavedAt time.Time `json:"savedAt"`
	// SavedBy is Drover if it has the name of Drover's snapshots of this cluster or of a copy, and otherwise RKE2.
	SavedBy string `json:"savedBy"`
	// Copy is true if it was made from another snapshot for a restore.
	Copy bool `json:"copy,omitempty"`
	// Version is that of its oldest server, if known.
	Version string `json:"version,omitempty"`
}

// ListOf converts a bucket's snapshots to their form in the JSON output.
func ListOf(snapshots []backup.Snapshot) SnapshotList {
	list := SnapshotList{
		TypeMeta:  metav1.TypeMeta{APIVersion: terminal.APIVersion, Kind: "SnapshotList"},
		Snapshots: []StoredSnapshot{},
	}
	for _, s := range snapshots {
		stored := StoredSnapshot{
			Name: s.Name, Size: s.Size, SavedAt: s.Saved.UTC(), SavedBy: "RKE2", Copy: s.Copy, Version: s.Version,
		}
		if s.ByDrover {
			stored.SavedBy = "Drover"
		}
		list.Snapshots = append(list.Snapshots, stored)
	}
	return list
}

// Print gives each snapshot a row.
func (l SnapshotList) Print(page *terminal.Page, now time.Time) {
	if len(l.Snapshots) == 0 {
		page.Line(plain("No snapshot was found."))
		return
	}
	var rows [][]terminal.Span
	for _, s := range l.Snapshots {
		by := s.SavedBy
		if s.Copy {
			by += " (copy)"
		}
		rows = append(rows, []terminal.Span{
			plain(s.Name), plain(by), mebibytes(s.Size), plain(Ago(s.SavedAt, now)), plain(cmp.Or(s.Version, "unknown")),
		})
	}
	page.Table([]string{"NAME", "BY", "SIZE", "SAVED", "VERSION"}, rows)
}

func mebibytes(size int64) terminal.Span {
	return terminal.Plain.Text("%.1fMi", float64(size)/(1<<20))
}

// Ago gives a time and how long ago it was.
func Ago(t, now time.Time) string {
	return fmt.Sprintf("%s (%s ago)", t.UTC().Format(time.RFC3339), duration.HumanDuration(max(0, now.Sub(t))))
}
