package controller_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing/fstest"

	ignition "github.com/coreos/ignition/v2/config/v3_3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/vincent-petithory/dataurl"
	"go.yaml.in/yaml/v2"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

const (
	successMarker = "/run/cluster-api/bootstrap-success.complete"
	installer     = "# the installer\n"
	cisSettings   = "/usr/local/share/rke2/rke2-cis-sysctl.conf"
)

// host boots from bootstrap data. Its disk is in memory and its programs are stand-ins: nothing runs on this machine.
// The disk is mounted noexec, so a script runs only through a shell.
type host struct {
	// document is the parsed cloud-config.
	document map[string]any
	commands []string
	// failing is the start of a command line that fails: always, or only the first failures times.
	failing  string
	failures int
	selinux  string

	mu     sync.Mutex
	disk   fstest.MapFS
	ran    []string
	stderr strings.Builder
}

func newHost(format string, data []byte) *host {
	GinkgoHelper()
	h := &host{disk: fstest.MapFS{}}
	if format == "ignition" {
		h.readIgnition(data)
	} else {
		h.readCloudConfig(data)
	}
	return h
}

func (h *host) readIgnition(data []byte) {
	config, findings, err := ignition.Parse(data)
	Expect(err).NotTo(HaveOccurred())
	Expect(findings.Entries).To(BeEmpty())
	for _, file := range config.Storage.Files {
		Expect(file.Overwrite).To(HaveValue(BeTrue()), "Ignition fails the boot if %s exists", file.Path)
		url, err := dataurl.DecodeString(*file.Contents.Source)
		Expect(err).NotTo(HaveOccurred())
		if file.Contents.Compression != nil {
			reader, err := gzip.NewReader(bytes.NewReader(url.Data))
			Expect(err).NotTo(HaveOccurred())
			url.Data, err = io.ReadAll(reader)
			Expect(err).NotTo(HaveOccurred())
		}
		h.write(file.Path, string(url.Data), fs.FileMode(*file.Mode&0o777))
	}
	_, start, _ := strings.Cut(*config.Systemd.Units[0].Contents, "ExecStart=")
	start, _, _ = strings.Cut(start, "\n")
	h.commands = []string{start}
}

func (h *host) readCloudConfig(data []byte) {
	var config struct {
		Runcmd []string
		Files  []struct{ Path, Permissions, Encoding, Content string } `yaml:"write_files"`
	}
	Expect(yaml.Unmarshal(data, &config)).To(Succeed())
	Expect(yaml.UnmarshalStrict(data, &h.document)).To(Succeed())
	for _, file := range config.Files {
		if file.Encoding == "base64" {
			content, err := base64.StdEncoding.DecodeString(file.Content)
			Expect(err).NotTo(HaveOccurred())
			file.Content = string(content)
		}
		var mode fs.FileMode
		Expect(fmt.Sscanf(file.Permissions, "%o", &mode)).To(Equal(1))
		h.write(file.Path, file.Content, mode)
	}
	h.commands = config.Runcmd
}

func (h *host) write(path, content string, mode fs.FileMode) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.disk[strings.TrimPrefix(path, "/")] = &fstest.MapFile{Data: []byte(content), Mode: mode}
}

// file returns "" for a file that does not exist.
func (h *host) file(path string) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	data, _ := h.disk.ReadFile(strings.TrimPrefix(path, "/"))
	return string(data)
}

func (h *host) options() map[string]any {
	GinkgoHelper()
	var options map[string]any
	Expect(yaml.UnmarshalStrict([]byte(h.file("/etc/rancher/rke2/config.yaml")), &options)).To(Succeed())
	return options
}

// boot runs the commands in one shell, as cloud-init does.
func (h *host) boot() error {
	return h.shell(context.Background(), strings.Join(h.commands, "\n"), expand.ListEnviron())
}

// bootInSeparateShells runs them as Cluster API's Docker provider does.
func (h *host) bootInSeparateShells() error {
	for _, command := range h.commands {
		if err := h.shell(context.Background(), command, expand.ListEnviron()); err != nil {
			return err
		}
	}
	return nil
}

func (h *host) reboot() error {
	delete(h.disk, successMarker[1:])
	h.ran = nil
	return h.boot()
}

// succeed is the command true. A command that is sent to the background never fails the script.
var succeed = &syntax.Stmt{Cmd: &syntax.CallExpr{Args: []*syntax.Word{{Parts: []syntax.WordPart{&syntax.Lit{Value: "true"}}}}}}

