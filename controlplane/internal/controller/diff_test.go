package controller_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/cluster-api/util/test/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/cli"
	"github.com/drover-capi/drover/controlplane/internal/webhook"
)

// outcome is what an edit does, whether foretold or seen.
type outcome struct {
	Effect  string
	Actions []string
}

// newValues has a value for each field that the sample of its type does not suit.
var newValues = map[string]string{
	"files":                         "[{path: /etc/motd, content: hello}]",
	"agentConfig.dataDir":           "/data",
	"agentConfig.nodeTaints":        "['a=b:NoSchedule']",
	"agentConfig.cisProfile":        "cis",
	"agentConfig.airGappedChecksum": strings.Repeat("a", 64),
	"agentConfig.loadBalancerPort":  "6445",
	"agentConfig.format":            "ignition",
	"agentConfig.extraConfig":       "{debug: true}",

	"agentConfig.additionalUserData.config": "'timezone: UTC'",
	"privateRegistriesConfig.mirrors":       "{registry.example.com: {endpoint: ['https://mirror.example.com']}}",
	"privateRegistriesConfig.configs":       "{mirror.example.com: {authSecret: {name: sample}}}",

	"machineTemplate.spec.infrastructureRef": "{name: larger}",
	"machineTemplate.spec.readinessGates":    "[{conditionType: Licensed}]",
	"machineTemplate.spec.taints":            "[{key: a, effect: NoSchedule, propagation: Always}]",
	"machineNaming.template":                 "'server-{{ .random }}'",

	"serverConfig.bindAddress":                            "192.0.2.1",
	"serverConfig.advertiseAddress":                       "192.0.2.1",
	"serverConfig.serviceNodePortRange":                   "30000-31000",
	"serverConfig.clusterDNS":                             "10.43.0.11",
	"serverConfig.disableComponents.kubernetesComponents": "[kubeProxy]",
	"serverConfig.disableComponents.pluginComponents":     "[rke2-metrics-server]",
	"serverConfig.cni":                                    "canal",
	"serverConfig.ingressController":                      "[traefik]",
	"serverConfig.etcd.backupConfig.scheduleCron":         "'0 * * * *'",
	"serverConfig.etcd.backupConfig.retention":            "'7'",
	"serverConfig.secretsEncryption.provider":             "secretbox",
	"serverConfig.extraConfig":                            "{write-kubeconfig-mode: '0640'}",

	"registrationMethod":                     "internal-first",
	"rolloutStrategy.type":                   "RollingUpdate",
	"rolloutStrategy.rollingUpdate.maxSurge": "2",
	"remediationStrategy.retryPeriod":        "1m",
	"remediationStrategy.minHealthyPeriod":   "2h",
	"maintenance.windows":                    "[{schedule: '* * * * *', duration: 1h}]",
	"maintenance.inPlace.policy":             "Prefer",
	"maintenance.inPlace.artifactURL":        "https://mirror.example.com",
	"restore":                                "{snapshot: monday, requestedAt: '2026-01-01T00:00:00Z', force: true}",
	"replicas":                               "2",
	"version":                                newVersion,
}

// rolledOut lists the node settings whose rollout is followed to its end, and which later fields build on. Following
// all would take minutes, so for the others the controller only shows that it begins one.
var rolledOut = []string{"agentConfig.dataDir", "privateRegistriesConfig.mirrors", "serverConfig.cni", "serverConfig.etcd.backupConfig.s3.endpoint"}

type specField struct {
	path string
	kind reflect.Type
}

// fieldsOf lists every field down to scalars, lists, maps and references, so that a new one is tried without a word here.
func fieldsOf(path string, kind reflect.Type) []specField {
	if kind.Kind() == reflect.Pointer {
		kind = kind.Elem()
	}
	whole := strings.HasSuffix(kind.Name(), "ObjectReference") || path == "restore"
	if kind.Kind() != reflect.Struct || whole || reflect.PointerTo(kind).Implements(reflect.TypeFor[json.Marshaler]()) {
		return []specField{{path, kind}}
	}
	var fields []specField
	for field := range kind.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		fields = append(fields, fieldsOf(strings.Trim(path+"."+name, "."), field.Type)...)
	}
	return fields
}

