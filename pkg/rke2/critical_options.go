package rke2

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
)

// joinOptions decide which cluster a server joins. Drover sets them, so only a file in config.yaml.d can differ.
var joinOptions = []string{"server", "token", "token-file", "cluster-reset", "disable-etcd"}

// IsDropIn reports whether RKE2 reads options from a file, after config.yaml.
func IsDropIn(file string) bool {
	file = path.Join("/", file)
	return path.Dir(file) == ConfigFile+".d" && (path.Ext(file) == ".yaml" || path.Ext(file) == ".yml")
}

// readOptions applies options written in RKE2's own syntax, where "key+" appends and "key" replaces.
func (v CriticalSettings) readOptions(options map[string]apiextensionsv1.JSON, field string) {
	for _, written := range slices.Sorted(maps.Keys(options)) {
		key, appends := strings.CutSuffix(written, "+")
		at := fmt.Sprintf("%s[%s]", field, written)
		switch _, compared := defaults[key]; {
		case key == "datastore-endpoint":
			v.set(datastore, externalDatastore, at)
		case slices.Contains(joinOptions, key):
			// The value is not kept, because it may be a secret.
			v.set(key, "the file's own", at)
		case compared || key == clusterDNS || key == cloudProvider:
			value := flagValue(options[written].Raw)
			if appends {
				value = strings.Trim(v[key].value+","+value, ",")
			}
			v.set(key, value, at)
		}
	}
}

// readDropIns applies the files that RKE2 reads after config.yaml, in the order of their names. It sees only plain
// text, which nodespec.PlainDropIns and render.InlineDropIns give it.
func (v CriticalSettings) readDropIns(files []bootstrapv1.File) {
	lastWritten := map[string]int{}
	for i, file := range files {
		if IsDropIn(file.Path) {
			lastWritten[path.Join("/", file.Path)] = i
		}
	}
	for _, name := range slices.Sorted(maps.Keys(lastWritten)) {
		file := files[lastWritten[name]]
		var options map[string]apiextensionsv1.JSON
		if file.Encoding == "" && file.ContentFrom == nil && yaml.Unmarshal([]byte(file.Content), &options) == nil {
			v.readOptions(options, fmt.Sprintf("spec.files[%d].content", lastWritten[name]))
		}
	}
}

// flagValue spells a scalar or a list as it would be on a command line.
func flagValue(raw json.RawMessage) string {
	var text string
	if json.Unmarshal(raw, &text) == nil {
		return text
	}
	var list []json.RawMessage
	if json.Unmarshal(raw, &list) != nil {
		return string(raw)
	}
	items := make([]string, len(list))
	for i, item := range list {
		items[i] = flagValue(item)
	}
	return strings.Join(items, ",")
}
