// Package render turns the API's description of a node, and the Secrets and ConfigMaps
// that it names, into bootstrap data.
package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/internal/yamldoc"
	"github.com/drover-capi/drover/pkg/pki"
	"github.com/drover-capi/drover/pkg/rke2"
	"github.com/drover-capi/drover/pkg/userdata"
)

// Role is the part that a node plays when it first starts.
type Role string

const (
	// Founder is the server that starts the cluster.
	Founder Role = "founder"
	// Restorer is the server that starts it again from a snapshot, which holds its CAs too.
	Restorer Role = "restorer"
	// Joiner is every later server.
	Joiner Role = "joiner"
	// Worker is an agent.
	Worker Role = "worker"
)

// Joins reports whether the node registers with a server that already runs.
func (r Role) Joins() bool {
	return r != Founder && r != Restorer
}

// Input is all that decides a node's bootstrap data, besides the objects that it names.
type Input struct {
	Role    Role
	Version string
	// Namespace is the node's own. References default to it, and must stay in it unless AnyNamespace is set.
	Namespace    string
	AnyNamespace bool
	// StandIn renders placeholders for an object that does not exist. Such data is for reading, never for a node.
	StandIn bool

	Spec bootstrapv1.RKE2ConfigSpec
	// Server is the control plane's configuration. A worker takes only the cloud provider from it.
	Server controlplanev1.ServerConfig
	// Manifests names the ConfigMap of manifests that servers apply.
	Manifests corev1.ObjectReference

	Network clusterv1.ClusterNetwork
	// EndpointHost is the host of the cluster's endpoint.
	EndpointHost string
	// RegistrationHost is spec.registrationAddress, if nodes join there.
	RegistrationHost string
	// JoinHost is the server through which a joiner or a worker registers.
	JoinHost string
	// Snapshot names the snapshot that a restorer starts from.
	Snapshot string
	Tokens   Tokens
	// Report is left out if it would take the data past a limit.
	Report *userdata.Report
	// CAs go to the founder only. RKE2 passes them on to later servers. A restorer looks for the server CA in what it
	// has restored.
	CAs map[pki.Purpose]pki.KeyPair
}

// CAsNeeded lists the CAs that the input must hold.
func (in Input) CAsNeeded() []pki.Purpose {
	switch {
	case in.Role == Restorer:
		return []pki.Purpose{pki.ServerCA}
	case in.Role != Founder:
		return nil
	}
	datastore := in.Server.ExternalDatastoreSecret
	return pki.Purposes(datastore == nil || datastore.Name == "")
}

// Result is a node's bootstrap data, and what went into it.
type Result struct {
	userdata.Document

	Format bootstrapv1.Format
	// Reports says whether the data has the input's Report.
	Reports bool
	sources []source
	// StoodIn lists the objects for which the data holds placeholders.
	StoodIn []Ref
}

// Fault is one reason why a node cannot be rendered. It never holds a secret value.
type Fault struct {
	// Field is the path of the field at fault, within the spec.
	Field   string
	Message string
	// Object is the Secret or ConfigMap whose change may end the fault, if there is one.
	Object *Ref
	// Missing is set if that object, or a key of it, does not exist.
	Missing bool
}

// Faults is the error for input that cannot be rendered. Any other error is the Lookup's.
type Faults []Fault //nolint:errname // It is a list first, which callers range over.

func (faults Faults) Error() string {
	lines := make([]string, len(faults))
	for i, fault := range faults {
		lines[i] = fault.String()
	}
	return strings.Join(lines, "; ")
}

func (f Fault) String() string {
	if f.Field == "" {
		return f.Message
	}
	return f.Field + ": " + f.Message
}

// Node renders one node. It reports every fault at once.
func Node(ctx context.Context, in Input, lookup Lookup) (Result, error) {
	if in.Role.Joins() && in.JoinHost == "" {
		return Result{}, errors.New("only a first server is rendered without a server to join")
	}
	if (in.Role == Restorer) != (in.Snapshot != "") {
		return Result{}, errors.New("a restorer, and no other node, is rendered with a snapshot")
	}
	b := newBuilder(ctx, in, lookup)
	node := b.node()
	if err := b.failure(); err != nil {
		return Result{}, err
	}
	format, write := bootstrapv1.CloudConfig, userdata.CloudConfig
	if in.Spec.AgentConfig.Format == bootstrapv1.Ignition {
		format, write = bootstrapv1.Ignition, userdata.Ignition
	}
	document, err := write(node)
	if err != nil {
		return Result{}, Faults{{Message: err.Error()}}
	}
	reports := false
	if node.Report = in.Report; in.Report != nil {
		if with, err := write(node); err == nil && !passesLimit(len(document.Data), len(with.Data)) {
			document, reports = with, true
		}
	}
	if size := len(document.Data) + len(format); size > corev1.MaxSecretSize {
		return Result{}, b.tooLarge(size)
	}
	result := Result{Document: document, Format: format, Reports: reports, sources: b.sources()}
	for _, s := range result.sources {
		if !b.objects[s.Ref].found {
			result.StoodIn = append(result.StoodIn, s.Ref)
		}
	}
	return result, nil
}

// passesLimit reports whether growing from before to after crosses a size limit of EC2, OpenStack, Azure or a Secret.
func passesLimit(before, after int) bool {
	limits := []int{16 << 10, 48 << 10, 64 << 10, corev1.MaxSecretSize - len(bootstrapv1.CloudConfig)}
	return slices.ContainsFunc(limits, func(limit int) bool { return before <= limit && after > limit })
}

// RegistrationHost returns the value for Input's field of that name.
func RegistrationHost(spec *controlplanev1.SharedSpec) string {
	if spec.RegistrationMethod != controlplanev1.RegistrationAddress {
		return ""
	}
	return spec.RegistrationAddress
}

