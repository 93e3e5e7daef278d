package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/manager"
	"github.com/drover-capi/drover/pkg/manifest"
	"github.com/drover-capi/drover/pkg/nodespec"
	"github.com/drover-capi/drover/pkg/render"
	"github.com/drover-capi/drover/pkg/rke2"
	"github.com/drover-capi/drover/pkg/validate"
)

// standInHost stands in for an endpoint that the infrastructure has not created yet. The address is reserved for
// documentation.
const standInHost = "192.0.2.1"

// node is what the input says about the node to render.
type node struct {
	catalog catalog
	schemas *validate.Validator
	scheme  *runtime.Scheme

	// subject holds the node's spec. For a server it is the control plane too.
	subject      manifest.Object
	controlPlane catalog
	registration controlplanev1.RegistrationMethod
	input        render.Input
	findings     []manifest.Finding
}

func findNode(ctx context.Context, c catalog, o options) (*node, error) {
	schemas, err := validate.New(o.kinds...)
	if err != nil {
		return nil, err
	}
	n := &node{catalog: c, schemas: schemas, scheme: manager.Scheme()}
	n.input = render.Input{Role: render.Role(o.role), Version: o.version, AnyNamespace: o.anyNamespace}
	if n.subject, err = c.subject(n.input.Role, o.name); err != nil {
		return nil, err
	}
	n.input.Namespace = n.subject.GetNamespace()
	cluster, controlPlane, version := c.related(n.subject, n.input.Role)
	if ambiguous := slices.Concat(cluster, controlPlane); len(cluster) > 1 || len(controlPlane) > 1 {
		return nil, fmt.Errorf("nothing in the input says which of these %s belongs to: %s", catalog{n.subject}, ambiguous)
	}
	n.input.Version, n.controlPlane = cmp.Or(n.input.Version, version), controlPlane
	if n.input.Role == render.Worker {
		n.readWorker(ctx)
	}
	for _, object := range controlPlane {
		n.readControlPlane(ctx, object)
	}
	for _, object := range cluster {
		n.readCluster(object)
	}
	n.fillHosts(len(cluster) > 0)
	if n.input.Version == "" && !slices.ContainsFunc(n.findings, func(f manifest.Finding) bool { return !f.Warning }) {
		n.findings = append(n.findings, n.subject.Fault("", "the input gives no RKE2 version for it: use --version"))
	}
	return n, nil
}

func (c catalog) controlPlanes() catalog {
	group := controlplanev1.GroupVersion.Group
	return c.ofKind(group, controlplanev1.Kind).or(c.ofKind(group, "RKE2ControlPlaneTemplate"))
}

func (c catalog) subject(role render.Role, name string) (manifest.Object, error) {
	kinds, found := "RKE2ControlPlane or RKE2ControlPlaneTemplate", c.named(name).controlPlanes()
	if role == render.Worker {
		group := bootstrapv1.GroupVersion.Group
		workers := c.named(name).where(func(o manifest.Object) bool {
			_, server := o.GetLabels()[clusterv1.MachineControlPlaneLabel]
			return !server
		})
		kinds, found = "RKE2ConfigTemplate or RKE2Config", workers.ofKind(group, "RKE2ConfigTemplate", "RKE2Config")
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return manifest.Object{}, fmt.Errorf("choose one of these with --name: %s", found)
	case name != "":
		return manifest.Object{}, fmt.Errorf("the input has no %s named %q", kinds, name)
	default:
		return manifest.Object{}, errors.New("the input has no " + kinds + ", which a " + string(role) + " is rendered from")
	}
}

// related follows the references between the objects. Where there are none, all candidates are returned.
func (c catalog) related(subject manifest.Object, role render.Role) (cluster, controlPlane catalog, version string) {
	near := c.in(subject.GetNamespace())
	clusters := near.ofKind(clusterv1.GroupVersion.Group, clusterv1.ClusterKind)
	if role != render.Worker {
		naming := func(name string) catalog {
			return clusters.where(func(o manifest.Object) bool { return controlPlaneNameOf(o) == name })
		}
		return naming(subject.GetName()).or(naming("")), catalog{subject}, ""
	}
	name, version := c.userOf(subject)
	if cluster = clusters.named(name); len(cluster) == 1 {
		near = near.named(controlPlaneNameOf(cluster[0]))
	}
	return cluster, near.controlPlanes(), version
}

// decode checks the object against its schema, defaults it and decodes it into into. It reports whether all went well.
func (n *node) decode(ctx context.Context, object manifest.Object, into runtime.Object) bool {
	if object.Encrypted() {
		n.findings = append(n.findings, object.Fault("", "it is encrypted: decrypt it with sops first"))
		return false
	}
	if faults := n.schemas.CheckSchema(ctx, object); len(faults) > 0 {
		n.findings = append(n.findings, faults...)
		return false
	}
	err := n.schemas.Default(ctx, object).Convert(n.scheme, into)
	if err != nil {
		n.findings = append(n.findings, object.Fault("", err.Error()))
	}
	return err == nil
}

