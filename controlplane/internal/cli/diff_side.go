package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/core/webhooks/conversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
	strictjson "sigs.k8s.io/json"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/cli/topology"
	"github.com/drover-capi/drover/pkg/manifest"
	"github.com/drover-capi/drover/pkg/render"
)

var (
	clusterKind      = clusterv1.GroupVersion.WithKind(clusterv1.ClusterKind).GroupKind()
	classKind        = clusterv1.GroupVersion.WithKind(clusterv1.ClusterClassKind).GroupKind()
	deploymentKind   = clusterv1.GroupVersion.WithKind("MachineDeployment").GroupKind()
	controlPlaneKind = controlplanev1.GroupVersion.WithKind(controlplanev1.Kind).GroupKind()
	secretKind       = schema.GroupKind{Kind: string(render.Secret)}
	configMapKind    = schema.GroupKind{Kind: string(render.ConfigMap)}
)

func idOf(kind schema.GroupKind, namespace, name string) manifest.ID {
	return manifest.ID{GroupKind: kind, NamespacedName: client.ObjectKey{Namespace: namespace, Name: name}}
}

func idOfRef(ref render.Ref) manifest.ID {
	return idOf(schema.GroupKind{Kind: string(ref.Kind)}, ref.Namespace, ref.Name)
}

func isData(id manifest.ID) bool {
	return id.GroupKind == secretKind || id.GroupKind == configMapKind
}

func isTemplate(id manifest.ID) bool {
	return strings.HasSuffix(id.Kind, clusterv1.TemplateSuffix)
}

// side is a management cluster before or after a change.
type side struct {
	objects map[manifest.ID]manifest.Object
	strays  manifest.Strays
	// rest reads the objects that the change leaves alone. It is nil offline.
	rest client.Reader

	// The objects that bear on machines are decoded once, in the latest API version.
	clusters      map[client.ObjectKey]*clusterv1.Cluster
	controlPlanes map[client.ObjectKey]*controlplanev1.RKE2ControlPlane
	classes       map[client.ObjectKey]*clusterv1.ClusterClass
	// deployments are by Cluster, then by name. Those that a topology generates are left out.
	deployments map[client.ObjectKey]map[string]*clusterv1.MachineDeployment
	data        map[manifest.ID]map[string][]byte
	// unknownFields says, for an object that has any, which fields decoding has lost.
	unknownFields map[manifest.ID]error

	mu     sync.Mutex
	loaded map[client.ObjectKey]*loadedClass
}

// newSide decodes objects, of which a later one replaces an earlier one of the same name.
func newSide(ctx context.Context, objects []manifest.Object, rest client.Reader) (*side, []manifest.Finding) {
	s := &side{
		objects: map[manifest.ID]manifest.Object{}, rest: rest,
		clusters:      map[client.ObjectKey]*clusterv1.Cluster{},
		controlPlanes: map[client.ObjectKey]*controlplanev1.RKE2ControlPlane{},
		classes:       map[client.ObjectKey]*clusterv1.ClusterClass{},
		deployments:   map[client.ObjectKey]map[string]*clusterv1.MachineDeployment{},
		data:          map[manifest.ID]map[string][]byte{},
		unknownFields: map[manifest.ID]error{},
		loaded:        map[client.ObjectKey]*loadedClass{},
	}
	var findings []manifest.Finding
	for _, object := range objects {
		s.objects[object.ID()] = object
		if object.Encrypted() {
			continue
		}
		if err := s.decode(ctx, object); err != nil {
			findings = append(findings, object.Undecodable(err))
		}
	}
	return s, findings
}

func (s *side) decode(ctx context.Context, object manifest.Object) (err error) {
	switch id := object.ID(); id.GroupKind {
	case controlPlaneKind:
		s.controlPlanes[id.NamespacedName] = &controlplanev1.RKE2ControlPlane{}
		return object.Convert(scheme(), s.controlPlanes[id.NamespacedName])
	case clusterKind:
		s.clusters[id.NamespacedName], err = decodeCore(ctx, s, object, conversion.ConvertClusterV1Beta1ToHub)
	case classKind:
		s.classes[id.NamespacedName], err = decodeCore(ctx, s, object, conversion.ConvertClusterClassV1Beta1ToHub)
	case deploymentKind:
		deployment, err := decodeCore(ctx, s, object, conversion.ConvertMachineDeploymentV1Beta1ToHub)
		if _, generated := object.GetLabels()[clusterv1.ClusterTopologyOwnedLabel]; err != nil || generated {
			return err
		}
		cluster := client.ObjectKey{Namespace: id.Namespace, Name: deployment.Spec.ClusterName}
		if s.deployments[cluster] == nil {
			s.deployments[cluster] = map[string]*clusterv1.MachineDeployment{}
		}
		s.deployments[cluster][id.Name] = deployment
	case secretKind, configMapKind:
		var typed client.Object = &corev1.ConfigMap{}
		if id.GroupKind == secretKind {
			typed = &corev1.Secret{}
		}
		if err := object.Decode(typed); err != nil {
			return fmt.Errorf("its values must be strings, and base64 in a Secret's data: %w", err)
		}
		s.data[id] = render.DataOf(typed)
	}
	return err
}

