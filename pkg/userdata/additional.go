package userdata

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/drover-capi/drover/pkg/internal/yamldoc"
)

// ownModules are the keys of a cloud-config that come from the spec's own fields.
var ownModules = []string{"ntp", "runcmd", "write_files"}

// IgnoredModules returns the user's top-level keys that a cloud-config leaves out.
// It fails if Config is not a cloud-config.
func (a Additional) IgnoredModules() ([]string, error) {
	_, ignored, err := a.modules()
	return ignored, err
}

// Modules returns the user's part of a cloud-config as YAML.
func (a Additional) Modules() ([]byte, error) {
	modules, _, err := a.modules()
	if err != nil {
		return nil, err
	}
	return yamldoc.Marshal(modules)
}

func (a Additional) modules() (kept yamldoc.Map, ignored []string, err error) {
	parsed, err := yamldoc.Parse(a.Config)
	if err != nil {
		return nil, nil, err
	}
	all, isMap := parsed.(yamldoc.Map)
	if !isMap && parsed != nil && parsed != yamldoc.Plain("null") {
		return nil, nil, errors.New("a cloud-config is a YAML mapping")
	}
	for _, key := range slices.Sorted(maps.Keys(a.Data)) {
		all.Set(key, dataValue(a.Data[key]))
	}
	for _, entry := range all {
		if slices.Contains(ownModules, entry.Name()) {
			ignored = append(ignored, entry.Name())
		} else {
			kept = append(kept, entry)
		}
	}
	return kept, ignored, nil
}

// dataValue reads a value of Data. A list, a mapping, one word or a quoted or block scalar is read as YAML. Anything
// else stays text, because YAML would fold its lines and cut its comments.
func dataValue(text string) yamldoc.Value {
	value, err := yamldoc.Parse(text)
	if err != nil {
		return yamldoc.Text(text)
	}
	trimmed := strings.TrimSpace(text)
	switch v := value.(type) {
	case yamldoc.Map, yamldoc.List:
		return v
	case yamldoc.Plain:
		if string(v) == trimmed {
			return v
		}
	case yamldoc.Text:
		if strings.IndexAny(trimmed, `"'|>`) == 0 {
			return v
		}
	}
	return yamldoc.Text(text)
}
