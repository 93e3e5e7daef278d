package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/controlplane/internal/cli/forecast"
	"github.com/drover-capi/drover/pkg/manifest"
	"github.com/drover-capi/drover/pkg/rke2"
)

// The checks in this file find edits that admission accepts, but after which no Machine can be made.

// checkWorkerVersions reports workers that the edit takes to a later minor version than their servers.
func (d *clusterDiff) checkWorkerVersions() {
	cluster := client.ObjectKey{Namespace: d.namespace, Name: d.cluster}
	before, after := d.before.deployments[cluster], d.after.deployments[cluster]
	servers := serversVersion(d.edit.After)
	for _, name := range slices.Sorted(maps.Keys(after)) {
		version := after[name].Spec.Template.Spec.Version
		old := before[name]
		known := old != nil && old.Spec.Template.Spec.Version == version && rke2.LaterMinor(version, serversVersion(d.edit.Before))
		if !known && rke2.LaterMinor(version, servers) {
			d.add("MachineDeployment "+name, forecast.Blocks,
				"workers of "+version+" may not join servers of "+servers+"; upgrade the servers first")
		}
	}
}

// serversVersion returns the version that the servers are to run, or "" if the files do not say.
func serversVersion(side forecast.Side) (version string) {
	if side.ControlPlane != nil {
		version = side.ControlPlane.Spec.Version
	}
	if side.Cluster != nil {
		return cmp.Or(side.Cluster.Spec.Topology.Version, version)
	}
	return version
}

// checkNewReference judges a template that is in no file, and to which an existing cluster now refers.
func (d *clusterDiff) checkNewReference(ctx context.Context, id manifest.ID, machines string) {
	cluster := client.ObjectKey{Namespace: d.namespace, Name: d.cluster}
	isNew := d.edit.Before.Cluster == nil && d.edit.Before.ControlPlane == nil && len(d.before.deployments[cluster]) == 0
	if id.Name == "" || isNew {
		return
	}
	needed := "no new " + machines + " can be made without it"
	if d.live == nil {
		d.add(id.String(), forecast.NotJudged, "it is in no file, and "+needed)
		return
	}
	mapping, err := d.live.mapper.RESTMapping(id.GroupKind)
	if err == nil {
		template := &unstructured.Unstructured{}
		template.SetGroupVersionKind(mapping.GroupVersionKind)
		err = d.after.rest.Get(ctx, id.NamespacedName, template)
	}
	switch {
	case apierrors.IsNotFound(err) || meta.IsNoMatchError(err):
		d.add(id.String(), forecast.Blocks, "it does not exist, and "+needed)
	case err != nil:
		d.add(id.String(), forecast.NotJudged, "it cannot be read, and "+needed+": "+err.Error())
	}
}
