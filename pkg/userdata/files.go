package userdata

import (
	"path"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// filesMarker is the last file of a cloud-config, and shows that all were written. cloud-init stops at the first file
// that fails, and still runs the commands.
const filesMarker = "/etc/cluster-api/files.complete"

// prologue is the first command of a cloud-config. It ends the script unless all files are there, and gives them to
// those of their owners that exist by now.
func prologue(files []File, report *Report) string {
	const cause = "could not write all files"
	s := script{"[ -e " + filesMarker + " ] || { echo '" + failed + cause + "' >&2; " + report.send(cause) + "exit 1; }"}
	for _, f := range files {
		if command := chown(f); command != "" {
			s.add(command + " 2>/dev/null || true")
		}
	}
	return strings.Join(s, "\n")
}

// ownerSteps give files to the owners that users' commands or the CIS script have created since the prologue.
func ownerSteps(files []File) script {
	var s script
	for _, f := range files {
		if command := chown(f); command != "" {
			s.step("give "+f.Path+" to "+f.Owner, "[ ! -e "+shellescape.Quote(f.Path)+" ] || "+command)
		}
	}
	return s
}

// chown returns the command that gives a file to its owner, or "" for root. Below the owner's home it includes the
// parent folders: they were created as root for the file, and useradd leaves an existing home alone.
func chown(f File) string {
	owner := strings.TrimSpace(f.Owner)
	if owner == "" || owner == "root" || owner == "root:root" {
		return ""
	}
	user, _, _ := strings.Cut(owner, ":")
	words := []string{"chown", "--", owner, f.Path}
	for folder := path.Dir(f.Path); strings.HasPrefix(folder+"/", "/home/"+user+"/") &&
		user != ""; folder = path.Dir(folder) {
		words = append(words, folder)
	}
	return shellescape.QuoteCommand(words)
}

// invocation runs a script through the interpreter that its first line names, which works on a noexec mount too.
func invocation(scriptPath string, files []File) string {
	words := []string{"sh"}
	for _, f := range files {
		if f.Path != scriptPath {
			continue
		}
		content, _ := f.Unpacked() // What only the node can decode is left to sh.
		first, _, _ := strings.Cut(string(content), "\n")
		if interpreter, named := strings.CutPrefix(first, "#!"); named {
			words = strings.Fields(interpreter)
		}
	}
	return shellescape.QuoteCommand(append(words, scriptPath))
}
