package render

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/pkg/internal/jinja"
	"github.com/drover-capi/drover/pkg/nodespec"
	"github.com/drover-capi/drover/pkg/rke2"
	"github.com/drover-capi/drover/pkg/userdata"
)

// Change is what a running node must get to match a new input. It holds only what differs, so that whatever cloud-init
// or the user's commands have made of the rest stays.
type Change struct {
	Files []FileChange `json:"files,omitempty"`
	// Options are the keys of config.yaml.
	Options []OptionChange `json:"options,omitempty"`

	sources []source
}

// FileChange writes or removes one file.
type FileChange struct {
	Path    string      `json:"path"`
	Remove  bool        `json:"remove,omitempty"`
	Owner   string      `json:"owner,omitempty"`
	Mode    fs.FileMode `json:"mode,omitempty"`
	Content []byte      `json:"content,omitempty"`
}

// OptionChange is an option's value before and after. An option that is not set is nil.
type OptionChange struct {
	Name string          `json:"name"`
	From json.RawMessage `json:"from,omitempty"`
	To   json.RawMessage `json:"to,omitempty"`
}

// NeedsNewHostError says why a change cannot be made on a running node. It never holds a secret value.
type NeedsNewHostError string

func (e NeedsNewHostError) Error() string { return string(e) }

// fixedOptions are part of a node's identity, shape its data or need its host prepared, so a restart cannot change them.
var fixedOptions = strings.Fields(`advertise-address bind-address cloud-provider-name container-runtime-endpoint data-dir
	disable-apiserver disable-etcd node-ip node-label node-name node-name-from-cloud-provider-metadata node-taint profile
	protect-kernel-defaults selinux snapshotter with-node-id`)

// Unseen is a Lookup that finds nothing. With it, Changes judges two specs alone.
func Unseen(context.Context, Ref) (map[string][]byte, bool, error) { return nil, false, nil }

// Changes compares a node as it was rendered with what it should be. An object that was does not find is taken to have
// held something else. The inputs must agree on the role, the tokens and the server to join.
func Changes(ctx context.Context, from, to Input, was, is Lookup) (Change, error) {
	if field := firstBootOnly(nodespec.Normalize(from.Spec), nodespec.Normalize(to.Spec)); field != "" {
		return Change{}, NeedsNewHostError("a change of " + field + " takes effect only at a host's first boot")
	}
	from.StandIn = true
	before, after := newBuilder(ctx, from, was), newBuilder(ctx, to, is)
	old, next := byPath(before.node().Files), byPath(after.node().Files)
	if before.err != nil {
		return Change{}, before.err
	}
	if err := after.failure(); err != nil {
		return Change{}, err
	}

	change := Change{sources: after.sources()}
	for _, name := range allKeys(old, next) {
		if !reflect.DeepEqual(old[name], next[name]) {
			if err := after.compare(name, old[name], next[name], &change); err != nil {
				return Change{}, err
			}
		}
	}
	return change, nil
}

// Sources returns the value of SourcesAnnotation for the bootstrap data of a node that has taken the change.
func (c Change) Sources(bootstrapData []byte) (string, error) {
	return Result{Document: userdata.Document{Data: bootstrapData}, sources: c.sources}.Sources()
}

func firstBootOnly(from, to bootstrapv1.RKE2ConfigSpec) string {
	switch was, is := &from.AgentConfig, &to.AgentConfig; {
	case !slices.Equal(from.PreRKE2Commands, to.PreRKE2Commands):
		return "preRKE2Commands"
	case !slices.Equal(from.PostRKE2Commands, to.PostRKE2Commands):
		return "postRKE2Commands"
	case was.Format != is.Format:
		return "agentConfig.format"
	case !reflect.DeepEqual(was.NTP, is.NTP):
		return "agentConfig.ntp"
	case !reflect.DeepEqual(was.AdditionalUserData, is.AdditionalUserData):
		return "agentConfig.additionalUserData"
	}
	return ""
}

// byPath keeps the last of the files with one path, as a node does.
func byPath(files []userdata.File) map[string]*userdata.File {
	found := map[string]*userdata.File{}
	for _, file := range files {
		file.Path, file.Masked = path.Join("/", file.Path), nil
		found[file.Path] = &file
	}
	return found
}

func allKeys[V any](a, b map[string]V) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}

