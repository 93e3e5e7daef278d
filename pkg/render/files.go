package render

import (
	"bytes"
	"io/fs"
	"path"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/pkg/internal/nodefield"
	"github.com/drover-capi/drover/pkg/internal/yamldoc"
	"github.com/drover-capi/drover/pkg/rke2"
	"github.com/drover-capi/drover/pkg/userdata"
)

var masked = []byte(yamldoc.Mask + "\n")

func (b *builder) userFiles() {
	for i, spec := range b.in.Spec.Files {
		at := field.NewPath("files").Index(i)
		file := b.userContent(spec, at)
		file.Path, file.Owner = spec.Path, spec.Owner
		err := nodefield.CheckPath(spec.Path)
		if err != nil {
			b.fault(at.Child("path"), err)
		}
		if file.Mode, err = nodefield.Mode(spec); err != nil {
			b.fault(at.Child("permissions"), err)
		}
		b.checkDropIn(file, at)
		b.files = append(b.files, file)
	}
}

func (b *builder) userContent(spec bootstrapv1.File, at *field.Path) userdata.File {
	kind, name, ref := Secret, "secret", (*bootstrapv1.KeyReference)(nil)
	if spec.ContentFrom != nil {
		if ref = spec.ContentFrom.Secret; ref == nil {
			kind, name, ref = ConfigMap, "configMap", spec.ContentFrom.ConfigMap
		}
	}
	if ref == nil {
		file, err := nodefield.Content([]byte(spec.Content), spec.Encoding)
		if err != nil {
			b.fault(at.Child("content"), err)
		}
		return file
	}
	at = at.Child("contentFrom", name)
	if ref.Name == "" {
		b.faults = append(b.faults, Fault{Field: at.String(), Message: "it has no name"})
	}
	if from := b.open(kind, &corev1.ObjectReference{Name: ref.Name, Namespace: ref.Namespace}, at); from != nil {
		return from.file(ref.Key, spec.Encoding)
	}
	return userdata.File{}
}

func (b *builder) manifests() {
	if from := b.open(ConfigMap, &b.in.Manifests, field.NewPath("manifestsConfigMapReference")); from != nil {
		for _, key := range from.keys() {
			b.copy(from, key, b.serverPath("manifests", key), 0o600)
		}
	}
}

// copyConfig writes a key into RKE2's configuration folder, and returns the file's path.
func (b *builder) copyConfig(from *reference, key, name string, mode fs.FileMode) string {
	target := path.Join(rke2.ConfigDir, name)
	b.copy(from, key, target, mode)
	return target
}

func (b *builder) copy(from *reference, key, target string, mode fs.FileMode) {
	file := from.file(key, "")
	file.Path, file.Mode = target, mode
	b.files = append(b.files, file)
}

// file returns a key as a file.
func (r *reference) file(key string, encoding bootstrapv1.Encoding) userdata.File {
	data := r.bytes(key)
	file, err := nodefield.Content(data, encoding)
	if err != nil && r.has(key) {
		r.invalid("cannot be used: " + err.Error())
	}
	if r.object.Kind == Secret {
		file.Masked = masked
	}
	return file
}

func (b *builder) writeYAML(target string, document yamldoc.Map) {
	file := userdata.File{Path: target, Mode: 0o600, Template: true}
	var err error
	if file.Content, err = yamldoc.Marshal(document); err == nil {
		file.Masked, err = yamldoc.MarshalMasked(document)
	}
	if err != nil {
		b.faults = append(b.faults, Fault{Message: target + ": " + err.Error()})
	}
	if bytes.Equal(file.Masked, file.Content) {
		file.Masked = nil
	}
	b.files = append(b.files, file)
}
