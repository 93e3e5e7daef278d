// Package disk maps a machine's paths into its own folder.
package disk

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Disk is the absolute path of the folder that stands for a machine's file system. Nothing in the lab makes links,
// so a path that is inside it by name stays inside it.
type Disk string

// Path returns where a path of the machine is on the host. A result maps to itself.
func (d Disk) Path(path string) string {
	return filepath.Join(string(d), d.Local(path))
}

// Local returns a path as the machine sees it.
func (d Disk) Local(path string) string {
	return filepath.Clean("/" + strings.TrimPrefix(filepath.Clean("/"+path)+"/", string(d)+"/"))
}

// Read returns a file's content.
func (d Disk) Read(path string) ([]byte, error) { return os.ReadFile(d.Path(path)) }

// Text returns a file's content without surrounding space, or nothing if it cannot be read.
func (d Disk) Text(path string) string {
	content, _ := d.Read(path)
	return strings.TrimSpace(string(content))
}

// Exists reports whether there is a file or folder.
func (d Disk) Exists(path string) bool {
	_, err := os.Stat(d.Path(path))
	return err == nil
}

// Write replaces a file, and makes its folders.
func (d Disk) Write(path string, content []byte, mode fs.FileMode) error {
	if err := d.Mkdir(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.WriteFile(d.Path(path), content, 0o600); err != nil {
		return err
	}
	return d.Chmod(path, mode)
}

// Chmod sets permissions. The lab's user stands for root, and so always keeps access.
func (d Disk) Chmod(path string, mode fs.FileMode) error {
	return os.Chmod(d.Path(path), mode.Perm()|0o600)
}

// Mkdir makes a folder and its parents.
func (d Disk) Mkdir(path string) error { return os.MkdirAll(d.Path(path), 0o750) }

// Remove removes a file or a tree, if it is there.
func (d Disk) Remove(path string) error { return os.RemoveAll(d.Path(path)) }

// HasAccount reports whether /etc/passwd or /etc/group, as the database says, has the name.
func (d Disk) HasAccount(database, name string) bool {
	return strings.Contains("\n"+d.Text("/etc/"+database), "\n"+name+":")
}

// KernelSetting returns the file that holds a sysctl key's value.
func KernelSetting(key string) string { return "/proc/sys/" + strings.ReplaceAll(key, ".", "/") }