func (n *node) readWorker(ctx context.Context) {
	var config bootstrapv1.RKE2Config
	var template bootstrapv1.RKE2ConfigTemplate
	if !isTemplate(n.subject) && n.decode(ctx, n.subject, &config) {
		n.input.Spec = config.Spec
	} else if isTemplate(n.subject) && n.decode(ctx, n.subject, &template) {
		n.input.Spec = template.Spec.Template.Spec
	}
	n.admit(nodespec.Validate(&n.input.Spec, n.input.Namespace, specPath(n.subject)))
}

func (n *node) readControlPlane(ctx context.Context, object manifest.Object) {
	var controlPlane controlplanev1.RKE2ControlPlane
	var template controlplanev1.RKE2ControlPlaneTemplate
	if !isTemplate(object) {
		n.decode(ctx, object, &controlPlane)
	} else if n.decode(ctx, object, &template) {
		controlPlane.Spec.SharedSpec = template.Spec.Template.Spec
	}
	spec := &controlPlane.Spec
	n.input.Version = cmp.Or(n.input.Version, spec.Version)
	n.input.Server, n.input.Manifests, n.registration =
		spec.ServerConfig, spec.ManifestsConfigMapReference, spec.RegistrationMethod
	if hosts := controlPlane.Status.AvailableServerIPs; spec.RegistrationMethod == controlplanev1.RegistrationAddress {
		n.input.JoinHost = spec.RegistrationAddress
	} else if len(hosts) > 0 {
		n.input.JoinHost = hosts[0]
	}
	if n.input.Role != render.Worker {
		n.input.Spec = spec.RKE2ConfigSpec
		n.admit(nodespec.Validate(&n.input.Spec, n.input.Namespace, specPath(object)))
		n.admit(nodespec.ValidateServer(&n.input.Server, n.input.Namespace, specPath(object).Child("serverConfig")))
		n.input.Server = *rke2.ServerSpec{Node: &n.input.Spec, Server: &n.input.Server}.PinCloudController()
	}
}

func (n *node) admit(warnings []string, errs field.ErrorList) {
	for _, warning := range warnings {
		n.findings = append(n.findings, n.subject.Warning(warning))
	}
	for _, err := range errs {
		n.findings = append(n.findings, n.subject.Fault(err.Field, err.ErrorBody()))
	}
}

func (n *node) readCluster(object manifest.Object) {
	var cluster clusterParts
	if err := object.Decode(&cluster); err != nil {
		n.findings = append(n.findings, object.Fault("", err.Error()))
	}
	n.input.Network = clusterv1.ClusterNetwork{
		Pods: cluster.Spec.ClusterNetwork.Pods, Services: cluster.Spec.ClusterNetwork.Services,
	}
	n.input.EndpointHost = cluster.Spec.ControlPlaneEndpoint.Host
	n.input.Version = cmp.Or(n.input.Version, cluster.Spec.Topology.Version)
}

// fillHosts puts placeholders for the addresses that only a running cluster knows, and warns about each.
func (n *node) fillHosts(haveCluster bool) {
	in := &n.input
	if in.EndpointHost == "" {
		in.EndpointHost = standInHost
		cause := "no Cluster in the input refers to it, so the Cluster's CIDRs are left out and "
		if haveCluster {
			cause = "its Cluster has no endpoint yet, so "
		}
		n.findings = append(n.findings, n.subject.Warning(cause+standInHost+" stands in for the endpoint"))
	}
	if in.Role == render.Founder || in.JoinHost != "" {
		return
	}
	in.JoinHost = in.EndpointHost
	if n.registration != "" && n.registration != controlplanev1.RegistrationControlPlaneEndpoint {
		n.findings = append(n.findings, n.subject.Warning(
			"a real node joins an address that registrationMethod picks, so the endpoint stands in",
		))
	}
}

// locate places each fault in the object that has its field.
func (n *node) locate(faults render.Faults) []manifest.Finding {
	findings := make([]manifest.Finding, len(faults))
	for i, fault := range faults {
		object, path := n.subject, ""
		if strings.HasPrefix(fault.Field, "serverConfig") {
			object = n.controlPlane[0]
		}
		if fault.Field != "" {
			path = specPath(object).Child(fault.Field).String()
		}
		findings[i] = object.Fault(path, fault.Message)
	}
	return findings
}

func isTemplate(object manifest.Object) bool { return strings.HasSuffix(object.GetKind(), "Template") }

func specPath(object manifest.Object) *field.Path {
	if isTemplate(object) {
		return field.NewPath("spec", "template", "spec")
	}
	return field.NewPath("spec")
}
