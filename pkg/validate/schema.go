package validate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// versionSchema validates one version of a kind with the API server's own code.
type versionSchema struct {
	structural *structuralschema.Structural
	values     validation.SchemaValidator
	rules      *cel.Validator
	hasStatus  bool
}

// lazySchema compiles a schema when it is first needed.
func lazySchema(version apiextensionsv1.CustomResourceDefinitionVersion) func() (*versionSchema, error) {
	return sync.OnceValues(func() (*versionSchema, error) {
		var props apiextensions.JSONSchemaProps
		err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(
			version.Schema.OpenAPIV3Schema, &props, nil,
		)
		if err != nil {
			return nil, err
		}
		s := &versionSchema{hasStatus: version.Subresources != nil && version.Subresources.Status != nil}
		if s.structural, err = structuralschema.NewStructural(&props); err != nil {
			return nil, err
		}
		s.rules = cel.NewValidator(s.structural, true, celconfig.PerCallLimit)
		s.values, _, err = validation.NewSchemaValidator(&props)
		return s, err
	})
}

// check does to an object what the API server does before it stores a new one.
func (s *versionSchema) check(ctx context.Context, object map[string]any) (unknown []string, errs field.ErrorList) {
	if s.hasStatus {
		delete(object, "status")
	}
	unknown, errs = checkMetadata(object)
	unknown = append(unknown, pruning.PruneWithOptions(object, s.structural, true,
		structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	defaulting.PruneNonNullableNullsWithoutDefaults(object, s.structural)
	defaulting.Default(object, s.structural)
	errs = append(errs, validation.ValidateCustomResource(nil, object, s.values)...)
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, s.structural, object)...)
	if s.rules == nil {
		return unknown, errs
	}
	broken, _ := s.rules.Validate(ctx, nil, s.structural, object, nil, celconfig.RuntimeCELCostBudget)
	// A rule that cannot be evaluated over a faulty value says nothing new.
	broken = slices.DeleteFunc(broken, func(err *field.Error) bool {
		return len(errs) > 0 && strings.Contains(err.Detail, "evaluating rule")
	})
	return unknown, append(errs, broken...)
}

func checkMetadata(object map[string]any) (unknown []string, errs field.ErrorList) {
	at := field.NewPath("metadata")
	meta, found, unknown, err := objectmeta.GetObjectMetaWithOptions(
		object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true},
	)
	if err != nil {
		return nil, field.ErrorList{field.Invalid(at, field.OmitValueType{}, fmt.Sprint(err))}
	}
	if !found {
		meta = &metav1.ObjectMeta{}
	}
	if meta.Name == "" && meta.GenerateName != "" {
		meta.Name = meta.GenerateName + "x"
	}
	return unknown, apivalidation.ValidateObjectMeta(meta, meta.Namespace != "", apivalidation.NameIsDNSSubdomain, at)
}
