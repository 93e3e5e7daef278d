package verbatim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/conversion"

	"github.com/drover-capi/drover/config"
)

// ServeConversion registers the conversion webhook of Drover's kinds. Call it before any webhook builder, which would
// register controller-runtime's. If complete is not nil, it may add to each converted object.
func ServeConversion(mgr ctrl.Manager, complete func(context.Context, runtime.Object)) error {
	crds, err := config.CRDs()
	if err != nil {
		return err
	}
	c := converter{
		scheme: mgr.GetScheme(), complete: complete,
		schemas: map[schema.GroupVersionKind]*structuralschema.Structural{},
	}
	for _, crd := range crds {
		for _, version := range crd.Spec.Versions {
			kind := schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind}
			if c.schemas[kind], err = structural(version.Schema.OpenAPIV3Schema); err != nil {
				return fmt.Errorf("reading the schema of %s: %w", kind, err)
			}
		}
	}
	mgr.GetWebhookServer().Register("/convert", c)
	return nil
}

func structural(versioned *apiextensionsv1.JSONSchemaProps) (*structuralschema.Structural, error) {
	var props apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(
		versioned, &props, nil,
	); err != nil {
		return nil, err
	}
	return structuralschema.NewStructural(&props)
}

type converter struct {
	scheme   *runtime.Scheme
	schemas  map[schema.GroupVersionKind]*structuralschema.Structural
	complete func(context.Context, runtime.Object)
}

func (c converter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review apiextensionsv1.ConversionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "the body is not a ConversionReview with a request", http.StatusBadRequest)
		return
	}
	request := review.Request
	response := &apiextensionsv1.ConversionResponse{UID: request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	for _, object := range request.Objects {
		converted, err := c.convert(r.Context(), object.Raw, request.DesiredAPIVersion)
		if err != nil {
			response.ConvertedObjects, response.Result = nil, metav1.Status{
				Status: metav1.StatusFailure, Message: err.Error(),
			}
			break
		}
		response.ConvertedObjects = append(response.ConvertedObjects, runtime.RawExtension{Object: converted})
	}
	review.Request, review.Response = nil, response
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	if err := json.NewEncoder(w).Encode(review); err != nil {
		ctrl.LoggerFrom(r.Context()).Error(err, "Could not answer a conversion request")
	}
}

func (c converter) convert(ctx context.Context, raw []byte, apiVersion string) (runtime.Object, error) {
	var source metav1.TypeMeta
	if err := json.Unmarshal(raw, &source); err != nil {
		return nil, err
	}
	target := schema.FromAPIVersionAndKind(apiVersion, source.Kind)
	from, fromErr := c.scheme.New(source.GroupVersionKind())
	to, toErr := c.scheme.New(target)
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, err
	}
	to.GetObjectKind().SetGroupVersionKind(target)

	edited, err := edit(raw, from, func() (runtime.Object, error) {
		err := convertTyped(from, to)
		if c.complete != nil {
			c.complete(ctx, to)
		}
		return to, err
	})
	if err != nil {
		return nil, err
	}
	converted := &unstructured.Unstructured{}
	if err := converted.UnmarshalJSON(edited); err != nil {
		return nil, err
	}
	// Fields that only the source's version has may be left with empty values, which server-side apply refuses.
	pruning.Prune(converted.Object, c.schemas[target], true)
	return converted, nil
}

func convertTyped(from, to runtime.Object) error {
	if spoke, ok := from.(conversion.Convertible); ok {
		if hub, ok := to.(conversion.Hub); ok {
			return spoke.ConvertTo(hub)
		}
	}
	if spoke, ok := to.(conversion.Convertible); ok {
		if hub, ok := from.(conversion.Hub); ok {
			return spoke.ConvertFrom(hub)
		}
	}
	return fmt.Errorf("cannot convert %T to %T", from, to)
}
