package userdata

import (
	"path"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// restoredMarker keeps a second run from taking the cluster back to the snapshot again.
const restoredMarker = "/etc/cluster-api/restore.complete"

// Restore says which snapshot a server starts from.
type Restore struct {
	// Snapshot is in the store that the server's configuration names.
	Snapshot string
	// Folder is where RKE2 downloads it, unless that is the default, which RKE2 makes itself.
	Folder string
	// ServerDir is the server folder below RKE2's data folder.
	ServerDir string
	// ServerCA is the certificate of the cluster's server CA, in PEM.
	ServerCA []byte
}

// steps come before the unit is enabled, because a server that started without its data would found an empty cluster.
func (r *Restore) steps() script {
	var s, restore script
	if r.Folder != "" {
		restore.step("make the folder for snapshots", "mkdir -p -- "+shellescape.Quote(r.Folder))
	}
	// The unit's own environment is where a proxy is set.
	for _, file := range []string{"/etc/default/rke2-server", "/etc/sysconfig/rke2-server"} {
		restore.add("# shellcheck source=/dev/null", "if [ -e "+file+" ]; then set -a; . "+file+"; set +a; fi")
	}
	// The installer's two folders are not on every PATH, and RKE2 would give the download only 5 minutes.
	restore.step("restore the snapshot", `PATH="$PATH:/usr/local/bin:/opt/rke2/bin" rke2 server --cluster-reset `+
		shellescape.Quote("--cluster-reset-restore-path="+r.Snapshot)+" --etcd-s3-timeout=6h")
	// RKE2 exits with 0 after some failures too. The host is given no CA, so it has the cluster's only from the snapshot.
	file := func(name string) string { return shellescape.Quote(path.Join(r.ServerDir, name)) }
	restore.step("confirm that RKE2 reset etcd", "[ -e "+file("db/reset-flag")+" ]")
	restore.step("confirm that RKE2 restored the cluster's CA from the snapshot",
		"grep -qF "+shellescape.Quote(signatureLine(r.ServerCA))+" "+file("tls/server-ca.crt"))
	restore.step("record the restore", "mkdir -p /etc/cluster-api")
	restore.step("record the restore", "echo restored >"+restoredMarker)
	s.nest("if [ ! -e "+restoredMarker+" ]; then", restore, "fi")
	return s
}

// signatureLine returns the last full line of a PEM file's first certificate. It holds part of the signature, and so
// identifies the file whatever white space a provider has put around its lines.
func signatureLine(file []byte) string {
	first, _, _ := strings.Cut(string(file), "-----END CERTIFICATE")
	var last string
	for line := range strings.FieldsSeq(first[max(0, strings.LastIndex(first, "-----BEGIN")):]) {
		if len(line) >= len(last) {
			last = line
		}
	}
	return last
}
