// Package cloudinit reads a cloud-config as cloud-init would, as far as the lab needs: files, users and commands.
package cloudinit

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
	"sigs.k8s.io/yaml"

	"github.com/drover-capi/drover/test/lab/disk"
)

// Config is a cloud-config.
type Config struct {
	BootCommands Script `json:"bootcmd"`
	Files        []File `json:"write_files"`
	Users        []User `json:"users"`
	Commands     Script `json:"runcmd"`
}

// User is the name in an entry of users.
type User string

// UnmarshalJSON implements json.Unmarshaler. An entry is a name, or a mapping that has one.
func (u *User) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(u)) == nil {
		return nil
	}
	return json.Unmarshal(data, &struct {
		Name *string `json:"name"`
	}{(*string)(u)})
}

// File is an entry of write_files.
type File struct {
	Path        string `json:"path"`
	Owner       string `json:"owner"`
	Content     string `json:"content"`
	Encoding    string `json:"encoding"`
	Permissions Mode   `json:"permissions"`
	Append      bool   `json:"append"`
}

// Parse unpacks user data, and fills in the instance's ds.meta_data if it is a template.
func Parse(data []byte, metadata map[string]string) (*Config, error) {
	if bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		var err error
		if data, err = gunzip(data); err != nil {
			return nil, fmt.Errorf("user data: %w", err)
		}
	}
	text := string(data)
	if template, found := strings.CutPrefix(text, "## template: jinja\n"); found {
		var err error
		if text, err = render(template, metadata); err != nil {
			return nil, err
		}
	}
	if !strings.HasPrefix(strings.TrimSpace(text), "#cloud-config") {
		return nil, errors.New("the user data does not start with #cloud-config, and the lab runs no other format")
	}
	document, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("cloud-config: %w", err)
	}
	config := &Config{}
	if err := json.Unmarshal(document, config); err != nil {
		return nil, fmt.Errorf("cloud-config: %w", err)
	}
	return config, nil
}

// Write writes the file to a machine's disk.
func (f File) Write(d disk.Disk) error {
	content, err := f.decode()
	if err != nil {
		return fmt.Errorf("write_files %s: %w", f.Path, err)
	}
	if f.Append {
		old, _ := d.Read(f.Path) // A missing file is empty.
		content = append(old, content...)
	}
	return cmp.Or(d.Write(f.Path, content, cmp.Or(fs.FileMode(f.Permissions), 0o644)), CheckOwner(d, f.Owner))
}

// CheckOwner fails unless the accounts of a user:group exist. The lab's files have no owners besides.
func CheckOwner(d disk.Disk, owner string) error {
	user, group, _ := strings.Cut(owner, ":")
	for database, name := range map[string]string{"passwd": user, "group": group} {
		if strings.Trim(name, "0123456789") != "" && !d.HasAccount(database, name) {
			return fmt.Errorf("unknown user or group: %q", owner)
		}
	}
	return nil
}

func (f File) decode() ([]byte, error) {
	unwrapped := strings.Join(strings.Fields(f.Content), "")
	switch f.Encoding {
	case "", "text/plain":
		return []byte(f.Content), nil
	case "b64", "base64":
		return base64.StdEncoding.DecodeString(unwrapped)
	case "gz", "gzip":
		return gunzip([]byte(f.Content))
	case "gz+b64", "gz+base64", "gzip+b64", "gzip+base64":
		packed, err := base64.StdEncoding.DecodeString(unwrapped)
		if err != nil {
			return nil, err
		}
		return gunzip(packed)
	}
	return nil, fmt.Errorf("unknown encoding %q", f.Encoding)
}

func gunzip(data []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}

// Mode is a file's permissions: octal if written as a string, and taken as it is if written as a number.
type Mode uint32

// UnmarshalJSON implements json.Unmarshaler.
func (m *Mode) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		return json.Unmarshal(data, (*uint32)(m))
	}
	mode, err := strconv.ParseUint(cmp.Or(text, "0"), 8, 32)
	*m = Mode(mode)
	return err
}

// Script is a list of commands, joined into one shell script.
type Script string

// UnmarshalJSON implements json.Unmarshaler. An entry is a line of shell, or a list of words.
func (s *Script) UnmarshalJSON(data []byte) error {
	var entries []json.RawMessage
	if err := json.Unmarshal(data, &entries); err != nil {
		return err
	}
	for i, entry := range entries {
		var line string
		if json.Unmarshal(entry, &line) != nil {
			var words []string
			if json.Unmarshal(entry, &words) != nil {
				return fmt.Errorf("command %d is neither a string nor a list of strings", i+1)
			}
			for _, word := range words {
				quoted, err := syntax.Quote(word, syntax.LangPOSIX)
				if err != nil {
					return err
				}
				line += quoted + " "
			}
		}
		*s += Script(line + "\n")
	}
	return nil
}
