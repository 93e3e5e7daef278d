// Package userdata turns what a node must get into a cloud-config or an Ignition config.
package userdata

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// maxUnpacked bounds what a compressed file may unpack to.
const maxUnpacked = 64 << 20

// Node is everything that a machine writes and runs to become an RKE2 node.
type Node struct {
	// Files are written before any command runs. Of two with one path, the later wins.
	Files        []File
	PreCommands  []string
	Install      Install
	PostCommands []string
	NTPServers   []string
	Additional   Additional
	Gzip         bool
	Report       *Report
}

// Additional is what the user adds to the document itself.
type Additional struct {
	// Config is a cloud-config, or Butane for Ignition.
	Config string
	// Data holds top-level keys of a cloud-config.
	Data map[string]string
	// Strict makes Butane's warnings errors.
	Strict bool
}

// Encoding is a wrapping of a file's content that the node takes off.
type Encoding string

// The encodings, by cloud-init's names.
const (
	Base64     Encoding = "base64"
	GzipBase64 Encoding = "gzip+base64"
)

// File is one file on the node.
type File struct {
	Path string
	// Owner is "user" or "user:group". Empty means root.
	Owner string
	// Mode holds the Unix permission bits, 07777 at most.
	Mode     fs.FileMode
	Content  []byte
	Encoding Encoding
	// Template lets cloud-init expand its tags in Content. Otherwise it arrives byte for byte.
	Template bool
	// Masked is Content with its secret values hidden, or nil if it holds none.
	Masked []byte
}

// Unpacked returns the content with its encoding taken off.
func (f File) Unpacked() ([]byte, error) {
	if f.Encoding == "" {
		return f.Content, nil
	}
	data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(string(f.Content)), ""))
	if err != nil || f.Encoding == Base64 {
		return data, err
	}
	return gunzip(data)
}

// lastWins drops every file that a later one would overwrite.
func lastWins(files []File) []File {
	var kept []File
	seen := map[string]bool{}
	for _, f := range slices.Backward(files) {
		if f.Path = path.Join("/", f.Path); !seen[f.Path] {
			seen[f.Path] = true
			kept = append(kept, f)
		}
	}
	slices.Reverse(kept)
	return kept
}

func compress(data []byte) ([]byte, error) {
	var out bytes.Buffer
	w, err := gzip.NewWriterLevel(&out, gzip.BestCompression)
	if err != nil {
		return nil, err
	}
	if _, err := w.Write(data); err != nil {
		return nil, err
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

func gunzip(data []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	data, err = io.ReadAll(io.LimitReader(r, maxUnpacked+1))
	if len(data) > maxUnpacked {
		return nil, fmt.Errorf("it unpacks to more than %d MiB", maxUnpacked>>20)
	}
	return data, err
}

// Document is a Node in one format.
type Document struct {
	// Data is what the machine is given.
	Data []byte
	// Files are the files that Data writes, each path once.
	Files []File
	// Rest is what Data does besides: the other keys of the cloud-config, or of the Ignition config.
	Rest []byte
}
