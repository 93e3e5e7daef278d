package userdata

import (
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/clarketm/json"
	butaneutil "github.com/coreos/butane/base/util"
	"github.com/coreos/go-systemd/v22/unit"
	ignition "github.com/coreos/ignition/v2/config/v3_3"
	"github.com/coreos/ignition/v2/config/v3_3/types"
	"github.com/vincent-petithory/dataurl"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"
)

const installScriptPath = "/etc/rke2-install.sh"

// Ignition writes the node as an Ignition 3.3 config, with the user's Butane merged on top.
func Ignition(node Node) (Document, error) {
	user, _, err := node.Additional.butane()
	if err != nil {
		return Document{}, fmt.Errorf("agentConfig.additionalUserData.config: %w", err)
	}
	files := ignitionFiles(node)
	config := types.Config{Ignition: types.Ignition{Version: types.MaxVersion.String()}}
	config.Systemd.Units = units(node)
	for _, f := range files {
		entry, err := ignitionFile(f)
		if err != nil {
			return Document{}, fmt.Errorf("file %q: %w", f.Path, err)
		}
		config.Storage.Files = append(config.Storage.Files, entry)
	}
	config = ignition.Merge(config, sparingConfigFile(user))
	if needsOptMount(config, node.Additional.Config) {
		config.Storage.Filesystems = append(config.Storage.Filesystems, suseOpt())
	}
	document, err := unpackIgnition(config, files)
	if err != nil {
		return Document{}, err
	}
	if err := shrink(config.Storage.Files); err != nil {
		return Document{}, err
	}
	data, err := marshalIgnition(config)
	if err != nil {
		return Document{}, err
	}
	if _, findings, err := ignition.Parse(data); err != nil {
		return Document{}, fmt.Errorf("the Ignition config is not valid: %s", strings.Join(describe(findings), "; "))
	}
	if document.Data = data; node.Gzip {
		document.Data, err = compressIgnition(data)
	}
	return document, err
}

func ignitionFiles(node Node) []File {
	// Our own files stay out of /opt, which not every image has mounted while Ignition runs.
	cisPath := "/etc/rke2-cis-script.sh"
	if slices.ContainsFunc(node.Files, func(f File) bool { return f.Path == cisScriptPath }) {
		cisPath = cisScriptPath
	}
	files := lastWins(slices.Concat(
		node.Report.files(), node.Install.files(cisPath), timeFiles(node.NTPServers), node.Files,
	))
	lines := slices.Concat(
		[]string{"#!/bin/bash", "set -euo pipefail"},
		node.Report.around(node.PreCommands),
		[]string{node.Install.command(setting{cis: invocation(cisPath, files), mindSELinux: true, report: node.Report})},
		node.PostCommands,
	)
	install := File{Path: installScriptPath, Mode: 0o700, Content: []byte(strings.Join(lines, "\n") + "\n")}
	return lastWins(append(files, install))
}

// timeFiles configures both chrony and systemd-timesyncd; an image runs one of them.
func timeFiles(servers []string) []File {
	if len(servers) == 0 {
		return nil
	}
	var chrony strings.Builder
	hosts := make([]string, len(servers))
	for i, server := range servers {
		// Options may follow the host, but no line break may start a directive of its own.
		server = strings.Join(strings.Fields(server), " ")
		chrony.WriteString("server " + server + "\n")
		hosts[i], _, _ = strings.Cut(server, " ")
	}
	chrony.WriteString("driftfile /var/lib/chrony/drift\nmakestep 1.0 3\nrtcsync\n")
	timesyncd := unitText(unit.NewUnitOption("Time", "NTP", strings.Join(hosts, " ")))
	return []File{
		{Path: "/etc/chrony.conf", Mode: 0o644, Content: []byte(chrony.String())},
		{Path: "/etc/systemd/timesyncd.conf.d/rke2.conf", Mode: 0o644, Content: []byte(timesyncd)},
	}
}

func units(node Node) []types.Unit {
	list := []types.Unit{{Name: "rke2-install.service", Enabled: new(true), Contents: new(unitText(
		unit.NewUnitOption("Unit", "Description", "Install and start RKE2"),
		// systemctl needs the system bus.
		unit.NewUnitOption("Unit", "Wants", "network-online.target dbus.service"),
		unit.NewUnitOption("Unit", "After", "network-online.target dbus.service"),
		unit.NewUnitOption("Unit", "ConditionPathExists", "!"+installedMarker),
		unit.NewUnitOption("Service", "Type", "oneshot"),
		unit.NewUnitOption("Service", "User", "root"),
		// The script may be on a noexec mount.
		unit.NewUnitOption("Service", "ExecStart", "/bin/bash "+installScriptPath),
		unit.NewUnitOption("Install", "WantedBy", "multi-user.target"),
	))}}
	if len(node.NTPServers) > 0 {
		list = append(list, types.Unit{Name: "chronyd.service", Enabled: new(true)})
	}
	return list
}

