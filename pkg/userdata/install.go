package userdata

import (
	_ "embed"
	"fmt"
	"path"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/drover-capi/drover/pkg/rke2"
)

const (
	// successMarker is the file that Cluster API's contract asks for. A reboot clears it.
	successMarker = "/run/cluster-api/bootstrap-success.complete"
	// installedMarker outlives a reboot.
	installedMarker = "/etc/cluster-api/bootstrap-success.complete"
	artifacts       = rke2.ArtifactDir
	cisScriptPath   = "/opt/rke2-cis-script.sh"
	failed          = "RKE2 bootstrap failed: "
)

//go:embed cis.sh
var cisScript []byte

// Install says which RKE2 to install, and how.
type Install struct {
	Version string
	// Agent installs a worker, not a server.
	Agent bool
	// Joins is set for a node that must never start without a server to join.
	Joins bool
	// DataDir is RKE2's data folder, unless that is the default.
	DataDir string
	// AirGapped installs from artifacts that the image holds.
	AirGapped bool
	// Checksum is the SHA-256 of the artifacts' list of checksums, in lower-case hexadecimal.
	Checksum string
	// CIS prepares the host for RKE2's CIS profile.
	CIS bool
	// Restore, if set, comes before the server first starts.
	Restore *Restore
}

// script is POSIX shell, built line by line.
type script []string

func (s *script) add(lines ...string) { *s = append(*s, lines...) }

// step adds a command whose failure ends the script with "could not <purpose>".
func (s *script) step(purpose, command string) {
	s.add(command + " || fail " + shellescape.Quote(purpose))
}

func (s *script) nest(open string, body script, end string) {
	s.add(open)
	for _, line := range body {
		s.add("  " + line)
	}
	s.add(end)
}

// setting is what the steps need to know of the format that carries them.
type setting struct {
	// cis is the command that prepares the host for the CIS profile.
	cis string
	// owners gives files to their owners.
	owners      script
	mindSELinux bool
	report      *Report
}

// command returns our steps as one command. It is a subshell, so that it sees what users'
// commands exported and leaves nothing behind for them, and it is self-contained, because
// some infrastructure providers give each command a shell of its own.
func (i Install) command(in setting) string {
	var body, whole script
	onFailure := ""
	if in.mindSELinux {
		body.add(`selinux=$(getenforce 2>/dev/null || true)`, `restore() { [ "$selinux" != Enforcing ] || setenforce 1; }`)
		onFailure = "restore; "
	}
	body.add(`fail() { echo "` + failed + `could not $1" >&2; ` + onFailure + in.report.send("could not $1") + `exit 1; }`)
	body.add(i.configSteps()...)
	body.nest("if [ ! -e "+installedMarker+" ]; then", i.installSteps(in), "fi")
	body.add(in.report.watch()...)
	if in.mindSELinux {
		body.add(i.relabelSteps()...)
		body.add(i.startSteps()...)
		body.step("make SELinux enforcing again", "restore")
	} else {
		body.add(i.startSteps()...)
	}
	body.add(i.retrySteps(in.report)...)
	const mark = "write the success marker"
	body.step(mark, "mkdir -p /etc/cluster-api /run/cluster-api")
	body.step(mark, "echo success >"+installedMarker)
	body.step(mark, "echo success >"+successMarker)
	whole.nest("(", body, ") || exit 1")
	return strings.Join(whole, "\n")
}

func (i Install) installSteps(in setting) script {
	var s script
	kind := "INSTALL_RKE2_TYPE=" + typeOf(i.Agent)
	if i.AirGapped {
		if i.Checksum != "" {
			pattern := shellescape.Quote("^" + i.Checksum + " ")
			s.step("match airGappedChecksum in "+artifacts,
				"sha256sum "+artifacts+"/sha256sum*.txt | grep "+pattern+" >/dev/null")
		}
		if i.DataDir != "" {
			// The installer does not read config.yaml, and RKE2 looks for the images only in its data folder.
			kind += " INSTALL_RKE2_AGENT_IMAGES_DIR=" + shellescape.Quote(path.Join(i.DataDir, "agent", "images"))
		}
		s.step("install RKE2", "INSTALL_RKE2_ARTIFACT_PATH="+artifacts+" "+kind+" sh /opt/install.sh")
	} else {
		// Piping curl into sh would hide a failed download.
		s.step("download the installer", "installer=$(curl -sSfL --retry 5 https://get.rke2.io)")
		s.step("install RKE2",
			`printf '%s\n' "$installer" | INSTALL_RKE2_VERSION=`+shellescape.Quote(i.Version)+" "+kind+" sh -s -")
	}
	if i.CIS {
		s.step("prepare the host for the CIS profile", in.cis)
	}
	return append(s, in.owners...)
}

// configSteps check what users' commands or Butane may have undone. Without these options, a server would silently
// found a cluster of its own.
func (i Install) configSteps() script {
	var s script
	options := []string{"token"}
	if i.Joins {
		options = append(options, "server")
	}
	for _, option := range options {
		s.step("find "+option+" in "+rke2.ConfigFile, "grep -q '^"+option+": ' "+rke2.ConfigFile)
	}
	return s
}

// relabelSteps let systemd load the unit that the installer moves to /etc where /usr is read-only.
func (i Install) relabelSteps() script {
	var s, relabel script
	s.step("make SELinux permissive", `[ "$selinux" != Enforcing ] || setenforce 0`)
	unit := "/etc/systemd/system/" + unitOf(i.Agent)
	relabel.step("relabel "+unit, "restorecon "+unit)
	s.nest(`if [ "${selinux:-Disabled}" != Disabled ] && [ -e `+unit+" ]; then", relabel, "fi")
	return s
}

func (i Install) startSteps() script {
	var s script
	if i.Restore != nil {
		s = i.Restore.steps()
	}
	// Masking fails where the installer put the unit itself under /etc, and RKE2 runs without it.
	s.add(fmt.Sprintf("systemctl mask %[1]s || echo '%[1]s stays unmasked' >&2", unitOf(!i.Agent)))
	s.step("enable "+unitOf(i.Agent), "systemctl enable "+unitOf(i.Agent))
	s.add("started=yes", "systemctl start "+unitOf(i.Agent)+" || started=no")
	return s
}

// retrySteps start RKE2 again until it succeeds, as systemd does. A joiner's first start often fails, and a node that
// comes up later still needs its marker and the user's commands.
func (i Install) retrySteps(report *Report) script {
	var s script
	retry := script{
		"echo '" + unitOf(i.Agent) + " has failed, and is tried again' >&2",
		"sleep 5",
		"if systemctl start " + unitOf(i.Agent) + "; then break; fi",
	}
	if report != nil {
		retry.add(report.send("rke2-" + typeOf(i.Agent) + KeepsFailing))
	}
	s.nest(`while [ "$started" = no ]; do`, retry, "done")
	return s
}

// files returns what the steps need on disk.
func (i Install) files(cisPath string) []File {
	if !i.CIS {
		return nil
	}
	return []File{{Path: cisPath, Mode: 0o700, Content: cisScript}}
}

func typeOf(agent bool) string {
	if agent {
		return "agent"
	}
	return "server"
}

func unitOf(agent bool) string { return "rke2-" + typeOf(agent) + ".service" }
