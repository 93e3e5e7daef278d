package shell

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// script runs an executable file of the machine, which must be a shell script.
func (s *Shell) script(path string) Program {
	return func(ctx context.Context, call Call) error {
		info, err := os.Stat(s.Disk.Path(path))
		if err != nil {
			return err
		}
		if info.Mode()&0o111 == 0 {
			return os.ErrPermission
		}
		text, err := s.Disk.Read(path)
		if err != nil {
			return err
		}
		language := syntax.LangPOSIX
		if first, _, _ := bytes.Cut(text, []byte("\n")); bytes.HasPrefix(first, []byte("#!")) && bytes.Contains(first, []byte("bash")) {
			language = syntax.LangBash
		}
		call.Args = append([]string{"--"}, call.Args...)
		return s.interpret(ctx, language, text, call)
	}
}

// interpreter stands for sh or bash, with a script from -c, a file or standard input.
func (s *Shell) interpreter(language syntax.LangVariant) Program {
	return func(ctx context.Context, call Call) error {
		var letters string
		args := call.Args
		for len(args) > 0 && strings.HasPrefix(args[0], "-") {
			letters, args = letters+strings.Trim(args[0], "-"), args[1:]
		}
		var text []byte
		var err error
		switch {
		case strings.Contains(letters, "c") && len(args) == 0:
			return errors.New("-c needs a command")
		case strings.Contains(letters, "c"):
			text, args = []byte(args[0]), args[min(2, len(args)):]
		case strings.Contains(letters, "s") || len(args) == 0:
			text, err = io.ReadAll(call.Stdin)
		default:
			text, err = s.Disk.Read(call.Abs(args[0]))
			args = args[1:]
		}
		if err != nil {
			return err
		}
		call.Args = append([]string{"--"}, args...)
		if options := strings.NewReplacer("c", "", "s", "").Replace(letters); options != "" {
			call.Args = append([]string{"-" + options}, call.Args...)
		}
		return s.interpret(ctx, language, text, call)
	}
}

func (s *Shell) env(ctx context.Context, call Call) error {
	args := call.Args
	for len(args) > 0 && strings.Contains(args[0], "=") {
		call.env, args = append(call.env, args[0]), args[1:]
	}
	if len(args) == 0 {
		_, err := fmt.Fprintln(call.Stdout, strings.Join(call.env, "\n"))
		return err
	}
	return s.run(ctx, args, call)
}

func (s *Shell) which(_ context.Context, call Call) error {
	for _, name := range call.Args {
		if s.find(name, call) == nil {
			return ErrFalse
		}
		if !strings.Contains(name, "/") {
			name = "/usr/bin/" + name
		}
		fmt.Fprintln(call.Stdout, name)
	}
	return nil
}
