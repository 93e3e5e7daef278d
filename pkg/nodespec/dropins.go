package nodespec

import (
	"slices"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/pkg/internal/nodefield"
	"github.com/drover-capi/drover/pkg/rke2"
)

// PlainDropIns returns a spec in which the encoded files of config.yaml.d are decoded, so that their options can be
// compared.
func PlainDropIns(spec bootstrapv1.RKE2ConfigSpec) *bootstrapv1.RKE2ConfigSpec {
	spec.Files = slices.Clone(spec.Files)
	for i, file := range spec.Files {
		if file.Encoding == "" || file.ContentFrom != nil || !rke2.IsDropIn(file.Path) {
			continue
		}
		// Content that cannot be decoded is reported when the spec is admitted or rendered.
		if content, err := nodefield.Content([]byte(file.Content), file.Encoding); err == nil {
			if text, err := content.Unpacked(); err == nil {
				spec.Files[i] = bootstrapv1.File{Path: file.Path, Content: string(text)}
			}
		}
	}
	return &spec
}
