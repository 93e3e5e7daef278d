package nodespec

import (
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/drover-capi/drover/pkg/internal/jinja"
)

// findings collects what is wrong with an object in one namespace.
//
// What CAPRKE2 admits stays admitted, so a value that will not render is a warning here:
// it may be a placeholder that a ClusterClass patch replaces.
type findings struct {
	namespace string
	warnings  []string
	// harms are the warnings that mean a node that fails, lost snapshots or a leak.
	harms []string
	errs  field.ErrorList
}

func (f *findings) warn(at *field.Path, format string, args ...any) {
	f.warnings = append(f.warnings, at.String()+": "+fmt.Sprintf(format, args...))
}

func (f *findings) harm(at *field.Path, format string, args ...any) {
	f.warn(at, format, args...)
	f.harms = append(f.harms, f.warnings[len(f.warnings)-1])
}

func (f *findings) ignored(set bool, at *field.Path, why string) {
	if set {
		f.warn(at, "has no effect: %s", why)
	}
}

func (f *findings) unrenderable(at *field.Path, err error) {
	if err != nil {
		f.warn(at, "no bootstrap data can be rendered: %v", err)
	}
}

func (f *findings) refuse(err *field.Error) { f.errs = append(f.errs, err) }

func (f *findings) reference(ref *corev1.ObjectReference, kind string, at *field.Path) {
	if ref == nil || *ref == (corev1.ObjectReference{}) {
		return
	}
	const byName = "the object is found by name and namespace"
	f.ignored(ref.Name == "", at, "it has no name")
	f.ignored(ref.Kind != "" && ref.Kind != kind, at.Child("kind"), "this always names a "+kind)
	f.ignored(ref.APIVersion != "" && ref.APIVersion != "v1", at.Child("apiVersion"), "this always names a v1 "+kind)
	f.ignored(ref.UID != "", at.Child("uid"), byName)
	f.ignored(ref.ResourceVersion != "", at.Child("resourceVersion"), byName)
	f.ignored(ref.FieldPath != "", at.Child("fieldPath"), byName)
	f.sameNamespace(ref.Namespace, at)
}

// sameNamespace warns about a reference to another namespace. It is silent if the object's own namespace is not known
// yet, as in a file.
func (f *findings) sameNamespace(namespace string, at *field.Path) {
	if namespace != "" && f.namespace != "" && namespace != f.namespace {
		f.warn(at.Child("namespace"), "%q %s", namespace, OtherNamespace)
	}
}

func (f *findings) commands(commands []string, at *field.Path) {
	for i, command := range commands {
		f.template(command, at.Index(i))
	}
}

// template warns about a tag that seems meant for cloud-init but will not be expanded.
func (f *findings) template(text string, at *field.Path) {
	if jinja.Missed(text) {
		f.harm(at, "has a tag that is sent unexpanded, because it is not valid Jinja, reads a variable that cloud-init "+
			"lacks, or opens a block that does not end here")
	}
}

// OtherNamespace ends the warning about a reference that leaves its namespace.
const OtherNamespace = "is another namespace: " +
	"rendering refuses it unless the managers run with --allow-cross-namespace-references"

// ValidateReference warns about a reference to a Secret or ConfigMap from an object in namespace.
func ValidateReference(ref *corev1.ObjectReference, kind, namespace string, at *field.Path) []string {
	f := findings{namespace: namespace}
	f.reference(ref, kind, at)
	return f.warnings
}

// Introduced returns the faults of an updated object that the stored one did not have,
// so that a rule never locks an object that predates it.
func Introduced(before, after field.ErrorList) field.ErrorList {
	return slices.DeleteFunc(slices.Clone(after), func(err *field.Error) bool {
		return slices.ContainsFunc(before, func(old *field.Error) bool { return reflect.DeepEqual(old, err) })
	})
}
