package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/manager"
	"github.com/drover-capi/drover/pkg/manifest"
	"github.com/drover-capi/drover/pkg/render"
	"github.com/drover-capi/drover/pkg/validate"
)

// Both are costly to build, and a command may need them many times.
var (
	scheme      = sync.OnceValue(manager.Scheme)
	loadSchemas = sync.OnceValues(func() (*validate.Validator, error) { return validate.New() })
)

// files is what a set of manifests says that bears on control planes. Of two objects with one name, the later counts.
type files struct {
	objects       []manifest.Object
	controlPlanes map[client.ObjectKey]controlPlaneFile
	clusters      map[client.ObjectKey]*clusterFile
	// referable holds the keys of the Secrets and ConfigMaps.
	referable map[render.Ref]map[string][]byte
}

type controlPlaneFile struct {
	written manifest.Object
	parsed  *controlplanev1.RKE2ControlPlane
}

// clusterFile is the part of a Cluster that reaches its control plane, which all API versions spell alike.
type clusterFile struct {
	Spec struct {
		Paused               *bool                     `json:"paused"`
		ClusterNetwork       *clusterv1.ClusterNetwork `json:"clusterNetwork"`
		ControlPlaneEndpoint clusterv1.APIEndpoint     `json:"controlPlaneEndpoint"`
		ControlPlaneRef      corev1.ObjectReference    `json:"controlPlaneRef"`
		Topology             *struct {
			Version      string `json:"version"`
			ControlPlane struct {
				Replicas *int32 `json:"replicas"`
			} `json:"controlPlane"`
		} `json:"topology"`
	} `json:"spec"`
}

// readFiles prints what is wrong with the files, and fails if anything is.
func readFiles(ctx context.Context, paths []string, namespace string, stdin io.Reader, stderr io.Writer) (*files, error) {
	schemas, err := loadSchemas()
	if err != nil {
		return nil, err
	}
	objects, findings := manifest.Read(paths, stdin)
	f := &files{
		objects: objects, controlPlanes: map[client.ObjectKey]controlPlaneFile{}, clusters: map[client.ObjectKey]*clusterFile{},
		referable: map[render.Ref]map[string][]byte{},
	}
	for _, object := range objects {
		if schemas.Judges(object) {
			faults := schemas.Check(ctx, object)
			if findings = append(findings, faults...); len(faults) > 0 {
				continue
			}
		}
		object.SetNamespace(cmp.Or(object.GetNamespace(), namespace))
		if err := f.add(object); err != nil {
			findings = append(findings, object.Fault("", err.Error()))
		}
	}
	if manifest.Report(stderr, findings) > 0 {
		return nil, errors.New("the files have errors")
	}
	return f, nil
}

func (f *files) add(object manifest.Object) error {
	key := client.ObjectKeyFromObject(&object)
	var referable client.Object
	switch {
	case object.Is(controlplanev1.GroupVersion.Group, "RKE2ControlPlane"):
		file := controlPlaneFile{written: object, parsed: &controlplanev1.RKE2ControlPlane{}}
		f.controlPlanes[key] = file
		return object.Convert(scheme(), file.parsed)
	case object.Is(clusterv1.GroupVersion.Group, clusterv1.ClusterKind):
		f.clusters[key] = &clusterFile{}
		return object.Decode(f.clusters[key])
	case object.Is(corev1.GroupName, string(render.Secret)):
		referable = &corev1.Secret{}
	case object.Is(corev1.GroupName, string(render.ConfigMap)):
		referable = &corev1.ConfigMap{}
	default:
		return nil
	}
	if err := object.Decode(referable); err != nil {
		return fmt.Errorf("its values must be strings, and base64 in a Secret's data: %w", err)
	}
	f.referable[render.Ref{Kind: render.Kind(object.GetKind()), Namespace: key.Namespace, Name: key.Name}] = render.DataOf(referable)
	return nil
}

// lookup finds a Secret or ConfigMap in the files, or else through another lookup, which may be nil.
func (f *files) lookup(otherwise render.Lookup) render.Lookup {
	return func(ctx context.Context, ref render.Ref) (map[string][]byte, bool, error) {
		if data, found := f.referable[ref]; found || otherwise == nil {
			return data, found, nil
		}
		return otherwise(ctx, ref)
	}
}

// clusterNaming returns the name of the Cluster that has this control plane, if the files hold it.
func (f *files) clusterNaming(controlPlane client.ObjectKey) string {
	var names []string
	for key, cluster := range f.clusters {
		if key.Namespace == controlPlane.Namespace && cluster.Spec.ControlPlaneRef.Name == controlPlane.Name {
			names = append(names, key.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return slices.Min(names)
}

// applyToCluster returns a copy with what the files say of it.
func (f *files) applyToCluster(cluster *clusterv1.Cluster) *clusterv1.Cluster {
	cluster = cluster.DeepCopy()
	file := f.clusters[client.ObjectKeyFromObject(cluster)]
	if file == nil {
		return cluster
	}
	spec := &cluster.Spec
	spec.Paused = cmp.Or(file.Spec.Paused, spec.Paused)
	spec.ClusterNetwork = *cmp.Or(file.Spec.ClusterNetwork, &clusterv1.ClusterNetwork{})
	if file.Spec.ControlPlaneEndpoint.IsValid() {
		spec.ControlPlaneEndpoint = file.Spec.ControlPlaneEndpoint
	}
	if topology := file.Spec.Topology; topology != nil {
		spec.Topology.Version, spec.Topology.ControlPlane.Replicas = topology.Version, topology.ControlPlane.Replicas
	}
	return cluster
}

// notJudged names the objects whose effects are Cluster API's to decide, unless they are the same in the old files.
func (f *files) notJudged(old *files) []string {
	var notes []string
	for _, object := range f.objects {
		var why string
		switch cluster := f.clusters[client.ObjectKeyFromObject(&object)]; {
		case old != nil && slices.ContainsFunc(old.objects, func(o manifest.Object) bool { return equality.Semantic.DeepEqual(o.Object, object.Object) }):
		case object.GetKind() == "RKE2ControlPlaneTemplate":
			why = "Cluster API passes it on to the clusters of a ClusterClass"
		case object.GetKind() == "RKE2ConfigTemplate":
			why = "workers are their MachineDeployment's to replace"
		case object.GetKind() == clusterv1.ClusterKind && cluster != nil && cluster.Spec.Topology != nil:
			why = "of spec.topology, only the version and the control plane's replicas are followed, and only against a live cluster"
		}
		if why != "" {
			notes = append(notes, fmt.Sprintf("%s %s/%s: %s", object.GetKind(), object.GetNamespace(), object.GetName(), why))
		}
	}
	return notes
}
