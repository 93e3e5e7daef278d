package control

const (
	// ProgramImage and the path of a binary name an image whose pods the lab really runs.
	ProgramImage = "file:"
	// ReleasesURL is where those pods find every release of RKE2's stand-in.
	ReleasesURL = "http://releases.lab"
	// SystemctlAddress is the variable that tells `lab systemctl` where its machine's systemd listens.
	SystemctlAddress = "LAB_SYSTEMD"
)
