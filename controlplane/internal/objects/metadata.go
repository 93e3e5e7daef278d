package objects

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/labels/format"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

// SyncMetadata gives a Machine, its RKE2Config or its infrastructure object the template's labels and annotations,
// takes off those that the template no longer has, and leaves everybody else's alone.
func SyncMetadata(inv *Inventory, object metav1.Object) {
	cp := inv.ControlPlane
	template := cp.Spec.MachineTemplate.ObjectMeta
	labels, annotations := map[string]string{}, map[string]string{}
	maps.Copy(labels, object.GetLabels())
	maps.Copy(annotations, object.GetAnnotations())

	dropInherited(object, labels, annotations)
	propagate(template.Labels, labels, annotations, controlplanev1.PropagatedLabelsAnnotation)
	propagate(template.Annotations, annotations, annotations, controlplanev1.PropagatedAnnotationsAnnotation)

	labels[clusterv1.ClusterNameLabel] = inv.Cluster.Name
	labels[clusterv1.MachineControlPlaneLabel] = ""
	labels[clusterv1.MachineControlPlaneNameLabel] = format.MustFormatValue(cp.Name)
	// A manager that filters by this label must see the objects of the control planes that it runs.
	if shard, ok := cp.Labels[clusterv1.WatchLabel]; ok {
		labels[clusterv1.WatchLabel] = shard
	}

	object.SetLabels(labels)
	object.SetAnnotations(annotations)
}

// propagate copies wanted into target, and keeps the list of copied keys in an annotation.
func propagate(wanted, target, annotations map[string]string, listKey string) {
	for key := range strings.SplitSeq(annotations[listKey], ",") {
		delete(target, key)
	}
	maps.Copy(target, wanted)
	if len(wanted) == 0 {
		delete(annotations, listKey)
		return
	}
	annotations[listKey] = strings.Join(slices.Sorted(maps.Keys(wanted)), ",")
}

// MissingNodeAnnotations returns those of a server's agentConfig.nodeAnnotations that its Node does not carry.
func MissingNodeAnnotations(server *Server) map[string]string {
	if server.Config == nil || server.Node == nil {
		return nil
	}
	missing := maps.Clone(server.Config.Spec.AgentConfig.NodeAnnotations)
	maps.DeleteFunc(missing, func(key, value string) bool {
		current, ok := server.Node.Annotations[key]
		return ok && current == value
	})
	return missing
}
