// Package manifest reads Kubernetes objects from files, folders and kustomizations, as kubectl would.
package manifest

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/pflag"
)

// MaxSize is the most that Read takes, over all its inputs.
const MaxSize = 64 << 20

var errTooLarge = fmt.Errorf("the input is over the limit of %d MiB", MaxSize>>20)

// Input names the manifests that a command reads.
type Input struct {
	// Paths are files, folders, or "-" for standard input.
	Paths []string
	// Kustomizations are folders that must hold a kustomization.
	Kustomizations []string
	// Envsubst fills ${VARIABLES} from the environment. It is optional, because scripts in a manifest have their own.
	Envsubst bool
}

// AddFlags adds -f, -k and --envsubst.
func (in *Input) AddFlags(flags *pflag.FlagSet) {
	flags.StringArrayVarP(&in.Paths, "filename", "f", nil,
		"A YAML or JSON file, a folder of them, or - for standard input. May be repeated.")
	flags.StringArrayVarP(&in.Kustomizations, "kustomize", "k", nil,
		"A folder with a kustomization, which is built. May be repeated.")
	flags.BoolVar(&in.Envsubst, "envsubst", false, "Fill ${VARIABLES} from the environment, as clusterctl does.")
}

// Require fails if neither the flags nor a command's arguments name any input.
func (in *Input) Require(args []string) error {
	if len(in.Paths)+len(in.Kustomizations)+len(args) == 0 {
		return errors.New("name the manifests: a file or a folder, as an argument or with -f or -k, or - for standard input")
	}
	return nil
}

// source is one file to read, or what one kustomization builds.
type source struct {
	path string
	// found is set for a file that the user did not name, and that may be no manifest at all.
	found bool
	// inside is the path of a found file within the folder that the user named.
	inside string
	// kustomization is set if path is a folder to build.
	kustomization bool

	text []byte
	err  error
}

// Read returns the objects. A file or document that cannot be read gives a Finding, and the rest is still read.
func (in *Input) Read(stdin io.Reader) ([]Object, []Finding) {
	objects, _, findings := in.ReadAll(stdin)
	return objects, findings
}

// ReadAll is Read, and also returns the documents that Read passes over.
func (in *Input) ReadAll(stdin io.Reader) ([]Object, Strays, []Finding) {
	var sources []source
	for _, path := range in.Paths {
		sources = append(sources, expand(path)...)
	}
	for _, path := range in.Kustomizations {
		sources = append(sources, source{path: path, kustomization: true})
	}
	sources = buildKustomizations(sources)

	room := int64(MaxSize)
	for i := range sources {
		s := &sources[i]
		if s.err == nil && !s.kustomization {
			s.text, s.err = s.read(stdin, room)
		}
		if room -= int64(len(s.text)); room < 0 || errors.Is(s.err, errTooLarge) {
			return nil, nil, []Finding{{File: s.name(), Message: errTooLarge.Error()}}
		}
	}
	p := parser{envsubst: in.Envsubst, strays: Strays{}}
	for _, s := range sources {
		if p.file(s); p.values > maxValues {
			return nil, nil, []Finding{{
				File: s.name(), Message: fmt.Sprintf("the input is over the limit of %d values", maxValues),
			}}
		}
	}
	return p.objects, p.strays, p.findings
}

func (s source) name() string {
	if s.path == "-" {
		return "(standard input)"
	}
	return s.path
}

func (s source) read(stdin io.Reader, room int64) ([]byte, error) {
	from := stdin
	if s.path != "-" {
		file, err := os.Open(s.path)
		if err != nil {
			return nil, errors.Unwrap(err) // The finding names the file.
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil && info.Size() > room {
			return nil, errTooLarge
		}
		from = file
	}
	return io.ReadAll(io.LimitReader(from, room+1))
}