// CheckJoiner says why a new server of this control plane could not be rendered now, or returns nil.
// Whether a reference may leave the namespace is the bootstrap manager's choice, so the caller states it.
func CheckJoiner(
	ctx context.Context, controlPlane *controlplanev1.RKE2ControlPlane, anyNamespace bool, lookup Lookup,
) error {
	_, err := Node(ctx, Input{
		Role:         Joiner,
		Version:      controlPlane.Spec.Version,
		Namespace:    controlPlane.Namespace,
		AnyNamespace: anyNamespace,
		Spec:         controlPlane.Spec.RKE2ConfigSpec,
		Server:       controlPlane.Spec.ServerConfig,
		Manifests:    controlPlane.Spec.ManifestsConfigMapReference,
		JoinHost:     cmp.Or(RegistrationHost(&controlPlane.Spec.SharedSpec), "localhost"),
	}, lookup)
	return err
}

// builder gathers a node's files and RKE2's options. It notes faults and carries on.
type builder struct {
	in      Input
	lookup  func(Ref) (map[string][]byte, bool, error)
	objects map[Ref]*object
	files   []userdata.File
	options yamldoc.Map
	faults  Faults
	err     error
}

func newBuilder(ctx context.Context, in Input, lookup Lookup) *builder {
	return &builder{
		in: in, objects: map[Ref]*object{},
		lookup: func(ref Ref) (map[string][]byte, bool, error) { return lookup(ctx, ref) },
	}
}

func (b *builder) failure() error {
	if b.err == nil && len(b.faults) > 0 {
		return b.faults
	}
	return b.err
}

// node gathers the node's files and options. The order matters, because a later file overwrites an earlier one.
func (b *builder) node() userdata.Node {
	spec, agent := &b.in.Spec, &b.in.Spec.AgentConfig
	version, err := rke2.ParseVersion(b.in.Version)
	if err != nil {
		b.fault(field.NewPath("version"), err)
	}
	b.identity()
	b.agent(version)
	b.cloudProvider()
	b.whenServer(b.server)
	b.registries()
	b.userFiles()
	b.whenServer(b.manifests)
	if b.in.Role == Founder {
		b.seed()
	}
	b.extraConfig(agent.ExtraConfig, agentAt)
	b.whenServer(func() { b.extraConfig(b.in.Server.ExtraConfig, serverAt) })
	b.safeguards()
	b.writeYAML(rke2.ConfigFile, b.options)

	return userdata.Node{
		Files:        b.files,
		PreCommands:  spec.PreRKE2Commands,
		PostCommands: spec.PostRKE2Commands,
		NTPServers:   ptr.Deref(agent.NTP, bootstrapv1.NTP{}).Servers,
		Gzip:         ptr.Deref(spec.GzipUserData, false),
		Additional: userdata.Additional{
			Config: agent.AdditionalUserData.Config,
			Data:   agent.AdditionalUserData.Data,
			Strict: agent.AdditionalUserData.Strict,
		},
		Install: userdata.Install{
			Version:   "v" + strings.TrimPrefix(b.in.Version, "v"),
			Agent:     b.in.Role == Worker,
			Joins:     b.in.Role.Joins(),
			DataDir:   agent.DataDir,
			AirGapped: agent.AirGapped,
			Checksum:  b.checksum(),
			CIS:       agent.CISProfile != "",
			Restore:   b.restore(),
		},
	}
}

func (b *builder) checksum() string {
	agent := &b.in.Spec.AgentConfig
	sum := strings.ToLower(strings.TrimSpace(agent.AirGappedChecksum))
	if agent.AirGapped && strings.Trim(sum, "0123456789abcdef") != "" {
		b.fault(agentAt.Child("airGappedChecksum"), errors.New("is not a hexadecimal SHA-256"))
	}
	return sum
}

func (b *builder) whenServer(add func()) {
	if b.in.Role != Worker {
		add()
	}
}

func (b *builder) identity() {
	tokens := b.in.Tokens
	if b.in.Role.Joins() {
		if err := rke2.CheckHost(b.in.JoinHost); err != nil {
			b.fault(field.NewPath("registrationAddress"), err)
		}
		b.text("server", rke2.SupervisorURL(b.in.JoinHost))
		tokens.Server = rke2.PinServerToken(tokens.Server, tokens.CAHash)
	}
	if b.in.Role == Worker {
		b.secret("token", rke2.PinBootstrapToken(tokens.Bootstrap, tokens.CAHash))
		return
	}
	b.secret("token", tokens.Server)
	b.secret("agent-token", tokens.Agent)
}

func (b *builder) serverPath(elements ...string) string {
	dataDir := cmp.Or(b.in.Spec.AgentConfig.DataDir, rke2.DefaultDataDir)
	return path.Join(dataDir, "server", path.Join(elements...))
}

func (b *builder) fault(at *field.Path, err error) {
	b.faults = append(b.faults, Fault{Field: at.String(), Message: err.Error()})
}

// tooLarge returns the faults for data that does not fit in a Secret. It names every object that was read, since
// shrinking any of them may help.
func (b *builder) tooLarge(size int) Faults {
	faults := Faults{{
		Message: fmt.Sprintf("the bootstrap data is %d bytes, and a Secret holds at most %d (1 MiB): "+
			"shrink the files or set gzipUserData", size, corev1.MaxSecretSize),
	}}
	for _, s := range b.sources() {
		faults = append(faults, Fault{Object: &s.Ref, Message: fmt.Sprintf("%s gives %d bytes", s.Ref, s.size())})
	}
	return faults
}
