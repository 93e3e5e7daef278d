// Package cli holds the bootstrap provider's commands.
package cli

import (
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
)

var errNotRendered = errors.New("nothing was rendered")

type options struct {
	paths        []string
	role         string
	name         string
	namespace    string
	version      string
	files        bool
	anyNamespace bool
}

// Render returns `drover render`.
func Render() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:   "render -f FILE --role founder|joiner|worker",
		Short: "Print the bootstrap data that a node would get",
		Long: `Print the bootstrap data that a node would get, without a cluster.

A founder or joiner is rendered from an RKE2ControlPlane or its template, a worker from an
RKE2ConfigTemplate or RKE2Config. The Secrets and ConfigMaps that they name must be in the
input too, and the output holds their values. The CAs and tokens are made for this run only.`,
		Example: "  drover render -f cluster.yaml --role founder --files",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	flags := cmd.Flags()
	manifest.AddFlag(flags, &o.paths)
	flags.StringVar(&o.role, "role", "", "The node: founder (the first server), joiner (any later server) or worker.")
	flags.BoolVar(&o.files, "files", false, "Show the data unpacked, file by file.")
	flags.StringVar(&o.name, "name", "", "The object to render, as NAME or NAMESPACE/NAME, if the input has several for the role.")
	flags.StringVarP(&o.namespace, "namespace", "n", "default", "The namespace of objects that name none.")
	flags.StringVar(&o.version, "version", "", "The RKE2 version to install, in place of the one in the input.")
	flags.BoolVar(&o.anyNamespace, "allow-cross-namespace-references", false, "Follow references to other namespaces, as the manager does with this flag.")
	return cmd
}

func (o options) run(cmd *cobra.Command) error {
	if !slices.Contains([]render.Role{render.Founder, render.Joiner, render.Worker}, render.Role(o.role)) {
		return fmt.Errorf("--role must be founder, joiner or worker, not %q", o.role)
	}
	objects, findings := manifest.Read(o.paths, cmd.InOrStdin())
	if manifest.Report(cmd.ErrOrStderr(), findings) > 0 {
		return errNotRendered
	}
	n, err := findNode(cmd.Context(), newCatalog(objects, o.namespace), o)
	if err != nil {
		return errors.New(terminal.EscapeLines(err.Error()))
	}
	if manifest.Report(cmd.ErrOrStderr(), n.findings) > 0 {
		return errNotRendered
	}
	if err := addThrowaways(&n.input); err != nil {
		return err
	}
	result, err := render.Node(cmd.Context(), n.input, n.catalog.lookup)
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

func addThrowaways(in *render.Input) (err error) {
	in.Tokens = render.Tokens{Server: render.NewToken(), Agent: render.NewToken()}
	in.Authorities = map[pki.Purpose]pki.KeyPair{}
	for _, purpose := range in.AuthoritiesNeeded() {
		if in.Authorities[purpose], err = pki.NewCA(purpose, time.Now()); err != nil {
			return err
		}
	}
	return nil
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) // A descriptor fits an int.
}
