package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	strictjson "sigs.k8s.io/json"

	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/pkg/terminal"
)

const (
	savedKind = "Snapshots"
	// maxSaved is room for some thousands of clusters.
	maxSaved = 64 << 20
)

// Capture is all that was seen of one control plane. It holds no secret, and is a stored format.
type Capture struct {
	Snapshot state.ControlPlane `json:"snapshot"`
	// Controller is the control plane's Waiting condition, if it has one.
	Controller *Waiting `json:"controller,omitempty"`
	// ChangedReferences lists, by Machine, the Secrets and ConfigMaps that have changed since it was rendered.
	ChangedReferences map[string][]string `json:"changedReferences,omitempty"`
	Workers           *Workers            `json:"workers,omitempty"`
	Topology          *Topology           `json:"topology,omitempty"`
	// Unseen says what could not be read, and why.
	Unseen []string `json:"unseen,omitempty"`
	// Partial is true if we could read less than the controller can, so that no decision can be based on the observed
	// state.
	Partial bool `json:"partial,omitempty"`
}

// Waiting is what the controller last said of itself.
type Waiting struct {
	Reason  string    `json:"reason"`
	Message string    `json:"message,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	// Blockers is the control plane's status.blockers, which the message puts into words.
	Blockers []Blocker `json:"blockers,omitempty"`
	// Stale is true if the controller has not seen the present spec.
	Stale bool `json:"stale,omitempty"`
}

type saved struct {
	metav1.TypeMeta `json:",inline"`

	// Release is the version of the program that wrote the file.
	Release       string    `json:"release,omitempty"`
	ControlPlanes []Capture `json:"controlPlanes"`
}

// migrate fills in Blockers for a file from the first release, which saved only their sentences and the first one's
// reason. That format is fixed, whatever the controller writes today.
func (w *Waiting) migrate() {
	if !w.waits() || len(w.Blockers) > 0 {
		return
	}
	for sentence := range strings.SplitSeq(strings.TrimPrefix(w.Message, "* "), "\n* ") {
		what, until, _ := strings.Cut(sentence, "; waiting until ")
		w.Blockers = append(w.Blockers, Blocker{What: what, Until: until})
	}
	w.Blockers[0].Reason = w.Reason
}

// Save writes captures in the form that Load reads.
func Save(out io.Writer, release string, captures []Capture) error {
	return terminal.WriteJSON(out, saved{
		TypeMeta: metav1.TypeMeta{APIVersion: terminal.APIVersion, Kind: savedKind},
		Release:  release, ControlPlanes: captures,
	})
}

// Load reads what Save wrote. It refuses unknown fields, because ignoring them could change the decision.
func Load(in io.Reader) ([]Capture, error) {
	// An editor or PowerShell may have saved it again with a byte-order mark.
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), maxSaved+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxSaved {
		return nil, fmt.Errorf("it is larger than %d MiB", maxSaved>>20)
	}
	var kind metav1.TypeMeta
	if err := json.Unmarshal(text, &kind); err != nil {
		return nil, fmt.Errorf("it is not the JSON that --save writes: %w", err)
	}
	if kind.APIVersion != terminal.APIVersion || kind.Kind != savedKind {
		return nil, fmt.Errorf("its apiVersion and kind are %q and %q, but --save writes %q and %q",
			kind.APIVersion, kind.Kind, terminal.APIVersion, savedKind)
	}
	var file saved
	unknown, err := strictjson.UnmarshalStrict(text, &file)
	if err != nil {
		return nil, err
	}
	if len(unknown) > 0 {
		return nil, fmt.Errorf("replay it with the release that saved it, %q, or a later one: %w",
			file.Release, errors.Join(unknown...))
	}
	for i := range file.ControlPlanes {
		if observed := &file.ControlPlanes[i].Snapshot; observed.Name == "" || observed.Now.IsZero() {
			return nil, fmt.Errorf("controlPlanes[%d].snapshot needs a name and a time", i)
		}
		file.ControlPlanes[i].Controller.migrate()
	}
	return file.ControlPlanes, nil
}
