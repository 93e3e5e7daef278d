package topology

import (
	"context"
	"sync"

	"github.com/go-logr/logr"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/core/webhooks/admission"
	"sigs.k8s.io/cluster-api/feature"
)

// enableTopology turns on the feature gates without which Cluster API's webhooks refuse every topology, and its taints.
var enableTopology = sync.OnceFunc(func() {
	utilruntime.Must(feature.MutableGates.SetFromMap(map[string]bool{
		string(feature.ClusterTopology): true, string(feature.MachineTaintPropagation): true,
	}))
})

// prepare returns the context for a call of Cluster API's code, which would otherwise log.
func prepare(ctx context.Context) context.Context {
	enableTopology()
	return logr.NewContext(ctx, logr.Discard())
}

// AdmitClass returns the answer of Cluster API's webhook to a ClusterClass. For a creation, old is nil.
// It passes a class with an external patch, which is not judged at all.
func AdmitClass(ctx context.Context, old, class *clusterv1.ClusterClass) error {
	if externalPatch(class) != nil {
		return nil
	}
	_, err := (&admission.ClusterClass{Client: atRest{}}).ValidateUpdate(prepare(ctx), old, class)
	return err
}

// Default returns a copy of a Cluster with the defaults of its variables, or the webhook's refusal of their values.
func (c *Class) Default(ctx context.Context, cluster *clusterv1.Cluster) (*clusterv1.Cluster, error) {
	cluster = cluster.DeepCopy()
	return cluster, (&admission.Cluster{Client: atRest{classes: []*Class{c}}}).Default(prepare(ctx), cluster)
}

// Admit returns the answer of Cluster API's webhook to a Cluster of this class that has its defaults.
// For a creation, old and oldClass are nil.
func (c *Class) Admit(ctx context.Context, oldClass *Class, old, cluster *clusterv1.Cluster) error {
	reader := atRest{classes: []*Class{c}}
	if old != nil {
		old, cluster = oldClass.withReferences(old), c.withReferences(cluster)
		reader.classes, reader.controlPlane = append(reader.classes, oldClass), oldClass.runningControlPlane(old)
	}
	_, err := (&admission.Cluster{Client: reader}).ValidateUpdate(prepare(ctx), old, cluster)
	return err
}
