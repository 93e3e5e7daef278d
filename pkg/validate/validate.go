// Package validate validates RKE2 objects offline, as the API server and the webhooks would on creation.
package validate

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/drover-capi/drover/config"
	"github.com/drover-capi/drover/pkg/manager"
	"github.com/drover-capi/drover/pkg/manifest"
)

// Kind is one kind's admission webhooks.
type Kind struct {
	hub      client.Object
	mutate   func(context.Context, runtime.Object) error
	validate func(context.Context, runtime.Object) (admission.Warnings, error)
}

// NewKind describes the kind of hub, an empty object of the version that the webhooks take. They must need no client.
func NewKind[T client.Object](hub T, defaulter admission.Defaulter[T], validator admission.Validator[T]) Kind {
	return Kind{
		hub:    hub,
		mutate: func(ctx context.Context, obj runtime.Object) error { return defaulter.Default(ctx, obj.(T)) },
		validate: func(ctx context.Context, obj runtime.Object) (admission.Warnings, error) {
			return validator.ValidateCreate(ctx, obj.(T))
		},
	}
}

// Validator applies the schemas of all Drover's kinds, and the webhooks that it was given.
type Validator struct {
	scheme *runtime.Scheme
	// schemas are by kind, then by apiVersion.
	schemas map[string]map[string]func() (*versionSchema, error)
	groups  map[string]bool
	hooks   map[string]Kind
}

// New returns a Validator.
func New(kinds ...Kind) (*Validator, error) {
	crds, err := config.CRDs()
	if err != nil {
		return nil, err
	}
	v := &Validator{
		scheme:  manager.Scheme(),
		schemas: map[string]map[string]func() (*versionSchema, error){},
		groups:  map[string]bool{},
		hooks:   map[string]Kind{},
	}
	for _, crd := range crds {
		versions := map[string]func() (*versionSchema, error){}
		for _, version := range crd.Spec.Versions {
			versions[crd.Spec.Group+"/"+version.Name] = lazySchema(version)
		}
		v.schemas[crd.Spec.Names.Kind], v.groups[crd.Spec.Group] = versions, true
	}
	for _, kind := range kinds {
		names, _, err := v.scheme.ObjectKinds(kind.hub)
		if err != nil {
			return nil, err
		}
		v.hooks[names[0].Kind] = kind
	}
	return v, nil
}

// Judges reports whether the object is of one of Drover's kinds, or was surely meant to be.
func (v *Validator) Judges(object manifest.Object) bool {
	misspelt := v.groups[object.GroupVersionKind().Group] && strings.HasPrefix(strings.ToUpper(object.GetKind()), "RKE")
	return v.schemas[object.GetKind()] != nil || misspelt
}

// Check returns every error and warning for an object that the Validator judges, in the order of the file.
func (v *Validator) Check(ctx context.Context, object manifest.Object) []manifest.Finding {
	return v.check(ctx, object, true)
}

// CheckSchema is Check without the validating webhook.
func (v *Validator) CheckSchema(ctx context.Context, object manifest.Object) []manifest.Finding {
	return v.check(ctx, object, false)
}

func (v *Validator) check(ctx context.Context, object manifest.Object, admit bool) []manifest.Finding {
	versions := v.schemas[object.GetKind()]
	if versions == nil {
		return []manifest.Finding{object.Fault("kind", "must be one of "+keys(v.schemas))}
	}
	load := versions[object.GetAPIVersion()]
	if load == nil {
		return []manifest.Finding{object.Fault("apiVersion", "must be one of "+keys(versions))}
	}
	schema, err := load()
	if err != nil {
		return []manifest.Finding{object.Fault("", "its schema cannot be loaded: "+err.Error())}
	}
	stored := v.Default(ctx, object)
	unknown, errs := schema.check(ctx, stored.Object)

	findings := object.RepeatedKeys()
	for _, path := range unknown {
		findings = append(findings, object.Unknown(path))
	}
	for _, err := range errs {
		findings = append(findings, object.Fault(strings.TrimPrefix(err.Field, "<nil>"), describe(err)))
	}
	if admit {
		findings = append(findings, v.admit(ctx, object, stored, errs)...)
	}
	slices.SortStableFunc(findings, func(a, b manifest.Finding) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.String(), b.String()))
	})
	return slices.Compact(findings)
}

// admit runs the webhooks, even if the schema has refused a value, and returns the findings that do not repeat the
// schema's.
func (v *Validator) admit(ctx context.Context, object, stored manifest.Object, refused field.ErrorList) []manifest.Finding {
	kind, ok := v.hooks[object.GetKind()]
	if !ok {
		return nil
	}
	for _, err := range refused {
		if err.Type == field.ErrorTypeTypeInvalid {
			stored.Clear(err.Field)
		}
	}
	hub := kind.hub.DeepCopyObject()
	if err := stored.Convert(v.scheme, hub); err != nil && len(refused) > 0 {
		return nil
	} else if err != nil {
		return []manifest.Finding{object.Fault("", err.Error())}
	}
	if err := kind.mutate(creating(ctx), hub); err != nil {
		return []manifest.Finding{object.Fault("", err.Error())}
	}
	warnings, err := kind.validate(creating(ctx), hub)
	var findings []manifest.Finding
	for _, warning := range warnings {
		findings = append(findings, object.Warning(warning))
	}
	for _, cause := range causes(err) {
		findings = append(findings, object.Fault(cause.Field, cause.Message))
	}
	return slices.DeleteFunc(findings, func(finding manifest.Finding) bool {
		return slices.ContainsFunc(refused, func(known *field.Error) bool { return covers(known, finding.Field) })
	})
}

// covers reports whether the schema's error is about this field, or about a parent that is missing or of the wrong
// type.
func covers(known *field.Error, path string) bool {
	absent := known.Type == field.ErrorTypeRequired || known.Type == field.ErrorTypeTypeInvalid
	return known.Field == path || absent && strings.HasPrefix(path, known.Field+".")
}

func causes(err error) []metav1.StatusCause {
	if err == nil {
		return nil
	}
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok &&
		status.ErrStatus.Details != nil && len(status.ErrStatus.Details.Causes) > 0 {
		return status.ErrStatus.Details.Causes
	}
	return []metav1.StatusCause{{Message: err.Error()}}
}

// describe formats a schema error without the field's path, which its message would repeat.
func describe(err *field.Error) string {
	_, detail, repeats := strings.Cut(err.Detail, " in body ")
	switch {
	case repeats && err.Type == field.ErrorTypeTypeInvalid:
		return strings.Replace(detail, `: "`, `, not "`, 1)
	case repeats:
		shorter := *err
		shorter.Detail = detail
		return shorter.ErrorBody()
	default:
		return err.ErrorBody()
	}
}

func keys[V any](m map[string]V) string {
	return strings.Join(slices.Sorted(maps.Keys(m)), ", ")
}
