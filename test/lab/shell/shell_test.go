package shell_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/drover-capi/drover/test/lab/disk"
	"github.com/drover-capi/drover/test/lab/shell"
)

func newShell(t *testing.T) *shell.Shell {
	d := disk.Disk(filepath.Join(t.TempDir(), "root"))
	NewWithT(t).Expect(d.Write("/etc/motd", []byte("hello\n"), 0o644)).To(Succeed())
	return &shell.Shell{Disk: d}
}

func TestScripts(t *testing.T) {
	for name, c := range map[string]struct {
		script, output string
		fails          bool
	}{
		"carries on after an error":     {script: "nope\necho on", output: "nope: not found\non\n"},
		"passes variables down a pipe":  {script: `echo 'echo $V $1' | V=x sh -s - server`, output: "x server\n"},
		"keeps unexported variables":    {script: `V=x; sh -c 'echo "[$V]"'`, output: "[]\n"},
		"changes folder":                {script: "cd /etc && cat motd ../etc/motd", output: "hello\nhello\n"},
		"expands patterns on its disk":  {script: "echo /etc/m*", output: "/etc/motd\n"},
		"tests its own files":           {script: "[ -r /etc/motd ] && [ ! -x /etc/motd ] && [ ! -e /etc/passwd ] && echo yes", output: "yes\n"},
		"finds only stand-ins":          {script: "command -v cat; command -v ls", output: "/usr/bin/cat\n", fails: true},
		"runs an executable script":     {script: "echo 'echo $1' >/s; chmod +x /s; /s one", output: "one\n"},
		"refuses another file":          {script: "/etc/motd", output: "/etc/motd: permission denied\n", fails: true},
		"makes no folder for a copy":    {script: "cp /etc/motd /no/such 2>/dev/null", fails: true},
		"checks a digest":               {script: "sha256sum /etc/mot* | grep -q '^5891b5b5'"},
		"notices a wrong digest":        {script: "sha256sum /etc/mot* | grep -q '^0000'", fails: true},
		"is no bash":                    {script: "list=(a b)", fails: true},
		"has bash on request":           {script: `bash -c 'list=(a b); echo ${list[1]}'`, output: "b\n"},
		"stops at an error if told to":  {script: `sh -ec 'false; echo on'`, fails: true},
		"ends an endless loop":          {script: "while true; do :; done", fails: true},
		"ends an endless recursion too": {script: "f() { f; }; f", fails: true},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			var output strings.Builder
			err := newShell(t).Run(t.Context(), c.script, &output)
			g.Expect(output.String()).To(Equal(c.output))
			g.Expect(err != nil).To(Equal(c.fails), "error: %v", err)
		})
	}
}

// Each script names, as $OUT, a folder that the test has made beside the machine's own.
func TestScriptsStayOnTheMachine(t *testing.T) {
	for _, script := range []string{
		"echo changed >$OUT/file",
		"echo changed >../outside/file",
		"cd ..; cd ..; echo changed >outside/file",
		"cd $OUT; cat file; rm file",
		"cat $OUT/file /../outside/file <../outside/file",
		". $OUT/file",
		"$OUT/file",
		"PATH=$OUT file",
		"sh $OUT/file",
		"mkdir -p $OUT/new ../outside/new",
		"rm -rf $OUT ../outside",
		"cp /etc/motd $OUT/file; mv /etc/motd ../outside/file",
		"echo changed | tee $OUT/file >/dev/null",
		"/usr/bin/touch $OUT/new",
		"[ -e $OUT/file ] && echo leaked; [ -x $OUT/file ] && echo leaked",
	} {
		t.Run("", func(t *testing.T) {
			g := NewWithT(t)
			sh := newShell(t)
			outside := filepath.Join(filepath.Dir(string(sh.Disk)), "outside")
			const content = "#!/bin/sh\necho leaked\n"
			g.Expect(os.Mkdir(outside, 0o700)).To(Succeed())
			g.Expect(os.WriteFile(filepath.Join(outside, "file"), []byte(content), 0o700)).To(Succeed())

			var output strings.Builder
			_ = sh.Run(t.Context(), "OUT='"+outside+"'\n"+script, &output)

			g.Expect(output.String()).NotTo(ContainSubstring("leaked"), script)
			g.Expect(os.ReadDir(outside)).To(HaveLen(1), script)
			g.Expect(os.ReadFile(filepath.Join(outside, "file"))).To(BeEquivalentTo(content), script)
		})
	}
}