func (f specField) newValue() string {
	if value, ok := newValues[f.path]; ok {
		return value
	}
	return map[reflect.Kind]string{
		reflect.String: "sample", reflect.Bool: "true", reflect.Int32: "30", reflect.Slice: "[a=b]", reflect.Map: "{a: b}", reflect.Struct: "{name: sample}",
	}[f.kind.Kind()]
}

func withField(cp *controlPlane, path, value string) *controlPlane {
	GinkgoHelper()
	for _, name := range slices.Backward(strings.Split("spec."+path, ".")) {
		value = "{" + name + ": " + value + "}"
	}
	patch, err := yaml.YAMLToJSON([]byte(value))
	Expect(err).NotTo(HaveOccurred())
	text, err := json.Marshal(cp)
	Expect(err).NotTo(HaveOccurred())
	text, err = jsonpatch.MergePatch(text, patch)
	Expect(err).NotTo(HaveOccurred())
	edited := &controlPlane{}
	Expect(json.Unmarshal(text, edited)).To(Succeed())
	return edited
}

func (o *operator) foretell(args ...string) outcome {
	GinkgoHelper()
	text, status := o.run(cli.Diff(), append(args, "-o", "json")...)
	var diff struct {
		ControlPlanes []struct {
			Effect string
			Steps  []struct{ Action string }
		}
	}
	Expect(json.Unmarshal([]byte(text), &diff)).To(Succeed())
	Expect(diff.ControlPlanes).To(HaveLen(1))
	foretold := outcome{Effect: diff.ControlPlanes[0].Effect}
	for _, step := range diff.ControlPlanes[0].Steps {
		foretold.Actions = append(foretold.Actions, step.Action)
	}
	Expect(status).To(Equal(map[bool]int{false: 1, true: 2}[foretold.Effect == "Refused"]), text)
	return foretold
}

// witness stores a spec past admission, and watches what the controller does about it.
func (o *operator) witness(spec controlplanev1.RKE2ControlPlaneSpec) outcome {
	GinkgoHelper()
	recorder := events.NewFakeRecorder(100)
	o.reconciler.Recorder = recorder
	before := o.machines()
	o.edit(func(cp *controlPlane) {
		cp.Spec = spec
		webhook.Default(cp)
	})
	seen := outcome{Effect: "Nothing"}
	for len(recorder.Events) > 0 {
		seen.Actions = append(seen.Actions, strings.Fields(<-recorder.Events)[1])
	}
	switch was, after := before[0], o.machines(); {
	case len(after) != len(before):
		seen.Effect = "Scales"
	case after[0].Name != was.Name:
		seen.Effect = "Replaces"
	case !equality.Semantic.DeepEqual([]any{was.Spec, was.Labels, was.Annotations}, []any{after[0].Spec, after[0].Labels, after[0].Annotations}):
		seen.Effect = "InPlace"
	}
	return seen
}

// firstAttempt gives the controller one pass over a spec, in which it can change nothing, and returns what it then says.
func (o *operator) firstAttempt(spec controlplanev1.RKE2ControlPlaneSpec) *metav1.Condition {
	GinkgoHelper()
	cp := o.controlPlane()
	old := cp.Spec
	update(o.site, cp, func(cp *controlPlane) { cp.Spec = spec })
	o.intercept = func(client.Object, func() error) error { return errors.New("held back") }
	o.reconcile()
	o.intercept = nil
	cp = o.controlPlane()
	update(o.site, cp, func(cp *controlPlane) { cp.Spec = old })
	return conditions.Get(cp, controlplanev1.WaitingCondition)
}

func (o *operator) createSamples() {
	keys := map[string]string{"encryptionKey": strings.Repeat("k", 32)}
	for key := range strings.FieldsSeq("username password endpoint ca.pem audit-policy.yaml aws_access_key_id aws_secret_access_key " +
		"resolv.conf cloud-config credential-config.yaml credential-provider-binaries") {
		keys[key] = "sample"
	}
	o.create(&corev1.Secret{ObjectMeta: o.named("sample"), StringData: keys}, &corev1.ConfigMap{ObjectMeta: o.named("sample"), Data: keys},
		builder.InfrastructureMachineTemplate(o.namespace, "larger").WithSpecFields(map[string]any{"spec.template.spec.size": "l"}).Build())
}