func (h *host) shell(ctx context.Context, script string, environment expand.Environ) error {
	parsed, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return err
	}
	// Every stand-in ends at once, so nothing need run in the background, where it would outlast the boot.
	syntax.Walk(parsed, func(node syntax.Node) bool {
		if statement, ok := node.(*syntax.Stmt); ok && statement.Background {
			statement.Background = false
			statement.Cmd = &syntax.BinaryCmd{Op: syntax.OrStmt, X: &syntax.Stmt{Cmd: statement.Cmd}, Y: succeed}
		}
		return true
	})
	runner, err := interp.New(
		interp.Env(environment), interp.Dir("/"), interp.StdIO(nil, io.Discard, sink{h, ""}),
		interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return h.exec }),
		interp.OpenHandler(func(_ context.Context, path string, _ int, _ os.FileMode) (io.ReadWriteCloser, error) {
			h.write(path, "", 0o644)
			return sink{h, path}, nil
		}),
		interp.StatHandler(func(_ context.Context, path string, _ bool) (fs.FileInfo, error) {
			h.mu.Lock()
			defer h.mu.Unlock()
			return h.disk.Stat(strings.TrimPrefix(path, "/"))
		}),
		interp.ReadDirHandler2(func(_ context.Context, path string) ([]fs.DirEntry, error) {
			h.mu.Lock()
			defer h.mu.Unlock()
			return h.disk.ReadDir(strings.Trim(path, "/"))
		}),
	)
	if err != nil {
		return err
	}
	return runner.Run(ctx, parsed)
}

// sink appends to a file, or without a path to the host's standard error.
type sink struct {
	host *host
	path string
}

func (s sink) Read([]byte) (int, error) { return 0, io.EOF }
func (s sink) Close() error             { return nil }

func (s sink) Write(data []byte) (int, error) {
	if s.path == "" {
		s.host.mu.Lock()
		defer s.host.mu.Unlock()
		return s.host.stderr.Write(data)
	}
	s.host.write(s.path, s.host.file(s.path)+string(data), 0o644)
	return len(data), nil
}

func (h *host) exec(ctx context.Context, args []string) error {
	call, line := interp.HandlerCtx(ctx), strings.Join(args, " ")
	var stdin []byte
	if args[0] == "grep" && len(args) == 2 || line == "sh -s -" {
		stdin, _ = io.ReadAll(call.Stdin)
	}
	if args[0] == "sh" && (string(stdin) == installer || h.file(args[1]) == installer) {
		line = "install"
		for _, name := range []string{"INSTALL_RKE2_TYPE", "INSTALL_RKE2_VERSION", "INSTALL_RKE2_ARTIFACT_PATH", "INSTALL_RKE2_AGENT_IMAGES_DIR", "https_proxy"} {
			if value := call.Env.Get(name); value.Exported {
				line += " " + value.String()
			}
		}
	}
	switch {
	case h.record(line):
		return interp.ExitStatus(1)
	case strings.HasPrefix(line, "/bin/sh /") || strings.HasPrefix(line, "/bin/bash /"):
		return h.shell(ctx, h.file(args[1]), call.Env)
	default:
		return h.standIn(strings.Fields(line)[0], args[1:], string(stdin), call.Stdout)
	}
}

// record notes that a command line has run, and reports whether it is to fail.
func (h *host) record(line string) (fails bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ran = append(h.ran, line)
	if fails = h.failing != "" && strings.HasPrefix(line, h.failing); fails {
		if h.failures--; h.failures == 0 {
			h.failing = ""
		}
	}
	return fails
}

func (h *host) standIn(program string, args []string, stdin string, stdout io.Writer) error {
	switch {
	case program == "curl":
		fmt.Fprint(stdout, installer)
	case program == "install":
		h.write(cisSettings, "kernel.panic=10\n", 0o644)
	case program == "cp":
		h.write(args[1], h.file(args[0]), 0o644)
	case program == "sha256sum":
		fmt.Fprintf(stdout, "%x  %s\n", sha256.Sum256([]byte(h.file(args[0]))), args[0])
	case program == "grep" && strings.HasPrefix("^"+stdin, args[0]):
	case program == "grep" && args[0] == "-q" && regexp.MustCompile("(?m)"+args[1]).MatchString(h.file(args[2])):
	case program == "chown" && slices.Contains(h.ran, "useradd "+args[1]):
	case program == "getenforce" && h.selinux != "":
		fmt.Fprintln(stdout, h.selinux)
	case program == "setenforce" && h.selinux != "":
		h.selinux = map[string]string{"0": "Permissive", "1": "Enforcing"}[args[0]]
	case slices.Contains([]string{"systemctl", "mkdir", "groupadd", "useradd", "sysctl", "restorecon", "sleep", "note"}, program):
	default:
		return interp.ExitStatus(127)
	}
	return nil
}

// steps returns the command lines that ran and start with one of the given words.
func (h *host) steps(starts ...string) []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(h.ran), func(line string) bool {
		return !slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(line, start) })
	})
}
