package observe

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/pkg/render"
)

const (
	// referencesEvery is how often a cluster's Secrets and ConfigMaps are read. Nothing watches them.
	referencesEvery = time.Minute
	// referencesTimeout keeps a large cluster from holding up its next pass. The next look goes on where this one ended.
	referencesTimeout = 5 * time.Second
)

// ChangedReferences lists the Secrets and ConfigMaps that have changed since a Machine's bootstrap data was rendered.
func ChangedReferences(
	ctx context.Context, reader client.Reader, machine *clusterv1.Machine, lookup render.Lookup,
) ([]render.Ref, error) {
	if !hasData(machine) {
		return nil, nil
	}
	var data corev1.Secret
	key := types.NamespacedName{Namespace: machine.Namespace, Name: *machine.Spec.Bootstrap.DataSecretName}
	if err := reader.Get(ctx, key, &data); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	changed, _, err := render.Changed(ctx, &data, lookup)
	return changed, err
}

// hasData is false for a Machine that is going, and for that of a MachinePool, whose Secret has an empty name.
func hasData(machine *clusterv1.Machine) bool {
	return ptr.Deref(machine.Spec.Bootstrap.DataSecretName, "") != "" && machine.DeletionTimestamp.IsZero()
}

// References remembers each Machine's comparison, so that its bootstrap data is read again only after a change.
type References struct {
	looked   time.Time
	machines map[types.UID]comparison
}

type comparison struct {
	// against holds a digest of each object as it was when the Machine was compared with it.
	against map[render.Ref][sha256.Size]byte
	changed bool
}

// OutdatedSecrets counts the Machines that have older content of a Secret or ConfigMap.
type OutdatedSecrets struct {
	Servers, Workers int
}

// ReferencesDue reports whether it is time to call CountOutdatedSecrets again.
func (o *Observer) ReferencesDue(known *References) bool {
	return o.now().Sub(known.looked) >= referencesEvery
}

// CountOutdatedSecrets compares all of a cluster's Machines with what they were rendered from.
func (o *Observer) CountOutdatedSecrets(
	ctx context.Context, cluster *clusterv1.Cluster, known *References,
) (*OutdatedSecrets, error) {
	known.looked = o.now()
	ctx, cancel := context.WithTimeout(ctx, referencesTimeout)
	defer cancel()
	var machines clusterv1.MachineList
	ofCluster := client.MatchingLabels{clusterv1.ClusterNameLabel: cluster.Name}
	if err := o.Cached.List(ctx, &machines, client.InNamespace(cluster.Namespace), ofCluster); err != nil {
		return nil, err
	}
	before := known.machines
	known.machines = map[types.UID]comparison{}
	for i := range machines.Items {
		if last, compared := before[machines.Items[i].UID]; compared {
			known.machines[machines.Items[i].UID] = last
		}
	}

	lookup, count := render.Once(o.lookupFrom(cluster.Namespace)), &OutdatedSecrets{}
	for i := range machines.Items {
		machine := &machines.Items[i]
		switch changed, err := known.compare(ctx, o.Live, machine, lookup); {
		case err != nil:
			return nil, fmt.Errorf("comparing Machine %s with its Secrets: %w", machine.Name, err)
		case changed && metav1.HasLabel(machine.ObjectMeta, clusterv1.MachineControlPlaneLabel):
			count.Servers++
		case changed:
			count.Workers++
		}
	}
	return count, nil
}

// lookupFrom stays in a namespace as the bootstrap controller does, because a tenant can write the list of sources.
func (o *Observer) lookupFrom(namespace string) render.Lookup {
	return func(ctx context.Context, ref render.Ref) (map[string][]byte, bool, error) {
		if ref.Namespace != namespace && !o.AnyNamespace {
			return nil, false, nil
		}
		return render.FromAPI(o.Live)(ctx, ref)
	}
}

func (r *References) compare(
	ctx context.Context, reader client.Reader, machine *clusterv1.Machine, lookup render.Lookup,
) (changed bool, err error) {
	if !hasData(machine) {
		return false, nil
	}
	if last, compared := r.machines[machine.UID]; compared && last.holds(ctx, lookup) {
		return last.changed, nil
	}
	against := map[render.Ref][sha256.Size]byte{}
	recording := func(ctx context.Context, ref render.Ref) (map[string][]byte, bool, error) {
		data, found, err := lookup(ctx, ref)
		against[ref] = contentDigest(data, found)
		return data, found, err
	}
	refs, err := ChangedReferences(ctx, reader, machine, recording)
	if err != nil {
		return false, err
	}
	r.machines[machine.UID] = comparison{against: against, changed: len(refs) > 0}
	return len(refs) > 0, nil
}

func (c comparison) holds(ctx context.Context, lookup render.Lookup) bool {
	for ref, then := range c.against {
		if data, found, err := lookup(ctx, ref); err != nil || contentDigest(data, found) != then {
			return false
		}
	}
	return true
}

func contentDigest(data map[string][]byte, found bool) [sha256.Size]byte {
	return sha256.Sum256(fmt.Appendf(nil, "%t %x", found, data)) // fmt sorts the keys.
}