var _ = Describe("drover diff", Label("status"), func() {
	It("foretells, live and offline, what the controller does about each field of the spec", func(ctx SpecContext) {
		o := newOperator(ctx, replicas(1))
		o.createSamples()
		var refused []string
		fields := fieldsOf("", reflect.TypeFor[controlplanev1.RKE2ControlPlaneSpec]())
		AddReportEntry("fields", len(fields))
		for _, field := range fields {
			value := field.newValue()
			if field.path == "rollout.after" {
				due := o.machines()[0].CreationTimestamp.Add(time.Second)
				time.Sleep(time.Until(due))
				value = "'" + due.Format(time.RFC3339) + "'"
			}
			By("setting " + field.path + " to " + value)
			old := o.controlPlane()
			next := withField(old, field.path, value)
			optsIn := next.Spec.Maintenance.InPlace != controlplanev1.InPlace{}
			if optsIn {
				next.Spec.Maintenance.InPlace.Policy = controlplanev1.PreferInPlace
			}
			foretold := o.foretell("-f", manifestOf(next))
			Expect(o.foretell("-f", manifestOf(next), "--from", manifestOf(old))).To(Equal(foretold), "offline, for %s", field.path)

			switch {
			case foretold.Effect == "Refused":
				refused = append(refused, field.path)
				Expect(o.firstAttempt(next.Spec)).To(waitFor(controlplanev1.WaitCriticalSettingChange, field.path))
			case foretold.Effect == "Replaces" && strings.Contains(field.path, "Config.") && !slices.Contains(rolledOut, field.path):
				Expect(o.firstAttempt(next.Spec)).To(waitFor(controlplanev1.WaitStepFailed, "could not create a Machine"), field.path)
				Expect(foretold.Actions).To(Equal([]string{"CreateMachine", "DeleteMachine", "ReleaseMachine"}), field.path)
			default:
				Expect(o.witness(next.Spec)).To(Equal(foretold), field.path)
				Expect(o.waiting()).To(beAtRest(), field.path)
			}
			if optsIn {
				// The later fields are to be tried without the updater, which needs hosts.
				Expect(o.witness(old.Spec)).To(Equal(outcome{Effect: "Nothing"}), field.path)
			}
		}
		Expect(refused).To(ConsistOf("serverConfig.cloudProviderName", "serverConfig.clusterDNS", "serverConfig.clusterDomain", "serverConfig.secretsEncryption.provider",
			"serverConfig.secretsEncryption.encryptionKeySecret", "serverConfig.embeddedRegistry", "serverConfig.supervisorMetrics"))
	})

	It("goes by the servers: taking back a change that has not begun replaces nothing", func(ctx SpecContext) {
		o := newOperator(ctx, replicas(1))
		old := o.controlPlane()
		o.edit(func(cp *controlPlane) { cp.Spec.MachineTemplate.Spec.InfrastructureRef.Name = "typo" })
		Expect(o.foretell("-f", manifestOf(old))).To(Equal(outcome{Effect: "Nothing"}))
		Expect(o.witness(old.Spec)).To(Equal(outcome{Effect: "Nothing"}))
	})

	It("waits for a template that is missing, and finds one among the files", func(ctx SpecContext) {
		o := newOperator(ctx, replicas(1))
		next := withField(o.controlPlane(), "machineTemplate.spec.infrastructureRef.name", "larger")
		text, _ := o.run(cli.Diff(), "-f", manifestOf(next))
		Expect(text).To(And(ContainSubstring("TemplateMissing"), Not(ContainSubstring("STEP"))))
		template := builder.InfrastructureMachineTemplate(o.namespace, "larger").Build()
		Expect(o.foretell("-f", manifestOf(next, template)).Actions).To(Equal([]string{"CreateMachine", "DeleteMachine", "ReleaseMachine"}))
	})

	It("merges as kubectl apply does: only what was applied before can be taken away", func(ctx SpecContext) {
		o := newOperator(ctx, replicas(1), func(cp *controlPlane) {
			cp.Spec.PreRKE2Commands, cp.Spec.PostRKE2Commands = []string{"applied"}, []string{"patched"}
			cp.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: `{"apiVersion":"controlplane.cluster.x-k8s.io/v1beta2",` +
				`"kind":"RKE2ControlPlane","spec":{"preRKE2Commands":["applied"]}}`}
		})
		next := o.controlPlane()
		next.Annotations, next.Spec.PreRKE2Commands, next.Spec.PostRKE2Commands = nil, nil, nil
		text, _ := o.run(cli.Diff(), "-f", manifestOf(next))
		Expect(text).To(And(ContainSubstring("spec.preRKE2Commands"), Not(ContainSubstring("spec.postRKE2Commands"))))
	})

	It("follows a Secret alone to the control plane", func(ctx SpecContext) {
		o := newOperator(ctx, replicas(1))
		text, status := o.run(cli.Diff(), "-f", manifestOf(o.controlPlane(), o.cluster()))
		Expect(text).To(ContainSubstring("1 does not change"))
		Expect(status).To(BeZero())

		rotated := &corev1.Secret{ObjectMeta: o.named("datastore"), StringData: map[string]string{"endpoint": "postgres://robot:hunter2@127.0.0.1"}}
		text, status = o.run(cli.Diff(), "-f", manifestOf(rotated))
		Expect(status).To(Equal(1))
		Expect(text).To(And(ContainSubstring("Secret "+o.namespace+"/datastore"), ContainSubstring("a masked value changes"), Not(ContainSubstring("hunter2"))))
	})

	It("merges as Flux does if Flux applied the object, and stores nothing", Label("operations"), func(ctx SpecContext) {
		o := newOperator(ctx, replicas(1))
		const head = "{apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: RKE2ControlPlane, "
		const kept = "rolloutStrategy: {}, version: " + oldVersion
		applied := head + "metadata: {name: prod, labels: {kustomize.toolkit.fluxcd.io/name: fleet}}, spec: {" + kept + ", preRKE2Commands: [date]}}"
		Expect(env.Client.Patch(ctx, o.controlPlane(), client.RawPatch(types.ApplyPatchType, []byte(applied)), client.FieldOwner("kustomize-controller"))).To(Succeed())
		o.settle()
		stored := o.controlPlane()

		text, status := o.run(cli.Diff(), file([]byte(head+"metadata: {name: prod}, spec: {"+kept+", preRKE2Commands: [date]}}")))
		Expect(status).To(BeZero(), text)
		text, _ = o.run(cli.Diff(), file([]byte(head+"metadata: {name: prod}, spec: {"+kept+"}}")))
		Expect(text).To(And(MatchRegexp(`spec.preRKE2Commands .* replaces servers`), Not(ContainSubstring("spec.serverConfig"))))
		Expect(o.controlPlane()).To(Equal(stored))

		text, status = o.run(cli.Diff(), file([]byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: b}}")))
		Expect(text).To(ContainSubstring("ConfigMap " + o.namespace + "/a: it is new"))
		Expect(status).To(Equal(1))
		Expect(env.Client.Get(ctx, client.ObjectKey{Namespace: o.namespace, Name: "a"}, &corev1.ConfigMap{})).NotTo(Succeed())
	})

	It("gives the API server's refusals, and never a Secret's values", Label("operations"), func(ctx SpecContext) {
		o := newOperator(ctx, replicas(1))
		const cluster = "{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: prod}, spec: {pasued: true}}"
		for range 2 {
			text, status := o.run(cli.Diff(), file([]byte(cluster)))
			Expect(text).To(MatchRegexp(`Cluster \S+/prod .* refused: .*pasued`))
			Expect(status).To(Equal(2))
			// The second time, it is applied on the server's side.
			Expect(env.Client.Patch(ctx, o.cluster(), client.RawPatch(types.ApplyPatchType, []byte(strings.Replace(cluster, "pasued: true", "paused: false", 1))),
				client.FieldOwner("argocd-controller"))).To(Succeed())
		}

		text, status := o.run(cli.Diff(), file([]byte("{apiVersion: v1, kind: Secret, metadata: {name: datastore}, stringData: {endpoint: hunter2}, typo: 1}")))
		Expect(text).To(And(MatchRegexp(`Refused:\n  Secret \S+/datastore`), Not(ContainSubstring("hunter2"))))
		Expect(status).To(Equal(2))

		text, status = o.run(cli.Diff(), file([]byte("{apiVersion: v1, kind: Secret, metadata: {name: datastore}, data: {endpoint: 'ENC[]'}, sops: {mac: 'ENC[]'}}")))
		Expect(text).To(ContainSubstring("which is encrypted in the files, stays as it is"))
		Expect(status).To(BeZero())
	})
})
