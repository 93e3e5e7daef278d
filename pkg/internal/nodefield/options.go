package nodefield

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/drover-capi/drover/pkg/internal/yamldoc"
)

// optionName matches the long name of an option. RKE2 makes a flag of each key, so anything looser would let in
// "token=..." or a one-letter alias.
var optionName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]+\+?$`)

const (
	decidesJoining  = "Drover decides which cluster a node founds or joins"
	holdsTokens     = "the tokens come from the cluster's token Secret"
	runsWholeServer = "Drover's servers all run etcd and the API server"
)

var ownedOptions = map[string]string{
	"server":                     decidesJoining,
	"config":                     decidesJoining,
	"cluster-init":               decidesJoining,
	"cluster-reset":              decidesJoining,
	"cluster-reset-restore-path": decidesJoining,
	"token":                      holdsTokens,
	"token-file":                 holdsTokens,
	"agent-token":                holdsTokens,
	"agent-token-file":           holdsTokens,
	"disable-etcd":               runsWholeServer,
	"disable-apiserver":          runsWholeServer,
	"disable-controller-manager": "a server without it never counts as healthy",
	"disable-scheduler":          "set serverConfig.disableComponents, so that Drover does not wait for its pod",
	"data-dir":                   "set agentConfig.dataDir, which Drover's own files follow",
	"datastore-endpoint":         "set serverConfig.externalDatastoreSecret, which also ends the handling of etcd members",
}

// Option is one key of an extraConfig.
type Option struct {
	Name  string
	Value yamldoc.Value
	// Append adds Value to what the option holds so far.
	Append bool
}

// Options reads an extraConfig, in the order of its keys.
func Options(extra map[string]apiextensionsv1.JSON, at *field.Path) ([]Option, field.ErrorList) {
	var options []Option
	var errs field.ErrorList
	for _, key := range slices.Sorted(maps.Keys(extra)) {
		name, appends := strings.CutSuffix(key, "+")
		value := optionValue(extra[key].Raw)
		switch why, owned := ownedOptions[name]; {
		case owned:
			errs = append(errs, field.Forbidden(at.Key(key), why))
		case !optionName.MatchString(key):
			errs = append(errs, field.Invalid(at.Key(key), key,
				"must be the long name of an RKE2 option, without leading dashes"))
		case value == nil:
			errs = append(errs, field.Invalid(at.Key(key), field.OmitValueType{},
				"must be a string, a number, a boolean or a list of those"))
		default:
			options = append(options, Option{Name: name, Value: value, Append: appends})
		}
	}
	return options, errs
}

// optionValue decodes an option's value, or returns nil for one that no flag can take.
func optionValue(raw []byte) yamldoc.Value {
	var items []json.RawMessage
	if !bytes.HasPrefix(bytes.TrimSpace(raw), []byte("[")) || json.Unmarshal(raw, &items) != nil {
		return scalar(raw)
	}
	list := make(yamldoc.List, len(items))
	for i, item := range items {
		if list[i] = scalar(item); list[i] == nil {
			return nil
		}
	}
	return list
}

func scalar(raw []byte) yamldoc.Value {
	var value any
	if json.Unmarshal(raw, &value) != nil {
		return nil
	}
	switch v := value.(type) {
	case string:
		return yamldoc.Text(v)
	case bool, float64:
		return yamldoc.Plain(bytes.TrimSpace(raw))
	default:
		return nil
	}
}
