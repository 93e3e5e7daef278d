package render_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"hash/crc32"
	"io"
	"path"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"

	ignition "github.com/coreos/ignition/v2/config/v3_3"
	. "github.com/onsi/gomega"
	"github.com/vincent-petithory/dataurl"
	"go.yaml.in/yaml/v2"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"pgregory.net/rapid"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/pkg/render"
)

// seeded checks a property with a seed of the test's own. The flags -rapid.seed and -rapid.checks take precedence.
func seeded(t *testing.T, checks int, property func(*rapid.T)) {
	t.Helper()
	settings := map[string]string{
		"rapid.seed":       fmt.Sprint(crc32.ChecksumIEEE([]byte(t.Name()))),
		"rapid.checks":     strconv.Itoa(checks),
		"rapid.nofailfile": "true",
	}
	flag.Visit(func(given *flag.Flag) { delete(settings, given.Name) })
	for name, value := range settings {
		NewWithT(t).Expect(flag.Lookup(name).Value.Set(value)).To(Succeed())
	}
	rapid.Check(t, property)
}

// anyText is rich in what YAML, Jinja and the shell give a meaning to.
func anyText() *rapid.Generator[string] {
	piece := rapid.OneOf(rapid.StringN(1, 3, -1), rapid.SampledFrom([]string{
		" ", "  ", "\t", "\n", "\n\n", "\r\n", "'", `"`, `\`, "#", " #", ":", ": ", "- ", "? ", "|", ">", "&a", "*a", "!", "%", "@", "`", ",",
		"[", "]", "{", "}", "{{", "}}", "{%", "{#", "$(a)", "---", "...", "<<", "=", "~", "null", "yes", "No", "0644", "1e3", "1:20", "2024-02-29",
		"\x00", "\x1b", "\u0085", "\u00a0", "\u2028", "\ufeff", "😀", "{{ ds.meta_data.id }}", "a", "/", "--",
	}))
	return rapid.Map(rapid.SliceOfN(piece, 1, 6), func(pieces []string) string { return strings.Join(pieces, "") })
}

// readBack parses bootstrap data, and the YAML files within it, with parsers that had no part in writing them.
func readBack(g Gomega, result render.Result) map[any]any {
	document, contents := map[any]any{}, map[string]string{}
	if result.Format == bootstrapv1.Ignition {
		config, _, err := ignition.Parse(result.Data)
		g.Expect(err).NotTo(HaveOccurred())
		for _, file := range config.Storage.Files {
			url, err := dataurl.DecodeString(*file.Contents.Source)
			g.Expect(err).NotTo(HaveOccurred())
			if file.Contents.Compression != nil {
				reader, err := gzip.NewReader(bytes.NewReader(url.Data))
				g.Expect(err).NotTo(HaveOccurred())
				url.Data, err = io.ReadAll(reader)
				g.Expect(err).NotTo(HaveOccurred())
			}
			contents[file.Path] = string(url.Data)
		}
	} else {
		g.Expect(yaml.UnmarshalStrict(result.Data, &document)).To(Succeed(), "%s", result.Data)
		delete(document, "write_files")
		for name, file := range filesOf(g, result.Data) {
			contents[name] = file.Content
		}
	}
	for name, content := range contents {
		var value any = content
		if name == configPath || name == registriesPath {
			g.Expect(yaml.UnmarshalStrict([]byte(content), &value)).To(Succeed(), content)
		}
		document[name] = value
	}
	return document
}

const marker = "xyzzy"

func replaceMarker(value any, text string) any {
	switch v := value.(type) {
	case string:
		return strings.ReplaceAll(v, marker, text)
	case []any:
		out := make([]any, len(v))
		for i := range v {
			out[i] = replaceMarker(v[i], text)
		}
		return out
	case map[any]any:
		out := map[any]any{}
		for key := range v {
			out[replaceMarker(key, text)] = replaceMarker(v[key], text)
		}
		return out
	default:
		return v
	}
}

// textFields returns a way to put text in each place that takes any.
func textFields() map[string]func(string) nodeFields {
	// These have a grammar of their own, or a test below.
	structured := regexp.MustCompile(`^files\[\]\.(path|owner|permissions|content)|(Secret|secret|ConfigMap|Reference|resolvConf)\.|additionalUserData|Checksum`)
	fields := map[string]func(string) nodeFields{
		"a variable's name": func(text string) (f nodeFields) {
			f.AgentConfig.KubeProxy = &bootstrapv1.ComponentConfig{ExtraEnv: map[string]string{text: "1"}}
			return f
		},
		"a mirror's name and pattern": func(text string) (f nodeFields) {
			f.PrivateRegistriesConfig.Mirrors = map[string]bootstrapv1.Mirror{text: {Rewrite: map[string]string{text: "to"}}}
			return f
		},
		"extraConfig": func(text string) (f nodeFields) {
			raw, _ := json.Marshal([]string{text})
			f.Server.ExtraConfig = map[string]apiextensionsv1.JSON{"node-ip": {Raw: raw}}
			return f
		},
	}
	for _, l := range leaves() {
		if l.kind == reflect.TypeFor[string]() && !structured.MatchString(l.path) {
			fields[l.path] = func(text string) nodeFields { return l.with(text) }
		}
	}
	return fields
}

