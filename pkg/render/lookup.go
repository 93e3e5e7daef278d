package render

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Kind is a kind of object that a spec can name.
type Kind string

// The kinds.
const (
	Secret    Kind = "Secret"
	ConfigMap Kind = "ConfigMap"
)

// Ref names a Secret or a ConfigMap.
type Ref struct {
	Kind      Kind   `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (r Ref) String() string { return fmt.Sprintf("%s %s/%s", r.Kind, r.Namespace, r.Name) }

// Lookup returns the keys of a Secret or ConfigMap.
type Lookup func(ctx context.Context, ref Ref) (data map[string][]byte, found bool, err error)

// FromAPI looks objects up through reader, which should not be a cache: users' Secrets are in none of ours.
func FromAPI(reader client.Reader) Lookup {
	return func(ctx context.Context, ref Ref) (map[string][]byte, bool, error) {
		var obj client.Object = &corev1.ConfigMap{}
		if ref.Kind == Secret {
			obj = &corev1.Secret{}
		}
		err := reader.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, obj)
		if apierrors.IsNotFound(err) {
			return nil, false, nil
		}
		return DataOf(obj), err == nil, err
	}
}

// Once returns a Lookup that reads each object once, however many nodes were rendered from it.
func Once(lookup Lookup) Lookup {
	type answer struct {
		data  map[string][]byte
		found bool
		err   error
	}
	var mu sync.Mutex
	answers := map[Ref]answer{}
	return func(ctx context.Context, ref Ref) (map[string][]byte, bool, error) {
		mu.Lock()
		defer mu.Unlock()
		a, known := answers[ref]
		if !known {
			a.data, a.found, a.err = lookup(ctx, ref)
			answers[ref] = a
		}
		return a.data, a.found, a.err
	}
}

// DataOf returns the keys of a Secret or ConfigMap, whichever of its fields they are in.
func DataOf(obj client.Object) map[string][]byte {
	data := map[string][]byte{}
	var texts map[string]string
	switch o := obj.(type) {
	case *corev1.Secret:
		maps.Copy(data, o.Data)
		texts = o.StringData
	case *corev1.ConfigMap:
		maps.Copy(data, o.BinaryData)
		texts = o.Data
	}
	for key, text := range texts {
		data[key] = []byte(text)
	}
	return data
}

// object is a Secret or ConfigMap, read once for a node however many fields name it.
type object struct {
	Ref

	data  map[string][]byte
	found bool
	// asked holds the keys that the node depends on, present or not; whole means that it depends on all.
	asked map[string]bool
	whole bool
}

// reference is one field's view of an object.
type reference struct {
	b      *builder
	object *object
	at     *field.Path
}

// open follows a reference. It returns nil if the reference is unset, or after recording a fault if it cannot be
// followed.
func (b *builder) open(kind Kind, to *corev1.ObjectReference, at *field.Path) *reference {
	if to == nil || to.Name == "" || b.err != nil {
		return nil
	}
	ref := Ref{Kind: kind, Namespace: cmp.Or(to.Namespace, b.in.Namespace), Name: to.Name}
	if err := b.mayRead(ref); err != nil {
		b.fault(at, err)
		return nil
	}
	if b.objects[ref] == nil {
		data, found, err := b.lookup(ref)
		if err != nil {
			b.err = fmt.Errorf("reading %s: %w", ref, err)
			return nil
		}
		b.objects[ref] = &object{Ref: ref, data: data, found: found, asked: map[string]bool{}}
	}
	r := &reference{b: b, object: b.objects[ref], at: at}
	if !r.object.found && !b.in.StandIn {
		r.note("does not exist", true)
		return nil
	}
	return r
}

func (b *builder) mayRead(ref Ref) error {
	if problems := slices.Concat(
		validation.IsDNS1123Subdomain(ref.Name),
		validation.IsDNS1123Label(ref.Namespace),
	); len(problems) > 0 {
		return fmt.Errorf("no %s can be named %q in namespace %q: %s",
			ref.Kind, ref.Name, ref.Namespace, strings.Join(problems, "; "))
	}
	if ref.Namespace != b.in.Namespace && !b.in.AnyNamespace {
		return fmt.Errorf("%s is outside namespace %s, which only --allow-cross-namespace-references permits",
			ref, b.in.Namespace)
	}
	return nil
}

func (r *reference) has(key string) bool {
	r.object.asked[key] = true
	_, ok := r.object.data[key]
	return ok
}

func (r *reference) keys() []string {
	r.object.whole = true
	if !r.object.found {
		return []string{"(each key)"}
	}
	return slices.Sorted(maps.Keys(r.object.data))
}

// bytes returns a key that must exist.
func (r *reference) bytes(key string) []byte {
	if !r.object.found {
		return fmt.Appendf(nil, "(%s of %s)", key, r.object)
	}
	if !r.has(key) {
		r.note(fmt.Sprintf("has no key %q", key), true)
	}
	return r.object.data[key]
}

// text returns a key that must exist and goes into a YAML document.
func (r *reference) text(key string) string {
	value := r.bytes(key)
	if !utf8.Valid(value) {
		r.invalid(fmt.Sprintf("does not hold UTF-8 text in key %q", key))
		return ""
	}
	return string(value)
}

func (r *reference) invalid(what string) { r.note(what, false) }

func (r *reference) note(what string, missing bool) {
	r.b.faults = append(r.b.faults, Fault{
		Field: r.at.String(), Message: r.object.String() + " " + what, Object: &r.object.Ref, Missing: missing,
	})
}
