package controller

import (
	"regexp"
	"slices"
	"strings"

	"github.com/drover-capi/drover/pkg/userdata"
)

const (
	maxCause = 200
	// recentLines is how many of the log's last lines are searched. Few are enough, because RKE2 logs an error again at
	// each retry.
	recentLines = 10
)

// symptoms map RKE2's log messages to causes in our own words. The log is not quoted, since it may hold secrets.
var symptoms = []struct {
	line    *regexp.Regexp
	meaning string
}{
	{regexp.MustCompile(`token CA hash does not match`), "the server that it reaches has another CA than its token pins"},
	{regexp.MustCompile(`(/v1-rke2/|configuration from server).*(\b401\b|not authorized)`), "the cluster refuses its token"},
	{regexp.MustCompile(`critical configuration value mismatch`), "a setting that all servers must share differs"},
	{regexp.MustCompile(`(?i)node password rejected|duplicate node name`), "another host has its node name"},
	{regexp.MustCompile(`Incorrect Usage|unknown flag|invalid value.* flag`), "it refuses one of its options"},
	{regexp.MustCompile(`failed to get CA certs`), "it cannot reach the server to join"},
}

var notPlainText = regexp.MustCompile(`[^ -~]`)

// diagnose returns why a host has not joined, or nothing if its report shows no failure.
func diagnose(cause, log string, server bool) string {
	cause = notPlainText.ReplaceAllString(cause[:min(len(cause), maxCause)], "?")
	if cause != "" && !strings.HasSuffix(cause, userdata.KeepsFailing) {
		return cause
	}
	lines := strings.Split(strings.TrimSpace(log), "\n")
	for _, line := range slices.Backward(lines[max(0, len(lines)-recentLines):]) {
		for _, symptom := range symptoms {
			if symptom.line.MatchString(line) {
				return unitOf(server) + userdata.KeepsFailing + ": " + symptom.meaning
			}
		}
	}
	return cause
}

func unitOf(server bool) string {
	if server {
		return "rke2-server"
	}
	return "rke2-agent"
}
