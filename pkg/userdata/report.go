package userdata

import (
	_ "embed"
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"mvdan.cc/sh/v3/syntax"
)

// The keys that a node writes into the Secret of its report.
const (
	ReportCauseKey = "cause"
	ReportLogKey   = "log"
)

// KeepsFailing ends the cause that a node reports when RKE2 has failed to start twice.
const KeepsFailing = " keeps failing"

const (
	reportStem = "/etc/cluster-api/report"
	// maxJoined bounds the search for the end of a construct that spans commands.
	maxJoined = 100
)

//go:embed report.sh
var reportScript string

// Report is how a node tells its cluster why it has not joined. A nil Report sends nothing.
type Report struct {
	// URL is that of a Secret on the cluster's API server, whose certificate CA verifies.
	URL string
	CA  []byte
	// Credential is a client certificate with its key, in PEM.
	Credential []byte
}

// files returns the report's script and credentials. They are written first, so that a failure to write another file
// can be reported.
func (r *Report) files() []File {
	if r == nil {
		return nil
	}
	header := "#!/bin/sh\npem=" + reportStem + "\nurl=" + shellescape.Quote(r.URL) + "\n"
	return []File{
		{Path: reportStem + ".sh", Mode: 0o600, Content: []byte(header + reportScript)},
		{Path: reportStem + "-ca.pem", Mode: 0o600, Content: r.CA},
		{Path: reportStem + ".pem", Mode: 0o600, Content: r.Credential, Masked: []byte("(secret)\n")},
	}
}

// send returns a command, with a semicolon, that reports a cause and never fails. The shell expands cause.
func (r *Report) send(cause string) string {
	if r == nil {
		return ""
	}
	return "sh " + reportStem + `.sh "` + cause + `" >/dev/null 2>&1 || true; `
}

// watch sends the logs from the background until RKE2 is up.
func (r *Report) watch() script {
	if r == nil {
		return nil
	}
	return script{"sh " + reportStem + ".sh </dev/null >/dev/null 2>&1 &"}
}

// around adds lines between the user's commands, so that the command that ends the script is reported. Commands that
// belong together, as the lines of an if do, stay together and are reported as a range.
func (r *Report) around(commands []string) []string {
	if r == nil || len(commands) == 0 {
		return commands
	}
	onExit := `drover_status=$?; if [ -n "${drover_step:-}" ]; then ` +
		r.send("$drover_step exited with $drover_status") + "fi"
	lines := []string{"drover_status=0; trap " + shellescape.Quote(onExit) + " EXIT"}
	for first := 0; first < len(commands); {
		count := together(commands[first:])
		step := fmt.Sprintf("preRKE2Commands[%d]", first)
		if count > 1 {
			step += fmt.Sprintf(" to [%d]", first+count-1)
		}
		lines = append(append(lines, "drover_step="+shellescape.Quote(step)), commands[first:first+count]...)
		first += count
	}
	return append(lines, "drover_step=")
}

// together returns how many of the first commands must stay together, with no line between them.
func together(commands []string) int {
	for count := 1; count < min(len(commands), maxJoined); count++ {
		text, next := strings.Join(commands[:count], "\n"), commands[count]
		continues := strings.HasSuffix(text, `\`)
		readsStatus := strings.Contains(next, "$?") || strings.Contains(next, "${?") || strings.Contains(next, "PIPESTATUS")
		if _, err := syntax.NewParser().Parse(strings.NewReader(text+"\n"), ""); err == nil && !continues && !readsStatus {
			return count
		}
	}
	return len(commands)
}
