package render

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/pkg/internal/yamldoc"
	"github.com/drover-capi/drover/pkg/rke2"
)

var unsafeInFolderName = regexp.MustCompile(`^\.|[^A-Za-z0-9.-]`)

func (b *builder) registries() {
	registries := b.in.Spec.PrivateRegistriesConfig
	var configs, document yamldoc.Map
	for _, name := range slices.Sorted(maps.Keys(registries.Configs)) {
		at := field.NewPath("privateRegistriesConfig", "configs").Key(name)
		config := registries.Configs[name]
		var entry yamldoc.Map
		entry.Add("auth", login(b.open(Secret, &config.AuthSecret, at.Child("authSecret"))))
		entry.Add("tls", b.registryTLS(config.TLS, tlsFolder(registries, name), at.Child("tls", "tlsConfigSecret")))
		configs.Set(name, entry)
	}
	document.Add("mirrors", yamldoc.Sorted(registries.Mirrors, mirror))
	document.Add("configs", configs)
	b.writeYAML(rke2.RegistriesFile, document)
}

func mirror(m bootstrapv1.Mirror) yamldoc.Value {
	var entry yamldoc.Map
	entry.Add("endpoint", yamldoc.Texts(m.Endpoint))
	entry.Add("rewrite", yamldoc.Sorted(m.Rewrite, func(to string) yamldoc.Value { return yamldoc.Text(to) }))
	return entry
}

func login(from *reference) yamldoc.Map {
	var auth yamldoc.Map
	if from == nil {
		return auth
	}
	token := from.has("identity-token")
	if token {
		auth.Add("identity_token", yamldoc.Secret(from.text("identity-token")))
	}
	for _, key := range []string{"username", "password"} {
		if !token || from.has(key) {
			auth.Add(key, yamldoc.Secret(from.text(key)))
		}
	}
	return auth
}

func (b *builder) registryTLS(config bootstrapv1.RegistryTLS, folder string, at *field.Path) yamldoc.Map {
	var tls yamldoc.Map
	if config.InsecureSkipVerify {
		tls.Set("insecure_skip_verify", yamldoc.Bool(true))
	}
	from := b.open(Secret, &config.TLSConfigSecret, at)
	if from == nil {
		return tls
	}
	client := from.has("tls.crt") || from.has("tls.key")
	if from.has("ca.crt") || !client && !config.InsecureSkipVerify {
		tls.Set("ca_file", yamldoc.Text(b.copyConfig(from, "ca.crt", path.Join(folder, "ca.crt"), 0o644)))
	}
	if client {
		tls.Set("cert_file", yamldoc.Text(b.copyConfig(from, "tls.crt", path.Join(folder, "tls.crt"), 0o644)))
		tls.Set("key_file", yamldoc.Text(b.copyConfig(from, "tls.key", path.Join(folder, "tls.key"), 0o600)))
	}
	return tls
}

// tlsFolder returns the folder for a registry's TLS files. It is "tls", where users' scripts look, unless another
// registry's files would collide there.
func tlsFolder(registries bootstrapv1.Registries, name string) string {
	own := registries.Configs[name].TLS.TLSConfigSecret
	for _, other := range registries.Configs {
		if ref := other.TLS.TLSConfigSecret; ref.Name != "" && ref != own {
			return "tls/" + unsafeInFolderName.ReplaceAllStringFunc(name, func(s string) string {
				return fmt.Sprintf("_%x", s)
			})
		}
	}
	return "tls"
}
