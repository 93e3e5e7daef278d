package render_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/pkg/nodespec"
	"github.com/drover-capi/drover/pkg/render"
)

// anyObject finds every object, with every key that a field looks for and values that tell the objects apart.
func anyObject(_ context.Context, ref render.Ref) (map[string][]byte, bool, error) {
	data := map[string][]byte{}
	for key := range strings.FieldsSeq(`sample ca.crt ca.pem username password endpoint encryptionKey resolv.conf cloud-config
		audit-policy.yaml credential-config.yaml credential-provider-binaries aws_access_key_id aws_secret_access_key`) {
		data[key] = fmt.Appendf(nil, "%x", sha256.Sum256([]byte(ref.String()+key)))[:32]
	}
	return data, true, nil
}

func sample(l leaf, format bootstrapv1.Format) any {
	special := map[string]any{
		"files[].permissions":                                   "0600",
		"files[].encoding":                                      "base64",
		"agentConfig.cisProfile":                                "cis",
		"agentConfig.additionalUserData.config":                 "{variant: fcos, version: 1.4.0, passwd: {users: [{name: ops}]}}",
		"agentConfig.format":                                    map[bootstrapv1.Format]string{bootstrapv1.CloudConfig: "ignition", bootstrapv1.Ignition: "cloud-config"}[format],
		"serverConfig.disableComponents.kubernetesComponents[]": "scheduler",
	}
	if value, ok := special[l.path]; ok {
		return value
	}
	for _, value := range []any{true, new(true), 7, apiextensionsv1.JSON{Raw: []byte("1")}} {
		if reflect.TypeOf(value) == l.kind {
			return value
		}
	}
	return "sample"
}

func warningsAbout(l leaf, fields nodeFields, format bootstrapv1.Format) []string {
	in := fields.input(render.Founder, format)
	node, _ := nodespec.Validate(&in.Spec, namespace, nil)
	server, _ := nodespec.ValidateServer(&in.Server, namespace, field.NewPath("serverConfig"))
	manifests := nodespec.ValidateReference(&in.Manifests, "ConfigMap", namespace, field.NewPath("manifestsConfigMapReference"))
	path := strings.NewReplacer("[]", "[0]", "{}", "[key]").Replace(strings.TrimRight(l.path, "[]{}"))
	return slices.DeleteFunc(slices.Concat(node, server, manifests), func(warning string) bool { return !strings.HasPrefix(warning, path+": ") })
}

func TestEveryFieldHasAnEffectOrAWarning(t *testing.T) {
	// These act elsewhere, and are tested there.
	elsewhere := map[string]string{
		"cloud-config agentConfig.nodeAnnotations{}":     "the control plane annotates servers; the webhook warns for workers",
		"ignition agentConfig.nodeAnnotations{}":         "the same",
		"ignition agentConfig.additionalUserData.strict": "it refuses a Butane config that has warnings",
	}
	all := leaves()
	NewWithT(t).Expect(len(all)).To(BeNumerically(">", 150))
	for _, l := range all {
		for _, format := range []bootstrapv1.Format{bootstrapv1.CloudConfig, bootstrapv1.Ignition} {
			unset, set := l.with(nil), l.with(sample(l, format))
			effect := slices.ContainsFunc(roles, func(role render.Role) bool {
				before, errBefore := render.Node(t.Context(), unset.input(role, format), anyObject)
				after, errAfter := render.Node(t.Context(), set.input(role, format), anyObject)
				return errBefore == nil && errAfter == nil && !slices.Equal(before.Data, after.Data)
			})
			noticed := effect || len(warningsAbout(l, set, format)) > 0
			if name := string(format) + " " + l.path; noticed == (elsewhere[name] != "") {
				t.Errorf("%s: effect or warning: %t; listed as acting elsewhere: %q", name, noticed, elsewhere[name])
			}
		}
	}
}