// compare adds the difference between two versions of a file, of which one may be nil.
func (b *builder) compare(name string, old, next *userdata.File, change *Change) error {
	if name == rke2.ConfigFile || rke2.IsDropIn(name) {
		options, err := b.optionChanges(old, next)
		if err != nil {
			return err
		}
		if name == rke2.ConfigFile {
			change.Options = options
			return nil
		}
	}
	mentions := func(command string) bool { return strings.Contains(command, name) }
	switch {
	case slices.ContainsFunc(slices.Concat(b.in.Spec.PreRKE2Commands, b.in.Spec.PostRKE2Commands), mentions):
		return NeedsNewHostError("the file " + name + " changes, and a command that runs only at first boot names it")
	case strings.HasPrefix(name, b.serverPath("tls")+"/") || strings.HasPrefix(name, b.serverPath("cred")+"/"):
		return NeedsNewHostError("RKE2 does not start with a change to " + name)
	case next == nil && !b.isRKE2s(name):
		return NeedsNewHostError("the file " + name + " is removed, and may have taken the place of one of the image's")
	case next == nil:
		change.Files = append(change.Files, FileChange{Path: name, Remove: true})
		return nil
	case next.Template && b.expands(string(next.Content)):
		return NeedsNewHostError("the file " + name + " changes, and has a tag that only cloud-init can expand")
	}
	content, err := b.plain(next)
	if err != nil {
		return fmt.Errorf("unpacking %s: %w", name, err)
	}
	change.Files = append(change.Files, FileChange{Path: name, Owner: next.Owner, Mode: next.Mode, Content: content})
	return nil
}

// isRKE2s reports whether a file is in one of RKE2's own folders.
func (b *builder) isRKE2s(name string) bool {
	folders := []string{path.Dir(rke2.ConfigDir), path.Dir(rke2.DefaultDataDir), path.Dir(b.serverPath())}
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(name, folder+"/") })
}

func (b *builder) expands(text string) bool {
	return b.in.Spec.AgentConfig.Format != bootstrapv1.Ignition && jinja.Parse(text).Expands()
}

// plain returns what a file holds on the node, with any tag left as it is.
func (b *builder) plain(file *userdata.File) ([]byte, error) {
	if file.Template && b.in.Spec.AgentConfig.Format != bootstrapv1.Ignition {
		file = &userdata.File{Content: []byte(jinja.Parse(string(file.Content)).String()), Encoding: file.Encoding}
	}
	return file.Unpacked()
}

func (b *builder) optionChanges(old, next *userdata.File) ([]OptionChange, error) {
	was, is := b.optionsIn(old), b.optionsIn(next)
	var changes []OptionChange
	for _, name := range allKeys(was, is) {
		option := OptionChange{Name: name, From: was[name], To: is[name]}
		removed, added := option.Items()
		tagged := func(item json.RawMessage) bool {
			var text string
			return json.Unmarshal(item, &text) == nil && b.expands(text)
		}
		switch {
		case bytes.Equal(option.From, option.To):
		case slices.Contains(fixedOptions, strings.TrimSuffix(name, "+")):
			return nil, NeedsNewHostError("a node that has joined cannot change RKE2's option " + name)
		case slices.ContainsFunc(slices.Concat(removed, added), tagged):
			return nil, NeedsNewHostError("RKE2's option " + name + " changes in a value that only cloud-init can expand")
		default:
			changes = append(changes, option)
		}
	}
	return changes, nil
}

// optionsIn returns nothing for a file that is absent or no YAML, such as a placeholder.
func (b *builder) optionsIn(file *userdata.File) map[string]json.RawMessage {
	var options map[string]json.RawMessage
	if file != nil {
		content, _ := b.plain(file)
		_ = yaml.Unmarshal(content, &options)
	}
	return options
}

// Items returns the values that the option loses and gains.
func (o OptionChange) Items() (removed, added []json.RawMessage) {
	from, to := items(o.From), items(o.To)
	return without(from, to), without(to, from)
}

// Apply returns the value for a node on which the option is now current, or nil to unset it. A list keeps the items
// that did not change as the node has them, since cloud-init or a command may have edited or added some.
func (o OptionChange) Apply(current json.RawMessage) json.RawMessage {
	if bytes.Equal(current, o.From) || !isList(o.From) && !isList(o.To) {
		return o.To
	}
	removed, added := o.Items()
	kept := without(items(current), removed)
	if kept = append(kept, without(added, kept)...); len(kept) == 0 {
		return nil
	}
	// The items were decoded from JSON, so they encode.
	merged, _ := json.Marshal(kept)
	return merged
}

func isList(value json.RawMessage) bool { return bytes.HasPrefix(value, []byte("[")) }

func items(value json.RawMessage) []json.RawMessage {
	var list []json.RawMessage
	if value != nil && json.Unmarshal(value, &list) != nil {
		return []json.RawMessage{value}
	}
	return list
}

func without(list, unwanted []json.RawMessage) []json.RawMessage {
	return slices.DeleteFunc(slices.Clone(list), func(item json.RawMessage) bool {
		return slices.ContainsFunc(unwanted, func(other json.RawMessage) bool { return bytes.Equal(item, other) })
	})
}
