package render_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/pkg/render"
)

const providerID = "provider-id=metal3://{{ ds.meta_data.uuid }}"

func runningNode() render.Input {
	return render.Input{
		Role: render.Joiner, Version: "v1.34.3+rke2r1", Namespace: "site", JoinHost: "localhost",
		Spec: bootstrapv1.RKE2ConfigSpec{
			PreRKE2Commands: []string{"sh /opt/setup.sh"},
			AgentConfig:     bootstrapv1.AgentConfig{Kubelet: &bootstrapv1.ComponentConfig{ExtraArgs: []string{providerID}}},
			Files: []bootstrapv1.File{
				{Path: "/etc/motd", Content: "hello"}, {Path: "/opt/setup.sh", Content: "true"},
				{Path: "/etc/name", Content: "{{ ds.meta_data.name }}"}, {Path: "/etc/rancher/rke2/extra", Content: "x"},
			},
			PrivateRegistriesConfig: bootstrapv1.Registries{Configs: map[string]bootstrapv1.RegistryConfig{
				"registry.example": {AuthSecret: corev1.ObjectReference{Name: "login"}},
			}},
		},
	}
}

func login(context.Context, render.Ref) (map[string][]byte, bool, error) {
	return map[string][]byte{"username": []byte("me"), "password": []byte("new-password")}, true, nil
}

func TestChanges(t *testing.T) {
	const kubeletArg = `option kubelet-arg ["` + providerID + `"] -> ["` + providerID + `","max-pods=200"]`
	for name, tc := range map[string]struct {
		edit    func(*render.Input)
		rotated bool
		want    string
	}{
		"a version changes no file": {edit: func(in *render.Input) { in.Version = "v1.34.4+rke2r1" }},
		"an argument beside a tag": {want: kubeletArg, edit: func(in *render.Input) {
			in.Spec.AgentConfig.Kubelet.ExtraArgs = []string{providerID, "max-pods=200"}
		}},
		"serverConfig": {want: `option etcd-snapshot-retention  -> "9"`, edit: func(in *render.Input) {
			in.Server.Etcd.BackupConfig.Retention = "9"
		}},
		"a file": {want: `write /etc/motd "{{ x }}\n"`, edit: func(in *render.Input) {
			in.Spec.Files[0].Content = "{% raw %}{{ x }}{% endraw %}"
		}},
		"a removed file": {
			edit: func(in *render.Input) { in.Spec.Files = in.Spec.Files[1:] },
			want: "declined: the file /etc/motd is removed, and may have taken the place of one of the image's",
		},
		"a removed file of RKE2's": {
			edit: func(in *render.Input) { in.Spec.Files = in.Spec.Files[:len(in.Spec.Files)-1] },
			want: "remove /etc/rancher/rke2/extra",
		},
		"a changed Secret": {
			rotated: true, edit: func(*render.Input) {},
			want: `write /etc/rancher/rke2/registries.yaml "configs:\n  registry.example:\n    auth:\n      username: me\n      password: new-password\n"`,
		},
		"a command": {
			edit: func(in *render.Input) { in.Spec.PostRKE2Commands = []string{"true"} },
			want: "declined: a change of postRKE2Commands takes effect only at a host's first boot",
		},
		"a script": {
			edit: func(in *render.Input) { in.Spec.Files[1].Content = "false" },
			want: "declined: the file /opt/setup.sh changes, and a command that runs only at first boot names it",
		},
		"a file with a tag": {
			edit: func(in *render.Input) { in.Spec.Files[2].Content += "!" },
			want: "declined: the file /etc/name changes, and has a tag that only cloud-init can expand",
		},
		"an argument with a tag": {
			edit: func(in *render.Input) { in.Spec.AgentConfig.Kubelet = nil },
			want: "declined: RKE2's option kubelet-arg changes in a value that only cloud-init can expand",
		},
		"the node's name": {
			edit: func(in *render.Input) {
				in.Spec.AgentConfig.ExtraConfig = map[string]apiextensionsv1.JSON{"node-name": {Raw: []byte(`"other"`)}}
			},
			want: "declined: a node that has joined cannot change RKE2's option node-name",
		},
		"the data folder, in a drop-in": {
			edit: func(in *render.Input) {
				in.Spec.Files[3] = bootstrapv1.File{Path: "/etc/rancher/rke2/config.yaml.d/a.yaml", Content: "data-dir: /data"}
			},
			want: "declined: a node that has joined cannot change RKE2's option data-dir",
		},
		"a CA": {
			edit: func(in *render.Input) { in.Spec.Files[3].Path = "/var/lib/rancher/rke2/server/tls/server-ca.crt" },
			want: "declined: RKE2 does not start with a change to /var/lib/rancher/rke2/server/tls/server-ca.crt",
		},
	} {
		t.Run(name, func(t *testing.T) {
			to, was := runningNode(), login
			if tc.edit(&to); tc.rotated {
				was = render.Unseen
			}
			change, err := render.Changes(t.Context(), runningNode(), to, was, login)
			var got []string
			if why, declined := errors.AsType[render.NeedsNewHostError](err); declined {
				got = append(got, "declined: "+string(why))
			} else if err != nil {
				t.Fatal(err)
			}
			for _, o := range change.Options {
				got = append(got, fmt.Sprintf("option %s %s -> %s", o.Name, o.From, o.To))
			}
			for _, f := range change.Files {
				if f.Remove {
					got = append(got, "remove "+f.Path)
				} else {
					got = append(got, fmt.Sprintf("write %s %q", f.Path, f.Content))
				}
			}
			if text := strings.Join(got, "; "); text != tc.want {
				t.Errorf("got  %s\nwant %s", text, tc.want)
			}
		})
	}
}

func TestOptionChangeKeepsWhatTheHostHasMadeOfAList(t *testing.T) {
	raw := func(text string) json.RawMessage {
		if text == "" {
			return nil
		}
		return json.RawMessage(text)
	}
	for _, tc := range [][4]string{
		// From, to, on the host, result.
		{`["a","b"]`, `["b","a"]`, `["a","b"]`, `["b","a"]`},
		{`["id={{ ds.x }}","v=1"]`, `["id={{ ds.x }}","v=2"]`, `["id=7","v=1"]`, `["id=7","v=2"]`},
		{``, `["v=2"]`, `"added=by-hand"`, `["added=by-hand","v=2"]`},
		{`["v=1"]`, ``, `["v=1","added=by-hand"]`, `["added=by-hand"]`},
		{`["v=1"]`, ``, `["v=1"]`, ``},
		{``, `["v=2"]`, `["v=2"]`, `["v=2"]`},
		{`"placeholder"`, `"new"`, `"old"`, `"new"`},
	} {
		if got := (render.OptionChange{From: raw(tc[0]), To: raw(tc[1])}).Apply(raw(tc[2])); string(got) != tc[3] {
			t.Errorf("%s -> %s on %s gives %s, not %s", tc[0], tc[1], tc[2], got, tc[3])
		}
	}
}
