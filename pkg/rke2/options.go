// Package rke2 knows RKE2 itself: its releases, its options and how it names etcd members.
package rke2

import (
	"net"
	"strings"
)

// Where RKE2 looks on a node.
const (
	ConfigDir      = "/etc/rancher/rke2"
	ConfigFile     = ConfigDir + "/config.yaml"
	DefaultDataDir = "/var/lib/rancher/rke2"
)

const supervisorPort = "9345"

// SupervisorURL is where a node joins the server at host: a name, or an address of either family.
func SupervisorURL(host string) string {
	return "https://" + net.JoinHostPort(strings.Trim(host, "[]"), supervisorPort)
}
