// Package demo takes one cluster through its whole life on the lab, and tells what happens.
package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/test/blueprint"
	"github.com/drover-capi/drover/test/lab/control"
)

const (
	stepTimeout  = 10 * time.Minute
	pollInterval = 500 * time.Millisecond
)

var cluster = types.NamespacedName{Namespace: "demo", Name: "demo"}

type demo struct {
	lab  *control.Client
	info control.Info
	// release holds the templates.
	release    string
	management client.Client
	blueprint  *blueprint.Blueprint
	narrator   *narrator
}

type step struct {
	name, title string
	begin       func(context.Context) error
	// pending says what the step still waits for, and returns nil once it is done.
	pending func(context.Context) error
}

// Run plays the demo on a running lab and writes its result. In a lab of real hosts, CAPD makes the machines.
// It fails on a lost write or a broken invariant.
func Run(ctx context.Context, lab *control.Client, progress io.Writer, release, resultPath string) error {
	// An earlier run's result must not pass for this one's.
	if err := os.Remove(resultPath); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	d, err := newDemo(ctx, lab, progress, release)
	if err != nil {
		return err
	}
	steps, playErr := d.play(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	report, err := lab.Report(ctx, cluster)
	if err != nil {
		return errors.Join(playErr, err)
	}
	verdict := errors.Join(playErr, judge(report))
	if verdict != nil {
		d.narrator.heading("Timeline")
		verdict = errors.Join(verdict, report.Print(progress))
	} else {
		d.narrator.heading("Verdict\n" + report.Verdict() + "\nPassed: no write was lost, and no invariant was broken.")
	}
	return errors.Join(verdict, write(resultPath, newResult(steps, report)))
}

func newDemo(ctx context.Context, lab *control.Client, progress io.Writer, release string) (*demo, error) {
	info, err := lab.Info(ctx)
	if err != nil {
		return nil, err
	}
	config, err := info.RESTConfig()
	if err != nil {
		return nil, err
	}
	management, err := blueprint.NewClient(config)
	if err != nil {
		return nil, err
	}
	b := blueprint.New(cluster, 3)
	b.AddWorkers(1)
	return &demo{lab: lab, info: info, release: release, management: management, blueprint: b, narrator: newNarrator(progress)}, nil
}

func (d *demo) play(ctx context.Context) ([]stepResult, error) {
	results := []stepResult{}
	for _, s := range []step{
		{"create", "Create 3 servers and a worker on " + blueprint.Version, d.create, d.created},
		{"upgrade", "Upgrade the servers to " + blueprint.NextVersion, d.upgrade, d.settled},
		{"scale", "Scale to 1 server", d.scale, d.settled},
		{"delete", "Delete the cluster", d.delete, d.deleted},
	} {
		d.narrator.heading(s.title)
		start := time.Now()
		if err := d.take(ctx, s); err != nil {
			return results, fmt.Errorf("step %s: %w", s.name, err)
		}
		results = append(results, stepResult{Name: s.name, Seconds: seconds(time.Since(start))})
		d.narrator.say(time.Now(), "done in %.0f s", time.Since(start).Seconds())
	}
	return results, nil
}

func (d *demo) take(ctx context.Context, s step) error {
	if err := s.begin(ctx); err != nil {
		return err
	}
	for timeout := time.After(stepTimeout); ; {
		pending := s.pending(ctx)
		// The lab knows the cluster only once it has seen its objects.
		if events, err := d.lab.Events(ctx, cluster, d.narrator.heard); err == nil {
			d.narrator.tell(events)
		}
		if pending == nil {
			return nil
		}
		d.narrator.fillSilence(pending.Error())
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-timeout:
			return fmt.Errorf("not done after %s: %w", stepTimeout, pending)
		case <-time.After(pollInterval):
		}
	}
}

func (d *demo) create(ctx context.Context) error {
	if d.info.Hosts == nil {
		return d.blueprint.Create(ctx, d.management)
	}
	if err := d.lab.Observe(ctx, cluster, d.info.Kubeconfig); err != nil {
		return err
	}
	return blueprint.OnDocker{Release: d.release, Name: cluster, Servers: 3, Workers: 1}.Create(ctx, d.management, d.info)
}

func (d *demo) created(ctx context.Context) error {
	if err := d.settled(ctx); err != nil {
		return err
	}
	workers := &clusterv1.MachineList{}
	err := d.management.List(ctx, workers, client.InNamespace(cluster.Namespace), client.HasLabels{clusterv1.MachineDeploymentNameLabel})
	if err == nil && len(workers.Items) == 0 {
		return errors.New("there is no worker yet")
	}
	return err
}

func (d *demo) upgrade(ctx context.Context) error {
	return d.edit(ctx, func(spec *controlplanev1.RKE2ControlPlaneSpec) { spec.Version = blueprint.NextVersion })
}

func (d *demo) scale(ctx context.Context) error {
	return d.edit(ctx, func(spec *controlplanev1.RKE2ControlPlaneSpec) { spec.Replicas = new(int32(1)) })
}

func (d *demo) edit(ctx context.Context, change func(*controlplanev1.RKE2ControlPlaneSpec)) error {
	plane := d.blueprint.ControlPlane
	patch := client.MergeFrom(plane.DeepCopy())
	change(&plane.Spec)
	return d.management.Patch(ctx, plane, patch)
}

func (d *demo) settled(ctx context.Context) error {
	return blueprint.Settled(ctx, d.management, cluster)
}

func (d *demo) delete(ctx context.Context) error {
	return d.management.Delete(ctx, d.blueprint.Cluster)
}

func (d *demo) deleted(ctx context.Context) error {
	err := d.management.Get(ctx, cluster, &clusterv1.Cluster{})
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case err == nil:
		return errors.New("the Cluster still exists")
	}
	return err
}

func write(path string, r result) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	return os.WriteFile(path, append(data, '\n'), 0o600)
}
