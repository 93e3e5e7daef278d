package userdata

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/drover-capi/drover/pkg/internal/jinja"
	"github.com/drover-capi/drover/pkg/internal/yamldoc"
)

const (
	cloudConfigHeader = "## template: jinja\n#cloud-config\n"
	// maxLine keeps below the 64 KiB at which Cluster API's Docker provider stops reading.
	maxLine     = 60 << 10
	base64Width = 120
)

// CloudConfig writes the node for cloud-init.
func CloudConfig(node Node) (Document, error) {
	files := lastWins(slices.Concat(node.Report.files(), node.Install.files(cisScriptPath), node.Files))
	var entries yamldoc.List
	for _, f := range append(slices.Clip(files), File{Path: filesMarker, Mode: 0o644}) {
		entries = append(entries, writeFile(f))
	}
	written, err := yamldoc.Marshal(yamldoc.Map{{Key: yamldoc.Text("write_files"), Value: entries}})
	if err != nil {
		return Document{}, fmt.Errorf("files: %w", err)
	}
	rest, err := otherModules(node, files)
	if err != nil {
		return Document{}, err
	}
	data := []byte(cloudConfigHeader + string(written) + string(rest))
	if node.Gzip {
		data, err = compress(data)
	}
	return Document{Data: data, Files: files, Rest: rest}, err
}

func otherModules(node Node, files []File) ([]byte, error) {
	modules, _, err := node.Additional.modules()
	if err != nil {
		return nil, fmt.Errorf("agentConfig.additionalUserData.config: %w", err)
	}
	if len(node.NTPServers) > 0 {
		var ntp yamldoc.Map
		ntp.Set("enabled", yamldoc.Bool(true))
		ntp.Set("servers", yamldoc.Texts(node.NTPServers))
		modules.Set("ntp", ntp)
	}
	ours := node.Install.command(setting{
		cis: invocation(cisScriptPath, files), owners: ownerSteps(files), report: node.Report,
	})
	commands := slices.Concat([]string{prologue(files, node.Report)}, node.Report.around(node.PreCommands),
		[]string{ours}, node.PostCommands)
	modules.Set("runcmd", yamldoc.Texts(commands))
	data, err := yamldoc.Marshal(modules)
	if err != nil {
		return nil, fmt.Errorf("commands or additionalUserData: %w", err)
	}
	return data, nil
}

// writeFile returns the write_files entry for a file. The owner is always root, because the real one may not exist yet
// and cloud-init stops at the first file that fails.
func writeFile(f File) yamldoc.Map {
	content, encoding := string(f.Content), f.Encoding
	expands := false
	if f.Template {
		template := jinja.Parse(content)
		if expands = template.Expands(); !expands {
			content = template.String()
		}
	}
	if !expands && (encoding != "" || !travelsAsText(content)) {
		if encoding == "" {
			content, encoding = base64.StdEncoding.EncodeToString([]byte(content)), Base64
		}
		content = wrap(strings.Join(strings.Fields(content), ""))
	}
	var entry yamldoc.Map
	entry.Set("path", yamldoc.Text(f.Path))
	entry.Set("owner", yamldoc.Text("root:root"))
	entry.Set("permissions", yamldoc.Text(fmt.Sprintf("%04o", uint32(f.Mode))))
	entry.Add("encoding", yamldoc.Text(encoding))
	entry.Set("content", yamldoc.Text(content))
	return entry
}

// travelsAsText is false for content that Jinja or a YAML reader would change or choke on.
func travelsAsText(content string) bool {
	for line := range strings.Lines(content) {
		if len(line) > maxLine {
			return false
		}
	}
	return !jinja.Present(content) && yamldoc.Verbatim(content)
}

func wrap(encoded string) string {
	var lines strings.Builder
	for line := range slices.Chunk([]byte(encoded), base64Width) {
		lines.Write(line)
		lines.WriteByte('\n')
	}
	return lines.String()
}