// decodeCore decodes one of Cluster API's own kinds, from v1beta2 or v1beta1.
func decodeCore[Old, New any](
	ctx context.Context, s *side, object manifest.Object, convert func(context.Context, *Old, *New) error,
) (*New, error) {
	text, err := json.Marshal(object.Object)
	if err != nil {
		return nil, err
	}
	var unknown []error
	decoded := new(New)
	switch version := object.GroupVersionKind().Version; version {
	case clusterv1.GroupVersion.Version:
		unknown, err = strictjson.UnmarshalStrict(text, decoded)
	case "v1beta1":
		old := new(Old)
		if unknown, err = strictjson.UnmarshalStrict(text, old); err == nil {
			err = convert(ctx, old, decoded)
		}
	default:
		err = fmt.Errorf("its version is %s, not v1beta2 or v1beta1", version)
	}
	if len(unknown) > 0 {
		s.unknownFields[object.ID()] = unknown[0]
	}
	return decoded, err
}

// lookup finds a Secret or ConfigMap on this side, or else through another lookup, which may be nil.
func (s *side) lookup(otherwise render.Lookup) render.Lookup {
	return func(ctx context.Context, ref render.Ref) (map[string][]byte, bool, error) {
		if data, found := s.data[idOfRef(ref)]; found || otherwise == nil {
			return data, found, nil
		}
		return otherwise(ctx, ref)
	}
}

// loadedClass is a ClusterClass with its templates, or else why its Clusters cannot be judged.
type loadedClass struct {
	*topology.Class

	err error
	// madeOf names the class and its templates.
	madeOf sets.Set[manifest.ID]
}

// class loads each ClusterClass once, however many Clusters it has.
func (s *side) class(ctx context.Context, key client.ObjectKey) *loadedClass {
	s.mu.Lock()
	defer s.mu.Unlock()
	if loaded := s.loaded[key]; loaded != nil {
		return loaded
	}
	id := idOf(classKind, key.Namespace, key.Name)
	loaded := &loadedClass{madeOf: sets.New(id)}
	s.loaded[key] = loaded
	class := s.classes[key]
	if class == nil {
		class = &clusterv1.ClusterClass{}
		if loaded.err = s.readRest(ctx, id, class); loaded.err != nil {
			return loaded
		}
	}
	loaded.Class, loaded.err = topology.NewClass(ctx, class,
		func(ctx context.Context, ref clusterv1.ClusterClassTemplateReference) (*unstructured.Unstructured, error) {
			id := idOf(ref.GroupVersionKind().GroupKind(), key.Namespace, ref.Name)
			loaded.madeOf.Insert(id)
			return s.template(ctx, id, ref.APIVersion)
		})
	return loaded
}

func (s *side) template(ctx context.Context, id manifest.ID, apiVersion string) (*unstructured.Unstructured, error) {
	switch object, found := s.objects[id]; {
	case !found:
		template := &unstructured.Unstructured{}
		template.SetGroupVersionKind(schema.FromAPIVersionAndKind(apiVersion, id.Kind))
		return template, s.readRest(ctx, id, template)
	case object.Encrypted():
		return nil, fmt.Errorf("%s is encrypted", id)
	case object.GetAPIVersion() != apiVersion:
		return nil, fmt.Errorf("%s is written as %s, but its class patches it as %s", id, object.GetAPIVersion(), apiVersion)
	default:
		return &object.Unstructured, nil
	}
}

func (s *side) readRest(ctx context.Context, id manifest.ID, into client.Object) error {
	if s.rest == nil {
		return errors.New(id.String() + " is not in the files")
	}
	err := s.rest.Get(ctx, id.NamespacedName, into)
	if err != nil && (client.IgnoreNotFound(err) == nil || meta.IsNoMatchError(err)) {
		return errors.New(id.String() + " does not exist")
	}
	return err
}
