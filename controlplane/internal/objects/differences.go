package objects

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/nodespec"
)

const (
	serverConfigField = "spec.serverConfig"
	templateField     = "spec.machineTemplate.spec.infrastructureRef"
	manifestsField    = "spec.manifestsConfigMapReference"
)

// Differences lists the fields of the spec that a server was not made from. Values are compared by meaning, and what
// a server does not record counts as equal, so that nothing but an edit of the spec can start a rollout.
func Differences(cp *controlplanev1.RKE2ControlPlane, server *Server) []string {
	var fields []string
	if server.Machine.Spec.Version != Version(cp) {
		fields = append(fields, "spec.version")
		if losesImpliedSetting(cp, server) {
			fields = append(fields, impliedSetting)
		}
	}
	if !SameTemplate(cp, server) {
		fields = append(fields, templateField)
	}
	if recorded, ok := server.Machine.Annotations[controlplanev1.ManifestsAnnotation]; ok && recorded != manifests(cp) {
		fields = append(fields, manifestsField)
	}
	if UpdateBegun(server.Machine) {
		fields = append(fields, unfinishedUpdate)
	}
	return slices.Concat(fields, serverConfigDifferences(cp, server.Machine), configDifferences(cp, server.Config))
}

// SameTemplate reports whether a server was made from the infrastructure template that the spec names.
func SameTemplate(cp *controlplanev1.RKE2ControlPlane, server *Server) bool {
	if server.Infrastructure == nil {
		return true
	}
	name, hasName := server.Infrastructure.Annotations[clusterv1.TemplateClonedFromNameAnnotation]
	kind, hasKind := server.Infrastructure.Annotations[clusterv1.TemplateClonedFromGroupKindAnnotation]
	template := cp.Spec.MachineTemplate.Spec.InfrastructureRef
	return !hasName || !hasKind || name == template.Name && schema.ParseGroupKind(kind) == template.GroupKind()
}

func manifests(cp *controlplanev1.RKE2ControlPlane) string {
	// The control plane's own namespace is left out, because a move may change it.
	reference := cp.Spec.ManifestsConfigMapReference
	if reference.Name == "" || cmp.Or(reference.Namespace, cp.Namespace) == cp.Namespace {
		return reference.Name
	}
	return reference.Namespace + "/" + reference.Name
}

func serverConfigDifferences(cp *controlplanev1.RKE2ControlPlane, machine *clusterv1.Machine) []string {
	recorded, err := ServerConfig.Read(machine)
	switch {
	case err != nil:
		return []string{serverConfigField}
	case recorded == nil:
		return nil
	}
	wanted := cp.Spec.ServerConfig.DeepCopy()
	nodespec.SpellNamespacesLike(wanted, recorded, cp.Namespace)
	if specOf(cp, clusterv1.ClusterNetwork{}).NamesCloudProvider() {
		recorded, wanted = unpinned(recorded), unpinned(wanted)
	}
	return Fields(serverConfigField,
		nodespec.NormalizeServer(nodespec.InEffect(*recorded, cp.Annotations)),
		nodespec.NormalizeServer(nodespec.InEffect(*wanted, cp.Annotations)))
}

func configDifferences(cp *controlplanev1.RKE2ControlPlane, config *bootstrapv1.RKE2Config) []string {
	if config == nil {
		return nil
	}
	wanted := cp.Spec.RKE2ConfigSpec.DeepCopy()
	nodespec.SpellNamespacesLike(wanted, &config.Spec, cp.Namespace)
	fields := Fields("spec", nodespec.Normalize(WithoutTurtles(config)), nodespec.Normalize(*wanted))
	// An equal digest means no difference. Otherwise a webhook that edits every new RKE2Config would make each one
	// outdated at once. The spec as written counts too, since that webhook may be what filled in a namespace.
	recorded := config.Annotations[controlplanev1.ConfigDigestAnnotation]
	if len(fields) > 0 && (recorded == digest(wanted) || recorded == digest(&cp.Spec.RKE2ConfigSpec)) {
		return nil
	}
	return fields
}

// digest hashes a normalized spec. The result is stored, so a spec must give the same one in every release.
func digest(spec *bootstrapv1.RKE2ConfigSpec) string {
	// The spec was decoded from JSON, so it encodes.
	text, _ := json.Marshal(nodespec.Normalize(*spec))
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

// WithoutTurtles leaves out what Rancher Turtles injects, for configs that have no digest.
func WithoutTurtles(config *bootstrapv1.RKE2Config) bootstrapv1.RKE2ConfigSpec {
	if _, injected := config.Annotations["cluster-api.cattle.io/turtles-system-agent"]; !injected {
		return config.Spec
	}
	const installer = "/opt/system-agent-install.sh"
	paths := []string{"/etc/rancher/agent/connect-info-config.json", "/etc/rancher/agent/config.yaml", installer}
	spec := *config.Spec.DeepCopy()
	spec.Files = slices.DeleteFunc(spec.Files, func(f bootstrapv1.File) bool { return slices.Contains(paths, f.Path) })
	spec.PostRKE2Commands = slices.DeleteFunc(spec.PostRKE2Commands, func(command string) bool {
		return command == "sh "+installer
	})
	return spec
}

// Fields lists the JSON paths at which two API structs differ. A list or a map counts as one field.
func Fields[T any](path string, a, b T) []string {
	return differingFields(path, reflect.ValueOf(a), reflect.ValueOf(b))
}

func differingFields(path string, a, b reflect.Value) []string {
	if equality.Semantic.DeepEqual(a.Interface(), b.Interface()) {
		return nil
	}
	a, b = reflect.Indirect(a), reflect.Indirect(b)
	if a.Kind() != reflect.Struct || b.Kind() != reflect.Struct ||
		reflect.PointerTo(a.Type()).Implements(reflect.TypeFor[json.Marshaler]()) {
		return []string{path}
	}
	var fields []string
	for i := range a.NumField() {
		name, _, _ := strings.Cut(a.Type().Field(i).Tag.Get("json"), ",")
		fields = append(fields, differingFields(strings.TrimSuffix(path+"."+name, "."), a.Field(i), b.Field(i))...)
	}
	return fields
}
