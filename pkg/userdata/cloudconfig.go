package userdata

import (
	"bytes"
	"cmp"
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
	files := lastWins(append(node.Install.files(cisScriptPath), node.Files...))
	entries := make(yamldoc.List, len(files))
	for i, f := range files {
		entries[i] = writeFile(f)
	}
	written, err := yamldoc.Marshal(yamldoc.Map{{Key: yamldoc.Text("write_files"), Value: entries}})
	if err != nil {
		return Document{}, fmt.Errorf("files: %w", err)
	}
	rest, err := otherModules(node)
	if err != nil {
		return Document{}, err
	}
	data := []byte(cloudConfigHeader + jinja.KeepLines(string(written)+string(rest)))
	if node.Gzip {
		data, err = compress(data)
	}
	return Document{Data: data, Files: files, Rest: rest}, err
}

func otherModules(node Node) ([]byte, error) {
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
	ours := node.Install.command(cisScriptPath, false)
	modules.Set("runcmd", yamldoc.Texts(slices.Concat(node.PreCommands, []string{ours}, node.PostCommands)))
	data, err := yamldoc.Marshal(modules)
	if err != nil {
		return nil, fmt.Errorf("commands or additionalUserData: %w", err)
	}
	return data, nil
}

func writeFile(f File) yamldoc.Map {
	content, encoding := string(f.Content), f.Encoding
	if !travelsAsText(f) {
		if encoding == "" {
			content, encoding = base64.StdEncoding.EncodeToString(f.Content), Base64
		}
		content = wrap(strings.Join(strings.Fields(content), ""))
	}
	var entry yamldoc.Map
	entry.Set("path", yamldoc.Text(f.Path))
	entry.Set("owner", yamldoc.Text(cmp.Or(f.Owner, "root:root")))
	entry.Set("permissions", yamldoc.Text(fmt.Sprintf("%04o", uint32(f.Mode))))
	entry.Add("encoding", yamldoc.Text(encoding))
	entry.Set("content", yamldoc.Text(content))
	return entry
}

// travelsAsText is false for content that Jinja or a YAML reader would change or choke on.
func travelsAsText(f File) bool {
	if content := string(f.Content); jinja.Present(content) {
		return f.Template && !jinja.Foreign(content)
	}
	for line := range bytes.Lines(f.Content) {
		if len(line) > maxLine {
			return false
		}
	}
	return f.Encoding == "" && yamldoc.Verbatim(string(f.Content))
}

func wrap(encoded string) string {
	var lines strings.Builder
	for line := range slices.Chunk([]byte(encoded), base64Width) {
		lines.Write(line)
		lines.WriteByte('\n')
	}
	return lines.String()
}
