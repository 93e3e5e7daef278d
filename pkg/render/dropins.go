package render

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/pkg/rke2"
	"github.com/drover-capi/drover/pkg/userdata"
)

// IsReferencedDropIn reports whether a file of config.yaml.d takes its content from a Secret or a ConfigMap.
func IsReferencedDropIn(file bootstrapv1.File) bool {
	return file.ContentFrom != nil && rke2.IsDropIn(file.Path)
}

// InlineDropIns returns the input's files, with the text of each referenced drop-in in place of the reference.
func InlineDropIns(ctx context.Context, in Input, lookup Lookup) ([]bootstrapv1.File, error) {
	b, files := newBuilder(ctx, in, lookup), slices.Clone(in.Spec.Files)
	for i, file := range files {
		if IsReferencedDropIn(file) {
			// A fault of the content is the builder's.
			text, _ := b.userContent(file, field.NewPath("files").Index(i)).Unpacked()
			files[i] = bootstrapv1.File{Path: file.Path, Content: string(text)}
		}
	}
	return files, b.failure()
}

// checkDropIn refuses a file that empties the address to join. RKE2 would start a second cluster on that server.
func (b *builder) checkDropIn(file userdata.File, at *field.Path) {
	if !rke2.IsDropIn(file.Path) {
		return
	}
	var options struct {
		Server *string `json:"server"`
	}
	if text, err := file.Unpacked(); err == nil && yaml.Unmarshal(text, &options) == nil &&
		options.Server != nil && *options.Server == "" {
		b.fault(at, errors.New("it empties RKE2's option server, so every new server would start a cluster of its own"))
	}
}
