// Package manifest reads Kubernetes objects from files as people save them.
package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// MaxSize is the most that Read takes, over all its inputs.
const MaxSize = 64 << 20

var errTooLarge = fmt.Errorf("the input is over the limit of %d MiB", MaxSize>>20)

// AddFlag adds the required -f flag, whose values are for Read.
func AddFlag(flags *pflag.FlagSet, paths *[]string) {
	flags.StringArrayVarP(paths, "filename", "f", nil, "A YAML or JSON file, a folder of them, or - for standard input. May be repeated.")
	_ = cobra.MarkFlagRequired(flags, "filename") // It fails only for a flag that does not exist.
}

// input is one file to read.
type input struct {
	path string
	// found is set for a file that the user did not name, and that may be no manifest at all.
	found bool
}

// Read returns the objects in files, in folders and their subfolders, and for "-" in stdin.
// A file or document that cannot be read gives a Finding, and the rest is still read.
func Read(paths []string, stdin io.Reader) ([]Object, []Finding) {
	inputs, findings := expand(paths)
	contents := make([][]byte, len(inputs))
	room := int64(MaxSize)
	for i, in := range inputs {
		var err error
		if contents[i], err = in.read(stdin, room); errors.Is(err, errTooLarge) {
			return nil, []Finding{{File: in.name(), Message: err.Error()}}
		} else if err != nil {
			findings = append(findings, fileFinding(in.name(), err))
		}
		room -= int64(len(contents[i]))
	}
	var objects []Object
	for i, in := range inputs {
		p := parser{input: in}
		p.file(contents[i])
		objects, findings = append(objects, p.objects...), append(findings, p.findings...)
	}
	return objects, findings
}

func expand(paths []string) (inputs []input, findings []Finding) {
	for _, path := range paths {
		if info, err := os.Stat(path); path == "-" || err != nil || !info.IsDir() {
			inputs = append(inputs, input{path: path})
			continue
		}
		inside, err := manifestsIn(path)
		if err != nil {
			findings = append(findings, Finding{File: path, Message: err.Error()})
		}
		inputs = append(inputs, inside...)
	}
	return inputs, findings
}

func manifestsIn(folder string) ([]input, error) {
	var inputs []input
	err := fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		hidden := path != "." && strings.HasPrefix(filepath.Base(path), ".")
		switch {
		case err != nil:
			return err
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
			inputs = append(inputs, input{path: filepath.Join(folder, path), found: true})
		}
		return nil
	})
	if err == nil && len(inputs) == 0 {
		err = errors.New("the folder holds no .yaml, .yml or .json file")
	}
	return inputs, err
}

func (in input) name() string {
	if in.path == "-" {
		return "(standard input)"
	}
	return in.path
}

func (in input) read(stdin io.Reader, room int64) ([]byte, error) {
	source := stdin
	if in.path != "-" {
		file, err := os.Open(in.path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil && info.Size() > room {
			return nil, errTooLarge
		}
		source = file
	}
	data, err := io.ReadAll(io.LimitReader(source, room+1))
	if int64(len(data)) > room {
		return nil, errTooLarge
	}
	return data, err
}

func fileFinding(name string, err error) Finding {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return Finding{File: name, Message: err.Error()}
}
