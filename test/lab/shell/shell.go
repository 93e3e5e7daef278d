// Package shell interprets a machine's scripts. Its only programs are stand-ins, and its only files are the machine's.
package shell

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"github.com/drover-capi/drover/test/lab/disk"
)

// maxCommands ends endless loops and recursion, which would take the whole lab with them.
const maxCommands = 5000

// Program stands in for an executable. An error is printed, and makes the exit status 1.
type Program func(ctx context.Context, call Call) error

// ErrFalse ends a Program with status 1 and no message.
const ErrFalse = interp.ExitStatus(1)

// Call is what a Program is given.
type Call struct {
	// Args does not include the program's name.
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Disk           disk.Disk

	dir string
	env []string
}

// Getenv returns an exported variable.
func (c Call) Getenv(name string) string { return expand.ListEnviron(c.env...).Get(name).String() }

// Abs resolves a path against the working directory, and returns it as the machine sees it.
func (c Call) Abs(path string) string {
	if filepath.IsAbs(path) {
		return c.Disk.Local(path)
	}
	return filepath.Join(c.Disk.Local(c.dir), path)
}

// Shell is one machine's shell.
type Shell struct {
	Disk disk.Disk
	// Programs adds to the common file utilities.
	Programs map[string]Program
	// Trace hears of each program that is run.
	Trace func(command []string)

	commands atomic.Int32
}

// Run interprets a script as /bin/sh would.
func (s *Shell) Run(ctx context.Context, script string, output io.Writer) error {
	call := Call{Stdout: output, Stderr: output, Disk: s.Disk, dir: "/", env: []string{"HOME=/root", "PATH=/usr/bin"}}
	return s.interpret(ctx, syntax.LangPOSIX, []byte(script), call)
}

func (s *Shell) interpret(ctx context.Context, language syntax.LangVariant, script []byte, call Call) error {
	file, err := syntax.NewParser(syntax.Variant(language)).Parse(bytes.NewReader(script), "")
	if err != nil {
		return err
	}
	runner, err := interp.New(
		// The interpreter checks its working directory on the host, and makes its pipes in TMPDIR.
		interp.Dir(s.Disk.Path(call.dir)),
		interp.Env(expand.ListEnviron(append(slices.Clone(call.env), "TMPDIR="+s.Disk.Path("/tmp"))...)),
		interp.Params(call.Args...),
		interp.StdIO(call.Stdin, call.Stdout, call.Stderr),
		interp.CallHandler(s.redirectBuiltin),
		interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return s.exec }),
		interp.OpenHandler(s.open),
		interp.StatHandler(func(_ context.Context, path string, _ bool) (fs.FileInfo, error) { return os.Stat(s.Disk.Path(path)) }),
		interp.ReadDirHandler2(func(_ context.Context, path string) ([]fs.DirEntry, error) { return os.ReadDir(s.Disk.Path(path)) }),
	)
	if err != nil {
		return err
	}
	return runner.Run(ctx, file)
}

// redirectBuiltin rewrites the builtins that would look at the host without asking a handler.
func (s *Shell) redirectBuiltin(ctx context.Context, args []string) ([]string, error) {
	if s.commands.Add(1) > maxCommands {
		return nil, fmt.Errorf("the lab's shell runs at most %d commands", maxCommands)
	}
	args = slices.Clone(args)
	switch name := args[0]; {
	case name == "cd" && len(args) == 2 && args[1] != "-":
		args[1] = s.hostPath(ctx, args[1])
	case name == "test" || name == "[":
		for i := 2; i < len(args); i++ {
			if slices.Contains([]string{"-r", "-w", "-x"}, args[i-1]) {
				args[i] = s.hostPath(ctx, args[i])
			}
		}
	case name == "command" && len(args) == 3 && args[1] == "-v", name == "type" && len(args) == 2:
		args = []string{"which", args[len(args)-1]}
	}
	return args, nil
}

func (s *Shell) hostPath(ctx context.Context, path string) string {
	return s.Disk.Path(Call{Disk: s.Disk, dir: interp.HandlerCtx(ctx).Dir}.Abs(path))
}

func (s *Shell) call(ctx context.Context) Call {
	handler := interp.HandlerCtx(ctx)
	call := Call{Stdin: handler.Stdin, Stdout: handler.Stdout, Stderr: handler.Stderr, Disk: s.Disk, dir: handler.Dir}
	if call.Stdin == nil {
		call.Stdin = strings.NewReader("")
	}
	for name, variable := range handler.Env.Each {
		if variable.Exported && variable.IsSet() {
			call.env = append(call.env, name+"="+variable.String())
		}
	}
	return call
}

func (s *Shell) open(ctx context.Context, path string, flag int, mode os.FileMode) (io.ReadWriteCloser, error) {
	if path == os.DevNull {
		return os.OpenFile(os.DevNull, os.O_RDWR, 0)
	}
	return os.OpenFile(s.hostPath(ctx, path), flag, mode)
}

func (s *Shell) exec(ctx context.Context, args []string) error { return s.run(ctx, args, s.call(ctx)) }

func (s *Shell) run(ctx context.Context, args []string, call Call) error {
	if s.Trace != nil {
		s.Trace(args)
	}
	program := s.find(args[0], call)
	if program == nil {
		fmt.Fprintf(call.Stderr, "%s: not found\n", args[0])
		return interp.ExitStatus(127)
	}
	call.Args = args[1:]
	err := program(ctx, call)
	if _, isStatus := errors.AsType[interp.ExitStatus](err); err == nil || isStatus || ctx.Err() != nil {
		return err
	}
	fmt.Fprintf(call.Stderr, "%s: %s\n", args[0], strings.ReplaceAll(err.Error(), string(s.Disk), ""))
	return ErrFalse
}

func (s *Shell) find(name string, call Call) Program {
	if strings.Contains(name, "/") {
		if s.Disk.Exists(call.Abs(name)) {
			return s.script(call.Abs(name))
		}
		if !slices.Contains([]string{"/bin", "/sbin", "/usr/bin", "/usr/sbin"}, filepath.Dir(name)) {
			return nil
		}
		name = filepath.Base(name)
	}
	switch name {
	case "sh":
		return s.interpreter(syntax.LangPOSIX)
	case "bash":
		return s.interpreter(syntax.LangBash)
	case "env", "sudo":
		return s.env
	case "which":
		return s.which
	}
	if program := s.Programs[name]; program != nil {
		return program
	}
	return utilities[name]
}
