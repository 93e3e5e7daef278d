package main

import (
	"context"
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/timeline"
)

// watch tells the lab of each change on the host. It is no part of RKE2, whose pods outlive it.
func watch() error {
	guest, err := control.ReadGuest()
	if err != nil {
		return err
	}
	lab := control.Connect(control.GuestDir)
	var last control.Sighting
	for ; ; time.Sleep(500 * time.Millisecond) {
		seen, err := sight()
		if err != nil {
			return err
		}
		if !reflect.DeepEqual(seen, last) && control.Tell(context.Background(), lab, guest, control.SightingMethod, seen) == nil {
			last = seen
		}
	}
}

func sight() (control.Sighting, error) {
	seen := control.Sighting{Processes: map[timeline.Process]int{}}
	all, err := procfs.AllProcs()
	for _, p := range all {
		name, _ := p.Comm() // One that has just ended has none.
		name, _, _ = strings.Cut(name, "-v1.")
		switch name := timeline.Process(name); name {
		case timeline.Etcd, timeline.APIServer, timeline.Kubelet:
			// A child has its parent's name until it runs its own program.
			if known := seen.Processes[name]; known == 0 || p.PID < known {
				seen.Processes[name] = p.PID
			}
		}
	}
	var result struct{ V1 struct{ Errors []string } }
	if text, err := os.ReadFile("/var/lib/cloud/data/result.json"); err == nil && json.Unmarshal(text, &result) == nil {
		seen.BootstrapEnded, seen.BootstrapError = true, strings.Join(result.V1.Errors, "; ")
	}
	return seen, err
}
