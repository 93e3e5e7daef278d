package cli

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/controlplane/internal/cli/forecast"
)

// answering gives one answer to every Get.
type answering struct {
	client.Reader

	err error
}

func (a answering) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	return a.err
}

func TestOperationsDiffLooksForATemplateInTheCluster(t *testing.T) {
	version := schema.GroupVersion{Group: "infrastructure.cluster.x-k8s.io", Version: "v1"}
	mapper := meta.NewDefaultRESTMapper([]schema.GroupVersion{version})
	mapper.Add(version.WithKind("HostTemplate"), meta.RESTScopeNamespace)
	for _, c := range []struct {
		kind string
		err  error
		want forecast.Effect
	}{
		{"HostTemplate", nil, forecast.Nothing},
		{"HostTemplate", apierrors.NewNotFound(schema.GroupResource{}, "a"), forecast.Blocks},
		{"HostTemplate", errors.New("no answer"), forecast.NotJudged},
		{"TypoTemplate", nil, forecast.Blocks},
	} {
		d := &clusterDiff{comparison: &comparison{
			live: &management{mapper: mapper}, before: &side{}, after: &side{rest: answering{err: c.err}},
		}}
		d.edit.Before.Cluster = &clusterv1.Cluster{}
		d.checkNewReference(t.Context(), idOf(version.WithKind(c.kind).GroupKind(), "default", "a"), "workers")
		NewWithT(t).Expect(forecast.Only(d.edit.Others...).Effect).To(Equal(c.want), "%v", c)
	}
}
