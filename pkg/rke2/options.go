// Package rke2 knows RKE2 itself: its releases, its options and how it names etcd members.
package rke2

import (
	"errors"
	"net"
	"net/netip"
	"strings"
)

// Where RKE2 looks on a node.
const (
	ConfigDir      = "/etc/rancher/rke2"
	ConfigFile     = ConfigDir + "/config.yaml"
	RegistriesFile = ConfigDir + "/registries.yaml"
	DefaultDataDir = "/var/lib/rancher/rke2"
	// ArtifactDir holds the release of an air-gapped node.
	ArtifactDir = "/opt/rke2-artifacts"
)

// ReleasesURL has a folder for each release.
const ReleasesURL = "https://github.com/rancher/rke2/releases/download"

const supervisorPort = "9345"

// SupervisorURL is where a node joins the server at host: a name, or an address of either family.
func SupervisorURL(host string) string {
	return "https://" + net.JoinHostPort(strings.Trim(host, "[]"), supervisorPort)
}

// CheckHost refuses a URL, or a host with a port, where SupervisorURL needs a host alone.
func CheckHost(host string) error {
	if _, err := netip.ParseAddr(strings.Trim(host, "[]")); err != nil && strings.ContainsAny(host, ":/") {
		return errors.New("must be a name or an IP address, with no scheme or port: " +
			"nodes always join at port " + supervisorPort)
	}
	return nil
}
