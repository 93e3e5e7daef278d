// Package cli holds the bootstrap provider's commands.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/utils/ptr"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/pkg/manifest"
	"github.com/drover-capi/drover/pkg/pki"
	"github.com/drover-capi/drover/pkg/render"
	"github.com/drover-capi/drover/pkg/terminal"
	"github.com/drover-capi/drover/pkg/validate"
)

var errNotRendered = errors.New("nothing was rendered")

type options struct {
	input        manifest.Input
	kinds        []validate.Kind
	role         string
	name         string
	namespace    string
	version      string
	files        bool
	anyNamespace bool
}

// Render returns `drover render`, which applies the defaults of the given kinds.
func Render(kinds ...validate.Kind) *cobra.Command {
	o := options{kinds: kinds}
	cmd := &cobra.Command{
		Use:   "render FILE... --role founder|joiner|worker",
		Short: "Print the bootstrap data that a node would get",
		Long: `Print the bootstrap data that a node would get, without a cluster.

A founder or joiner is rendered from an RKE2ControlPlane or its template, a worker from an
RKE2ConfigTemplate or RKE2Config. The Secrets and ConfigMaps that they name must be in the
input too, and the output holds their values. Placeholders stand for a Secret that SOPS has
encrypted. The CAs and tokens are made for this run only.`,
		Example: "  drover render cluster.yaml --role founder --files\n  drover render -k overlays/prod --role worker",
		Args:    func(_ *cobra.Command, args []string) error { return o.input.Require(args) },
		RunE: func(cmd *cobra.Command, args []string) error {
			o.input.Paths = append(o.input.Paths, args...)
			return o.run(cmd)
		},
	}
	flags := cmd.Flags()
	o.input.AddFlags(flags)
	flags.StringVar(&o.role, "role", "", "The node: founder (the first server), joiner (any later server) or worker.")
	flags.BoolVar(&o.files, "files", false, "Show the data unpacked, file by file.")
	flags.StringVar(&o.name, "name", "",
		"The object to render, as NAME or NAMESPACE/NAME, if the input has several for the role.")
	flags.StringVarP(&o.namespace, "namespace", "n", "default", "The namespace of objects that name none.")
	flags.StringVar(&o.version, "version", "", "The RKE2 version to install, in place of the one in the input.")
	flags.BoolVar(&o.anyNamespace, "allow-cross-namespace-references", false,
		"Follow references to other namespaces, as the manager does with this flag.")
	terminal.CompleteFlag(cmd, "role", string(render.Founder), string(render.Joiner), string(render.Worker))
	return cmd
}

func (o options) run(cmd *cobra.Command) error {
	if !slices.Contains([]render.Role{render.Founder, render.Joiner, render.Worker}, render.Role(o.role)) {
		return fmt.Errorf("--role must be founder, joiner or worker, not %q", o.role)
	}
	objects, findings := o.input.Read(cmd.InOrStdin())
	if manifest.Report(cmd.ErrOrStderr(), append(findings, manifest.Conflicts(objects)...)) > 0 {
		return errNotRendered
	}
	n, err := findNode(cmd.Context(), newCatalog(objects, o.namespace), o)
	if err != nil {
		return errors.New(terminal.EscapeLines(err.Error()))
	}
	if manifest.Report(cmd.ErrOrStderr(), n.findings) > 0 {
		return errNotRendered
	}
	n.addServerDefaults()
	if err := addThrowaways(&n.input); err != nil {
		return err
	}
	result, err := n.render(cmd.Context(), cmd.ErrOrStderr())
	if faults, ok := errors.AsType[render.Faults](err); ok {
		manifest.Report(cmd.ErrOrStderr(), n.locate(faults))
		return errNotRendered
	} else if err != nil {
		return errors.New(terminal.EscapeLines(err.Error()))
	}
	out := cmd.OutOrStdout()
	if o.files {
		return printFiles(out, result)
	}
	if result.Format == bootstrapv1.CloudConfig && ptr.Deref(n.input.Spec.GzipUserData, false) && isTerminal(out) {
		return errors.New("with gzipUserData the data is binary: redirect it, or use --files")
	}
	_, err = out.Write(result.Data)
	return err
}

// render renders the node, with placeholders for the Secrets that are encrypted. Any other missing object is still a
// fault.
func (n *node) render(ctx context.Context, warnings io.Writer) (render.Result, error) {
	result, err := render.Node(ctx, n.input, n.catalog.lookup)
	faults, faulty := errors.AsType[render.Faults](err)
	if !faulty {
		return result, err
	}
	faults = slices.DeleteFunc(faults, func(fault render.Fault) bool {
		return fault.Missing && slices.ContainsFunc(n.catalog.referenced(*fault.Object), manifest.Object.Encrypted)
	})
	if len(faults) > 0 {
		return result, faults
	}
	n.input.StandIn = true
	result, err = render.Node(ctx, n.input, n.catalog.lookup)
	for _, ref := range result.StoodIn {
		for _, object := range n.catalog.referenced(ref) {
			fmt.Fprintln(warnings, object.Warning("it is encrypted, so placeholders stand for its values"))
		}
	}
	return result, err
}

func addThrowaways(in *render.Input) (err error) {
	in.Tokens = render.Tokens{
		Server: render.NewToken(), Bootstrap: render.NewBootstrapToken(), CAHash: render.NewToken() + render.NewToken(),
	}
	in.CAs = map[pki.Purpose]pki.KeyPair{}
	for _, purpose := range in.CAsNeeded() {
		if in.CAs[purpose], err = pki.NewCA(purpose, time.Now()); err != nil {
			return err
		}
	}
	return nil
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) // A descriptor fits an int.
}
