package forecast

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pmezard/go-difflib/difflib"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/pkg/nodespec"
	"github.com/drover-capi/drover/pkg/render"
	"github.com/drover-capi/drover/pkg/rke2"
	"github.com/drover-capi/drover/pkg/userdata"
)

const (
	// restPath stands for the commands and everything else that is not a file.
	restPath = "(the rest of the bootstrap data)"
	// maxDiffLines bounds a comparison whose cost grows with the square of the lines.
	maxDiffLines = 20000
)

// compareNodes renders a joining server from each side and compares the results. If the new one cannot be rendered, it
// records that in the observed state.
func (f *ControlPlane) compareNodes(ctx context.Context, edit Edit, observed *state.ControlPlane) error {
	after, err := edit.render(ctx, edit.After)
	var before render.Result
	var errBefore error
	if edit.Before.ControlPlane != nil {
		before, errBefore = edit.render(ctx, edit.Before)
	}
	_, faulty := errors.AsType[render.Faults](err)
	_, faultyBefore := errors.AsType[render.Faults](errBefore)
	if faulty {
		observed.Spec.Unrenderable = err.Error()
	}
	switch {
	case err != nil && !faulty || errBefore != nil && !faultyBefore:
		return errors.Join(err, errBefore)
	case faulty && faultyBefore:
		f.Warnings = append(f.Warnings, "no new server can be rendered: "+err.Error())
		return nil
	case faulty:
		f.Changes = append(f.Changes, Change{
			Field: "bootstrap data", Effect: Blocks, Why: "no new server can be rendered: " + err.Error(),
		})
		return nil
	case faultyBefore:
		f.Changes = append(f.Changes, Change{
			Field: "bootstrap data", Effect: Nothing, Why: "a new server can be rendered again",
		})
		return nil
	}

	f.Files = compareDocuments(before.Document, after.Document)
	for _, ref := range after.StoodIn {
		f.Assumptions = append(f.Assumptions, fmt.Sprintf("%s, which could not be seen, is usable", ref))
	}
	changed, err := changedSources(ctx, before, edit.After.Lookup)
	for _, ref := range changed {
		why := "only later servers get the new content; spec.rollout.after replaces the running ones"
		if observed.Spec.Maintenance.InPlace != "" {
			why = "running servers get the new content with their next update, which spec.rollout.after asks for"
		}
		f.Changes = append(f.Changes, Change{Field: ref.String(), Effect: Nothing, Why: why})
	}
	return err
}

func (e Edit) render(ctx context.Context, side Side) (render.Result, error) {
	spec := &side.ControlPlane.Spec
	endpoint := cmp.Or(side.Cluster.Spec.ControlPlaneEndpoint.Host, "endpoint.invalid")
	server := rke2.ServerSpec{Node: &spec.RKE2ConfigSpec, Server: &spec.ServerConfig}.PinCloudController()
	return render.Node(ctx, render.Input{
		Role: render.Joiner, Version: spec.Version, Namespace: side.ControlPlane.Namespace,
		AnyNamespace: e.AnyNamespace, StandIn: true,
		Spec: spec.RKE2ConfigSpec, Manifests: spec.ManifestsConfigMapReference,
		Server:           nodespec.InEffect(*server, side.ControlPlane.Annotations),
		RegistrationHost: render.RegistrationHost(&spec.SharedSpec),
		Network:          side.Cluster.Spec.ClusterNetwork,
		EndpointHost:     endpoint,
		JoinHost:         cmp.Or(spec.RegistrationAddress, endpoint),
		Tokens:           render.Tokens{Server: "token"},
	}, side.Lookup)
}

// changedSources lists the objects that a node was rendered from and that now hold something else.
func changedSources(ctx context.Context, node render.Result, now render.Lookup) ([]render.Ref, error) {
	sources, err := node.Sources()
	if err != nil {
		return nil, err
	}
	changed, _, err := render.Changed(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{render.SourcesAnnotation: sources}},
		Data:       map[string][]byte{render.DataKey: node.Data},
	}, now)
	return slices.DeleteFunc(changed, func(ref render.Ref) bool { return slices.Contains(node.StoodIn, ref) }), err
}

func compareDocuments(before, after userdata.Document) []File {
	byPath := func(document userdata.Document) map[string]*userdata.File {
		files := map[string]*userdata.File{}
		for i := range document.Files {
			files[document.Files[i].Path] = &document.Files[i]
		}
		return files
	}
	old, next := byPath(before), byPath(after)
	all := maps.Clone(old)
	maps.Copy(all, next)

	var files []File
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if diff := compareFiles(old[path], next[path]); diff != "" {
			files = append(files, File{Path: path, Diff: diff})
		}
	}
	if diff := maskedDiff(string(before.Rest), string(after.Rest), !bytes.Equal(before.Rest, after.Rest)); diff != "" {
		files = append(files, File{Path: restPath, Diff: diff})
	}
	return files
}

// compareFiles returns the difference between two files. A file that does not exist is nil.
func compareFiles(before, after *userdata.File) string {
	var diff strings.Builder
	if was, is := attributes(before), attributes(after); was != is {
		fmt.Fprintf(&diff, "was %s, becomes %s\n", was, is)
	}
	differ := before != nil && after != nil && !bytes.Equal(unpacked(before), unpacked(after))
	return diff.String() + maskedDiff(shown(before), shown(after), differ)
}

func attributes(file *userdata.File) string {
	if file == nil {
		return "absent"
	}
	return fmt.Sprintf("%s %04o", cmp.Or(file.Owner, "root:root"), uint32(file.Mode))
}

func unpacked(file *userdata.File) []byte {
	content, err := file.Unpacked()
	if err != nil {
		// It is decoded on the node, after Jinja.
		return file.Content
	}
	return content
}

// shown is a file's content as text, without what came from Secrets.
func shown(file *userdata.File) string {
	if file == nil {
		return ""
	}
	if file.Masked != nil {
		return string(file.Masked)
	}
	content := unpacked(file)
	if !utf8.Valid(content) || bytes.ContainsRune(content, 0) || bytes.Count(content, []byte("\n")) > maxDiffLines {
		return fmt.Sprintf("(%d bytes, binary or too long to compare, with SHA-256 %x)\n",
			len(content), sha256.Sum256(content))
	}
	return string(content)
}

func unified(before, after string) string {
	lines := func(text string) []string {
		split := slices.Collect(strings.Lines(text))
		if text != "" && !strings.HasSuffix(text, "\n") {
			split[len(split)-1] += "\n\\ No newline at end of file\n"
		}
		return split
	}
	// Writing to memory cannot fail.
	diff, _ := difflib.GetUnifiedDiffString(difflib.UnifiedDiff{A: lines(before), B: lines(after), Context: 2})
	return diff
}
