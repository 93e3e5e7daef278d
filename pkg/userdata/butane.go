package userdata

import (
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	butane "github.com/coreos/butane/config/common"
	fcos "github.com/coreos/butane/config/fcos/v1_4"
	ignition "github.com/coreos/ignition/v2/config/v3_3"
	"github.com/coreos/ignition/v2/config/v3_3/types"
	"github.com/coreos/vcontext/report"
	"sigs.k8s.io/yaml"

	"github.com/drover-capi/drover/pkg/internal/yamldoc"
	"github.com/drover-capi/drover/pkg/rke2"
)

// ErrNotButane marks a Config that does not have the shape of a Butane config at all,
// such as a placeholder that a ClusterClass patch will replace.
var ErrNotButane = errors.New("not a Butane config")

// ButaneWarnings translates Config and returns what Butane remarks on.
// It fails if Butane refuses the config or, with Strict, has any remark.
func (a Additional) ButaneWarnings() ([]string, error) {
	_, warnings, err := a.butane()
	return warnings, err
}

// butane reads Config by the schema of Fedora CoreOS 1.4, whichever variant it names.
func (a Additional) butane() (types.Config, []string, error) {
	if strings.TrimSpace(a.Config) == "" {
		return types.Config{}, nil, nil
	}
	// Butane itself sets no bound on aliases.
	if _, err := yamldoc.Parse(a.Config); err != nil {
		return types.Config{}, nil, fmt.Errorf("%w: %w", ErrNotButane, err)
	}
	// Files stay readable until the whole config is shrunk.
	options := butane.TranslateBytesOptions{TranslateOptions: butane.TranslateOptions{NoResourceAutoCompression: true}}
	data, findings, err := fcos.ToIgn3_3Bytes([]byte(a.Config), options)
	remarks := describe(findings)
	if findings.IsFatal() || a.Strict && len(remarks) > 0 {
		return types.Config{}, nil, errors.New(strings.Join(remarks, "; "))
	}
	if err != nil {
		return types.Config{}, nil, fmt.Errorf("%w: %s", ErrNotButane, strings.Join(strings.Fields(err.Error()), " "))
	}
	config, _, err := ignition.Parse(data)
	return config, remarks, err
}

// ReplacesConfigFile reports whether Config tries to put something else in the place of RKE2's config.yaml.
func (a Additional) ReplacesConfigFile() bool {
	config, _, _ := a.butane() // A fault in it is reported apart.
	return !reflect.DeepEqual(config, sparingConfigFile(config))
}

// sparingConfigFile leaves out what would replace config.yaml. Appending to it and setting its mode still work.
func sparingConfigFile(config types.Config) types.Config {
	storage := &config.Storage
	storage.Files = slices.Clone(storage.Files)
	for i := range storage.Files {
		if file := &storage.Files[i]; isConfigFile(file.Node) && file.Contents.Source != nil {
			file.Contents, file.Overwrite = types.Resource{}, nil
		}
	}
	storage.Links = slices.DeleteFunc(slices.Clone(storage.Links), func(l types.Link) bool { return isConfigFile(l.Node) })
	storage.Directories = slices.DeleteFunc(slices.Clone(storage.Directories),
		func(d types.Directory) bool { return isConfigFile(d.Node) })
	return config
}

func isConfigFile(node types.Node) bool { return path.Clean(node.Path) == rke2.ConfigFile }

func describe(findings report.Report) []string {
	lines := make([]string, len(findings.Entries))
	for i, entry := range findings.Entries {
		lines[i] = entry.String()
	}
	return lines
}

// MountsOpt reports whether, with files at these paths, the config gets the /opt mount of SUSE's images.
func (a Additional) MountsOpt(paths []string) bool {
	config, _, _ := a.butane() // A fault in it is reported apart.
	for _, path := range paths {
		config.Storage.Files = append(config.Storage.Files, types.File{Node: types.Node{Path: path}})
	}
	return needsOptMount(config, a.Config)
}

// needsOptMount reports whether Ignition must mount /opt the way SUSE's images lay it out.
// That mount would fail the boot of any other image, so only a config that writes there gets it.
func needsOptMount(config types.Config, butaneConfig string) bool {
	var header struct {
		Variant string `json:"variant"`
	}
	if yaml.Unmarshal([]byte(butaneConfig), &header) == nil && header.Variant == "flatcar" {
		return false
	}
	storage, opt := config.Storage, suseOpt()
	declared := slices.ContainsFunc(storage.Filesystems, func(f types.Filesystem) bool {
		return f.Device == opt.Device || f.Path != nil && *f.Path == *opt.Path
	})
	inOpt := func(n types.Node) bool { return strings.HasPrefix(n.Path, "/opt/") }
	return !declared && (slices.ContainsFunc(storage.Files, func(f types.File) bool { return inOpt(f.Node) }) ||
		slices.ContainsFunc(storage.Directories, func(d types.Directory) bool { return inOpt(d.Node) }) ||
		slices.ContainsFunc(storage.Links, func(l types.Link) bool { return inOpt(l.Node) }))
}

func suseOpt() types.Filesystem {
	return types.Filesystem{
		Path:           new("/opt"),
		Device:         "/dev/disk/by-partlabel/p.lxroot",
		Format:         new("btrfs"),
		WipeFilesystem: new(false),
		MountOptions:   []types.MountOption{"subvol=/@/opt"},
	}
}
