package rke2

import (
	"slices"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

// impliesNoCloudController reports whether a release turns RKE2's own cloud controller off beside a provider, whatever
// the option says. Up to v1.35 every provider has that effect.
func impliesNoCloudController(release, provider string) bool {
	version, err := ParseVersion(release)
	return err != nil || !version.atLeast(36, 0, 0) || provider == "rancher-vsphere" || provider == "harvester"
}

// NamesCloudProvider reports whether the server is given a cloud provider, by a field or by an option.
func (s ServerSpec) NamesCloudProvider() bool {
	_, named := s.written()[cloudProvider]
	return named
}

// PinCloudController returns the serverConfig for a new server that joins the running ones, if there are any.
//
// With a cloud provider, it sets disable-cloud-controller explicitly, because all servers must agree on it and later
// releases no longer imply it. It does not if a running server lacks the setting, as in a cluster that began on v1.36.
func (s ServerSpec) PinCloudController(running ...CriticalSettings) *controlplanev1.ServerConfig {
	_, explicit := s.written()[disableCloudController]
	runsOwn := func(other CriticalSettings) bool { return other[disableCloudController].value != "true" }
	if explicit || !s.NamesCloudProvider() || slices.ContainsFunc(running, runsOwn) {
		return s.Server
	}
	pinned := s.Server.DeepCopy()
	disabled := &pinned.DisableComponents
	disabled.KubernetesComponents = append(disabled.KubernetesComponents, controlplanev1.CloudController)
	return pinned
}
