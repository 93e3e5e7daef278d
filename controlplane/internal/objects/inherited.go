package objects

import (
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-capi/drover/pkg/manager"
)

// dropInherited removes the labels and annotations that CAPRKE2 copied from the template. It finds them in
// managedFields, since CAPRKE2 kept no other list.
func dropInherited(object metav1.Object, labels, annotations map[string]string) {
	for _, entry := range object.GetManagedFields() {
		var owned struct {
			Metadata struct {
				Labels      map[string]struct{} `json:"f:labels"`
				Annotations map[string]struct{} `json:"f:annotations"`
			} `json:"f:metadata"`
		}
		if !manager.AppliedByCAPRKE2(entry) || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &owned) != nil {
			continue
		}
		for field := range owned.Metadata.Labels {
			delete(labels, strings.TrimPrefix(field, "f:"))
		}
		for field := range owned.Metadata.Annotations {
			// CAPRKE2 applied its records and hooks in the same way, and those must stay.
			if !strings.Contains(field, "cluster.x-k8s.io/") {
				delete(annotations, strings.TrimPrefix(field, "f:"))
			}
		}
	}
}
