package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/pkg/rke2"
)

// The guards in this file check that the management cluster has what a change needs.

func paused() Blocker {
	return Blocker{
		Reason: controlplanev1.WaitPaused,
		What:   "the Cluster or the control plane is paused",
		Until:  "you clear the Cluster's spec.paused and remove the cluster.x-k8s.io/paused annotation",
	}
}

func clusterReady(v *View, _ *Server) []Blocker {
	switch {
	case v.Cluster.Name == "":
		return []Blocker{{
			Reason: controlplanev1.WaitNoCluster,
			What:   "no Cluster owns the control plane",
			Until:  "a Cluster names it in spec.controlPlaneRef",
		}}
	case !v.Cluster.InfrastructureReady:
		return []Blocker{{
			Reason: controlplanev1.WaitInfrastructure,
			What:   fmt.Sprintf("the infrastructure of Cluster %s is not provisioned", v.Cluster.Name),
			Until:  "its provider has provisioned it",
		}}
	case !v.Cluster.HasEndpoint:
		return []Blocker{{
			Reason: controlplanev1.WaitNoEndpoint,
			What:   fmt.Sprintf("Cluster %s has no spec.controlPlaneEndpoint", v.Cluster.Name),
			Until:  "you or the infrastructure provider set it",
		}}
	}
	return nil
}

func noForeignMachine(v *View, _ *Server) []Blocker {
	return each(v.Servers, func(s *Server) bool { return v.whyForeign(s) != "" }, func(s *Server) Blocker {
		until := "you delete it, or make it a Machine that the control plane can adopt"
		if s.Foreign == "" {
			// Deleting it would not do: it may have our hook, which comes off only once it is adopted.
			until = "you set spec.version, or the Machine's, so that it is"
		}
		return Blocker{
			Reason: controlplanev1.WaitForeignMachine, Machine: s.Name,
			What:  fmt.Sprintf("Machine %s is a server of this Cluster, but %s", s.Name, v.whyForeign(s)),
			Until: until,
		}
	})
}

// whyForeign says why a Machine is not ours and cannot be adopted, or nothing.
func (v *View) whyForeign(s *Server) string {
	if s.Foreign != "" || !s.Orphan {
		return s.Foreign
	}
	have, haveErr := rke2.ParseVersion(s.Version)
	want, wantErr := rke2.ParseVersion(v.Spec.Version)
	if haveErr != nil || wantErr != nil || want.CanJoin(have, false) != nil && have.CanJoin(want, false) != nil {
		return fmt.Sprintf("its version %q is not within one minor version of spec.version", s.Version)
	}
	return ""
}

func topologySettled(v *View, _ *Server) []Blocker {
	if v.Cluster.PendingVersion == "" {
		return nil
	}
	return []Blocker{{
		Reason: controlplanev1.WaitTopologyUpgrade,
		What: fmt.Sprintf("the Cluster's topology is at %s and the control plane at %s",
			v.Cluster.PendingVersion, v.Spec.Version),
		Until: "Cluster API passes the new version on",
	}}
}

// buildable requires that a new Machine could be created and given its bootstrap data.
func buildable(v *View, _ *Server) []Blocker {
	blockers := validSpec(v, nil)
	if v.Spec.TemplateMissing {
		blockers = append(blockers, Blocker{
			Reason: controlplanev1.WaitTemplateMissing,
			What:   v.Spec.Template + " does not exist",
			Until:  "you create it, or correct spec.machineTemplate.spec.infrastructureRef",
		})
	}
	blockers = append(blockers, v.awaitRead(state.References)...)
	if v.Spec.Unrenderable != "" {
		blockers = append(blockers, Blocker{
			Reason: controlplanev1.WaitReferenceUnusable,
			What:   "a new server would get no bootstrap data: " + v.Spec.Unrenderable,
			Until:  "you create or correct what the spec refers to",
		})
	}
	return append(blockers, secretsUsable(v, nil)...)
}

func secretsUsable(v *View, _ *Server) []Blocker {
	faults := slices.Clip(v.Secrets.CAs)
	if v.Initialized && v.Secrets.Token != nil {
		faults = append(faults, *v.Secrets.Token)
	}
	var blockers []Blocker
	for _, fault := range faults {
		until := "you restore it: the servers hold the original, so a new one would not match"
		if !v.Initialized && len(v.Servers) == 0 {
			until = "it is created or corrected"
		}
		blockers = append(blockers, Blocker{Reason: controlplanev1.WaitSecretUnusable, What: fault.String(), Until: until})
	}
	return blockers
}

// validSpec repeats some of admission's rules, because a stored object may never have passed them.
func validSpec(v *View, _ *Server) []Blocker {
	problem := v.Spec.Invalid
	if v.Spec.Replicas < 1 || v.Spec.Replicas > controlplanev1.MaxReplicas {
		problem = fmt.Sprintf("spec.replicas is %d, not between 1 and %d", v.Spec.Replicas, controlplanev1.MaxReplicas)
	}
	if problem == "" {
		return nil
	}
	return []Blocker{{Reason: controlplanev1.WaitInvalidSpec, What: problem, Until: "you correct the spec"}}
}

// replaceable keeps a delete-first rollout from giving up a server that it could not replace.
func replaceable(v *View, _ *Server) []Blocker {
	if len(v.servers(active)) > v.Spec.Replicas && !slices.ContainsFunc(v.Servers, isOutdated) {
		return nil
	}
	return buildable(v, nil)
}

// joinable requires that RKE2 would let a server made from the spec join the running ones.
func joinable(v *View, leaver *Server) []Blocker {
	running := v.servers(func(s *Server) bool { return s.Node.Name != "" && (s.Member != nil || !v.Quorate()) })
	blockers := v.versionJoinable(running)
	if len(blockers) == 0 && leaver != nil && len(v.servers(active)) <= v.Spec.Replicas {
		// The leaver's replacement must join those that stay, whose oldest may be a minor version ahead of it.
		blockers = v.versionJoinable(filter(running, func(s *Server) bool { return s != leaver }))
	}
	if i := slices.IndexFunc(running, func(s *Server) bool { return len(s.Conflicts) > 0 }); i >= 0 {
		blockers = append(blockers, Blocker{
			Reason: controlplanev1.WaitCriticalSettingChange,
			What:   strings.Join(running[i].Conflicts, ", and "),
			Until:  "you undo the change",
		})
	}
	return blockers
}

func (v *View) versionJoinable(running []*Server) []Blocker {
	var versions []rke2.Version
	for _, s := range slices.CompactFunc(slices.Clone(running), sameVersions) {
		// An air-gapped server runs what its image holds, whatever it was asked for.
		for _, text := range [...]string{cmp.Or(s.KubeletVersion, s.Version), s.Version} {
			if version, err := rke2.ParseVersion(text); err == nil {
				versions = append(versions, version)
				break
			}
		}
	}
	target, err := rke2.ParseVersion(v.Spec.Version)
	if err == nil && len(versions) > 0 {
		err = target.CanJoin(slices.MinFunc(versions, rke2.Version.Compare), v.HasMembers())
	}
	if err == nil {
		return nil
	}
	return []Blocker{{
		Reason: controlplanev1.WaitUnsupportedVersion,
		What:   "spec.version: " + err.Error(),
		Until:  "you set the version of the oldest server, or a later one up to the next minor version",
	}}
}

func sameVersions(a, b *Server) bool {
	return a.KubeletVersion == b.KubeletVersion && a.Version == b.Version
}