func unitText(options ...*unit.UnitOption) string {
	var text strings.Builder
	_, _ = io.Copy(&text, unit.Serialize(options)) // From memory to memory.
	return text.String()
}

func ignitionFile(f File) (types.File, error) {
	content, err := f.Unpacked()
	if err != nil {
		return types.File{}, err
	}
	file := types.File{
		Node:          types.Node{Path: f.Path, Overwrite: new(true)},
		FileEmbedded1: types.FileEmbedded1{Mode: new(int(f.Mode)), Contents: types.Resource{Source: dataURL(content)}},
	}
	user, group, _ := strings.Cut(f.Owner, ":")
	file.User.ID, file.User.Name = idOrName(user)
	file.Group.ID, file.Group.Name = idOrName(group)
	return file, nil
}

func idOrName(account string) (*int, *string) {
	if account = strings.TrimSpace(account); account == "" {
		return nil, nil
	}
	if id, err := strconv.Atoi(account); err == nil {
		return &id, nil
	}
	return nil, &account
}

func dataURL(content []byte) *string {
	return new("data:;base64," + base64.StdEncoding.EncodeToString(content))
}

// shrink gives each embedded file its shortest encoding, which is often gzip. It runs after the merge, in which a
// user's source would otherwise inherit our compression.
func shrink(files []types.File) error {
	for i := range files {
		f, embedded := embeddedFile(files[i])
		if !embedded {
			continue
		}
		source, compression, err := butaneutil.MakeDataURL(f.Content, nil, true)
		if err != nil {
			return fmt.Errorf("file %q: %w", f.Path, err)
		}
		files[i].Contents.Source, files[i].Contents.Compression = &source, nil
		if ptr.Deref(compression, "") != "" {
			files[i].Contents.Compression = compression
		}
	}
	return nil
}

func compressIgnition(data []byte) ([]byte, error) {
	packed, err := compress(data)
	if err != nil {
		return nil, err
	}
	return marshalIgnition(types.Config{Ignition: types.Ignition{
		Version: types.MaxVersion.String(),
		Config:  types.IgnitionConfig{Replace: types.Resource{Compression: new("gzip"), Source: dataURL(packed)}},
	}})
}

// unpackIgnition splits the merged config into the files whose content it holds, and the rest.
func unpackIgnition(config types.Config, ours []File) (Document, error) {
	var document Document
	var others []types.File
	for _, entry := range config.Storage.Files {
		f, embedded := embeddedFile(entry)
		if !embedded {
			others = append(others, entry)
			continue
		}
		if i := slices.IndexFunc(ours, func(o File) bool { return o.Path == f.Path }); i >= 0 {
			f.Masked = ours[i].Masked
		}
		document.Files = append(document.Files, f)
		if len(entry.Append) > 0 {
			// Only the user's addition goes into the rest, where nothing is masked.
			others = append(others, types.File{
				Node: types.Node{Path: entry.Path}, FileEmbedded1: types.FileEmbedded1{Append: entry.Append},
			})
		}
	}
	config.Storage.Files = others
	rest, err := marshalIgnition(config)
	if err != nil {
		return Document{}, err
	}
	document.Rest, err = yaml.JSONToYAML(rest)
	return document, err
}

func embeddedFile(entry types.File) (File, bool) {
	url, err := dataurl.DecodeString(ptr.Deref(entry.Contents.Source, ""))
	if err != nil || ptr.Deref(entry.Contents.Compression, "") != "" {
		return File{}, false
	}
	owner := account(entry.User.ID, entry.User.Name) + ":" + account(entry.Group.ID, entry.Group.Name)
	mode := fs.FileMode(ptr.Deref(entry.Mode, 0o644) & 0o7777)
	return File{Path: entry.Path, Owner: owner, Mode: mode, Content: url.Data}, true
}

func account(id *int, name *string) string {
	if id != nil {
		return strconv.Itoa(*id)
	}
	return ptr.Deref(name, "root")
}

// marshalIgnition uses the encoder that Ignition's types are tagged for: it leaves out empty structs.
func marshalIgnition(config types.Config) ([]byte, error) {
	return json.Marshal(config)
}
