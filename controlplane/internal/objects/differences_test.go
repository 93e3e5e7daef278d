package objects_test

import (
	"reflect"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
)

func newInventory() *objects.Inventory {
	inv := &objects.Inventory{ControlPlane: &controlplanev1.RKE2ControlPlane{}, Cluster: &clusterv1.Cluster{}}
	inv.ControlPlane.Spec.Version = "v1.34.3+rke2r1"
	return inv
}

func serverOf(g Gomega, inv *objects.Inventory) *objects.Server {
	machine, err := objects.NewMachine(inv, &objects.Creation{Name: "a"}, "", nil)
	g.Expect(err).NotTo(HaveOccurred())
	return &objects.Server{Machine: machine, Config: objects.NewConfig(inv, "a")}
}

// eachLeaf calls visit once for each field below a value, with only that field set.
func eachLeaf(path string, value reflect.Value, visit func(path string)) {
	defer value.SetZero()
	switch kind := value.Kind(); {
	case value.Type() == reflect.TypeFor[apiextensionsv1.JSON]():
		value.Set(reflect.ValueOf(apiextensionsv1.JSON{Raw: []byte(`"x"`)}))
	case kind == reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		eachLeaf(path, value.Elem(), visit)
		return
	case kind == reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		eachLeaf(path, value.Index(0), visit)
		return
	case kind == reflect.Map:
		entry := reflect.New(value.Type().Elem()).Elem()
		eachLeaf(path, entry, func(path string) {
			value.Set(reflect.MakeMap(value.Type()))
			value.SetMapIndex(reflect.ValueOf("key"), entry)
			visit(path)
		})
		return
	case kind == reflect.Struct:
		for field, member := range value.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			// Of a reference, only the name is sure to mean something.
			if value.Type().Name() != "ObjectReference" || name == "name" {
				eachLeaf(path+"."+name, member, visit)
			}
		}
		return
	case kind == reflect.Bool:
		value.SetBool(true)
	case kind == reflect.String:
		value.SetString("x")
	default:
		value.SetInt(7)
	}
	visit(path)
}

func TestEveryNodeSettingOutdatesAServer(t *testing.T) {
	g := NewWithT(t)
	inv := newInventory()
	server, spec := serverOf(g, inv), &inv.ControlPlane.Spec
	fields := 0
	check := func(path string) {
		fields++
		differences := objects.Differences(inv.ControlPlane, server)
		if g.Expect(differences).To(HaveLen(1), path) {
			g.Expect(path).To(HavePrefix(differences[0]))
		}
		g.Expect(objects.Differences(inv.ControlPlane, serverOf(g, inv))).To(BeEmpty(), path)
	}
	eachLeaf("spec", reflect.ValueOf(&spec.RKE2ConfigSpec).Elem(), check)
	eachLeaf("spec.serverConfig", reflect.ValueOf(&spec.ServerConfig).Elem(), check)
	g.Expect(fields).To(BeNumerically(">", 100))
}

// If this fails, upgrading Drover would replace every server whose RKE2Config a webhook has edited.
func TestTheConfigDigestNeverChanges(t *testing.T) {
	inv := newInventory()
	inv.ControlPlane.Spec.RKE2ConfigSpec = bootstrapv1.RKE2ConfigSpec{
		Files:           []bootstrapv1.File{{Path: "/etc/motd", Content: "hello"}},
		PreRKE2Commands: []string{"true"},
		AgentConfig:     bootstrapv1.AgentConfig{NodeLabels: []string{"a=b"}, Kubelet: &bootstrapv1.ComponentConfig{ExtraArgs: []string{"v=2"}}},
	}
	NewWithT(t).Expect(objects.NewConfig(inv, "a").Annotations).To(HaveKeyWithValue(controlplanev1.ConfigDigestAnnotation,
		"1eadbadc9a1889ebf2cb3ff1f18fbe54e96b315a6e30bd34ad7429e203bb81a2"))
}

func TestSpellingOutWhatIsInForceOutdatesNoServer(t *testing.T) {
	g, inv := NewWithT(t), newInventory()
	cp, spec := inv.ControlPlane, &inv.ControlPlane.Spec
	cp.Namespace = "fleet"
	cp.Annotations = map[string]string{
		controlplanev1.VerifyS3Annotation: "true", controlplanev1.ServiceDomainAnnotation: "own.example",
	}
	refer := func(namespace string) {
		ref := corev1.ObjectReference{Namespace: namespace, Name: "x"}
		spec.ServerConfig.AuditPolicySecret = &ref
		spec.PrivateRegistriesConfig.Configs = map[string]bootstrapv1.RegistryConfig{"a.example": {AuthSecret: ref}}
	}
	refer("")
	spec.ServerConfig.Etcd.BackupConfig.S3 = &controlplanev1.EtcdS3{Bucket: "b"}
	spec.AgentConfig.ResolvConf = &corev1.ObjectReference{Namespace: "fleet", Name: "x"}
	plain, injected, completed := serverOf(g, inv), serverOf(g, inv), serverOf(g, inv)
	injected.Config.Spec.PreRKE2Commands = []string{"true"}

	refer("fleet")
	completed.Config.Spec = *spec.RKE2ConfigSpec.DeepCopy()
	completed.Config.Spec.PreRKE2Commands = []string{"true"}
	spec.ServerConfig.ClusterDomain, spec.ServerConfig.Etcd.BackupConfig.S3.EnforceSSLVerify = "own.example", true
	before := cp.DeepCopy()
	g.Expect(objects.Differences(cp, plain)).To(BeEmpty())
	g.Expect(objects.Differences(cp, injected)).To(BeEmpty())
	g.Expect(cp).To(Equal(before))

	refer("")
	g.Expect(objects.Differences(cp, completed)).To(BeEmpty())

	refer("theirs")
	cp.Annotations = nil
	g.Expect(objects.Differences(cp, plain)).To(ConsistOf(
		"spec.serverConfig.auditPolicySecret.namespace", "spec.privateRegistriesConfig.configs",
		"spec.serverConfig.clusterDomain", "spec.serverConfig.etcd.backupConfig.s3.enforceSslVerify"))
}

func TestAnUnreadableServerConfigOutdatesAServer(t *testing.T) {
	g := NewWithT(t)
	inv := newInventory()
	server := serverOf(g, inv)
	server.Machine.Annotations[controlplanev1.ServerConfigAnnotation] = "{"
	g.Expect(objects.Differences(inv.ControlPlane, server)).To(ConsistOf("spec.serverConfig"))
}

func TestMachineName(t *testing.T) {
	g := NewWithT(t)
	g.Expect(objects.MachineName("", "prod", "prod-cp")).To(MatchRegexp(`^prod-cp-[a-z0-9]{5}$`))

	long := strings.Repeat("a", 80)
	first, err := objects.MachineName("", "prod", long)
	g.Expect(first, err).To(HaveLen(63))
	g.Expect(objects.MachineName("", "prod", long)).NotTo(Equal(first))

	for template, problem := range map[string]string{
		"{{ .cluster.name }}":         "must contain {{ .random }}",
		"{{ .nothing }}{{ .random }}": "nothing",
		"A_{{ .random }}":             `names like "A_xxxxx"`,
		"{{ .random":                  "unclosed action",
	} {
		g.Expect(objects.MachineName(template, "prod", "cp")).Error().To(MatchError(ContainSubstring(problem)))
	}
}