// Text must change the data just as a harmless word does: in the same places, and nowhere else.
func TestAnyTextArrivesIntact(t *testing.T) {
	for name, with := range textFields() {
		t.Run(name, func(t *testing.T) {
			formats := []bootstrapv1.Format{bootstrapv1.CloudConfig, bootstrapv1.Ignition}
			if name == "agentConfig.ntp.servers[]" {
				formats = formats[:1] // Ignition takes it apart.
			}
			seeded(t, 25, func(rt *rapid.T) {
				g := NewWithT(rt)
				text, format := anyText().Draw(rt, "text"), rapid.SampledFrom(formats).Draw(rt, "format")
				role := rapid.SampledFrom(roles[1:]).Draw(rt, "role")
				harmless, err := render.Node(rt.Context(), with(marker).input(role, format), anyObject)
				g.Expect(err).NotTo(HaveOccurred())
				got, err := render.Node(rt.Context(), with(text).input(role, format), anyObject)
				g.Expect(err).NotTo(HaveOccurred())
				g.Expect(readBack(g, got)).To(Equal(replaceMarker(readBack(g, harmless), text)))
			})
		})
	}
}

func TestAnyFileArrivesIntact(t *testing.T) {
	seeded(t, 200, func(rt *rapid.T) {
		g := NewWithT(rt)
		fit := anyText().Filter(func(s string) bool { return !strings.Contains(s, "\x00") })
		name, text, data := fit.Draw(rt, "name"), fit.Draw(rt, "text"), rapid.SliceOf(rapid.Byte()).Draw(rt, "data")
		in := minimal(rapid.SampledFrom(roles).Draw(rt, "role"))
		in.Spec.AgentConfig.Format = rapid.SampledFrom([]bootstrapv1.Format{bootstrapv1.CloudConfig, bootstrapv1.Ignition}).Draw(rt, "format")
		in.Spec.Files = []bootstrapv1.File{
			{Path: "/text/x" + name + "x", Content: text},
			{Path: "/data", Content: base64.StdEncoding.EncodeToString(data), Encoding: bootstrapv1.Base64},
			{Path: "/encoded", Content: base64.StdEncoding.EncodeToString([]byte(text)), Encoding: bootstrapv1.Base64},
			{Path: "/secret", ContentFrom: &bootstrapv1.FileSource{Secret: &bootstrapv1.KeyReference{Name: "site", Key: "text"}}},
		}
		result, err := render.Node(rt.Context(), in, objects{secret("site"): {"text": []byte(text)}}.lookup)
		g.Expect(err).NotTo(HaveOccurred())
		files, ended := readBack(g, result), strings.TrimSuffix(text, "\n")+"\n"
		g.Expect(files).To(HaveKeyWithValue(path.Clean(in.Spec.Files[0].Path), ended))
		g.Expect(files).To(HaveKeyWithValue("/data", string(data)))
		g.Expect(files).To(HaveKeyWithValue("/encoded", text))
		g.Expect(files).To(HaveKeyWithValue("/secret", ended))
	})
}

func TestAnyCredentialIsHiddenFromJinja(t *testing.T) {
	seeded(t, 200, func(rt *rapid.T) {
		g := NewWithT(rt)
		text := anyText().Draw(rt, "text")
		in := minimal(render.Joiner)
		in.Tokens.Server = text
		in.Spec.PrivateRegistriesConfig.Configs = map[string]bootstrapv1.RegistryConfig{"a.test": {AuthSecret: corev1.ObjectReference{Name: "login"}}}
		result, err := render.Node(rt.Context(), in, objects{secret("login"): {"identity-token": []byte(text)}}.lookup)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(string(result.Data)).NotTo(MatchRegexp(`\{[{%#]`))
		files := readBack(g, result)
		g.Expect(files[configPath]).To(HaveKeyWithValue("token", "K10ca::server:"+text))
		g.Expect(files[registriesPath]).To(HaveKeyWithValue("configs", HaveKeyWithValue("a.test", HaveKeyWithValue("auth", HaveKeyWithValue("identity_token", text)))))
	})
}

func TestAnyAdditionalUserDataArrivesIntact(t *testing.T) {
	seeded(t, 200, func(rt *rapid.T) {
		g := NewWithT(rt)
		texts := rapid.SliceOfN(anyText(), 2, 2).Draw(rt, "texts")
		value := []any{map[any]any{"a" + texts[0]: []any{texts[1], 7, true, nil}}, []any{texts[0]}}
		config, err := yaml.Marshal(map[string]any{"users": value})
		g.Expect(err).NotTo(HaveOccurred())
		item, err := yaml.Marshal(value)
		g.Expect(err).NotTo(HaveOccurred())
		for _, additional := range []bootstrapv1.AdditionalUserData{{Config: string(config)}, {Data: map[string]string{"users": string(item)}}} {
			in := minimal(render.Worker)
			in.Spec.AgentConfig.AdditionalUserData = additional
			result, err := render.Node(rt.Context(), in, nil)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(readBack(g, result)["users"]).To(Equal(value), "%s", config)
		}
	})
}
