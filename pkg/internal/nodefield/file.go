// Package nodefield reads the spec's free-form fields, once for admission and rendering alike.
package nodefield

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"unicode/utf8"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/pkg/internal/jinja"
	"github.com/drover-capi/drover/pkg/rke2"
	"github.com/drover-capi/drover/pkg/userdata"
)

// CheckPath refuses a path that cannot name a file. A relative one starts at the root.
func CheckPath(name string) error {
	if path.Join("/", name) == "/" || strings.ContainsRune(name, 0) {
		return fmt.Errorf("%q does not name a file", name)
	}
	return nil
}

// Mode returns a file's permissions. By default, only its owner may read one that is likely to hold credentials.
func Mode(file bootstrapv1.File) (fs.FileMode, error) {
	permissions := file.Permissions
	if permissions == "" {
		name := path.Join("/", file.Path)
		if file.ContentFrom != nil && file.ContentFrom.Secret != nil ||
			name == rke2.RegistriesFile || path.Dir(name) == rke2.ConfigFile+".d" {
			return 0o600, nil
		}
		return 0o644, nil
	}
	mode, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimSpace(permissions), "0o"), 8, 12)
	if err != nil {
		return 0, fmt.Errorf("%q is not an octal mode such as 0644", permissions)
	}
	return fs.FileMode(mode), nil
}

// Content returns a file with the content that data stands for. Its errors never quote data.
func Content(data []byte, encoding bootstrapv1.Encoding) (userdata.File, error) {
	file := userdata.File{Content: data, Encoding: userdata.Encoding(encoding)}
	switch {
	case encoding == "":
		return userdata.File{Content: withFinalNewline(data), Template: true}, nil
	case encoding == bootstrapv1.Gzip:
		file.Content, file.Encoding = base64.StdEncoding.AppendEncode(nil, data), userdata.GzipBase64
	case jinja.Parse(string(data)).Expands():
		file.Template = true // Only the node can decode it.
		return file, nil
	}
	plain, err := file.Unpacked()
	if err != nil {
		return userdata.File{}, errors.New("the content is not valid " + string(encoding) + ": " + err.Error())
	}
	if encoding == bootstrapv1.Base64 {
		return userdata.File{Content: plain}, nil
	}
	return file, nil
}

// withFinalNewline adds a missing final newline, except to empty or binary data.
func withFinalNewline(data []byte) []byte {
	if len(data) == 0 || bytes.HasSuffix(data, []byte("\n")) || !utf8.Valid(data) || bytes.ContainsRune(data, 0) {
		return data
	}
	return append(bytes.Clone(data), '\n')
}
