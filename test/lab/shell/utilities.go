package shell

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drover-capi/drover/test/lab/process"
)

var utilities = map[string]Program{
	"base64": encode, "cat": cat, "chmod": chmod, "cp": copyFile, "grep": grep, "mkdir": mkdir, "mv": move, "rm": remove,
	"sha256sum": sha256sum, "sleep": sleep, "tail": tail, "tee": tee, "touch": touch,
}

// Split separates the letters of a call's options from its operands. The options in valued take a value, which is dropped.
func (c Call) Split(valued ...string) (letters string, operands []string) {
	for i := 0; i < len(c.Args); i++ {
		switch arg := c.Args[i]; {
		case slices.Contains(valued, arg):
			i++
		case strings.HasPrefix(arg, "--"):
		case strings.HasPrefix(arg, "-") && arg != "-":
			letters += arg[1:]
		default:
			operands = append(operands, arg)
		}
	}
	return letters, operands
}

func (c Call) each(paths []string, do func(path string) error) error {
	if len(paths) == 0 {
		return errors.New("missing operand")
	}
	var errs []error
	for _, path := range paths {
		errs = append(errs, do(c.Abs(path)))
	}
	return errors.Join(errs...)
}

// read hands over each file's content, or standard input's if there are no files.
func (c Call) read(paths []string, use func(name string, content []byte)) error {
	if len(paths) == 0 {
		content, err := io.ReadAll(c.Stdin)
		use("-", content)
		return err
	}
	return c.each(paths, func(path string) error {
		content, err := c.Disk.Read(path)
		if err == nil {
			use(path, content)
		}
		return err
	})
}

func cat(_ context.Context, c Call) error {
	return c.read(c.Args, func(_ string, content []byte) { fmt.Fprintf(c.Stdout, "%s", content) })
}

// encode never wraps its lines, as with -w0.
func encode(_ context.Context, c Call) error {
	_, paths := c.Split()
	return c.read(paths, func(_ string, content []byte) { fmt.Fprint(c.Stdout, base64.StdEncoding.EncodeToString(content)) })
}

func tail(_ context.Context, c Call) error {
	if len(c.Args) < 2 || c.Args[0] != "-c" && c.Args[0] != "-n" {
		return errors.New("the lab knows only `tail -c N` and `tail -n N`")
	}
	count, err := strconv.Atoi(c.Args[1])
	if err != nil || count < 0 {
		return fmt.Errorf("invalid number: %q", c.Args[1])
	}
	return c.read(c.Args[2:], func(_ string, content []byte) {
		if c.Args[0] == "-c" {
			fmt.Fprintf(c.Stdout, "%s", content[max(0, len(content)-count):])
			return
		}
		lines := slices.Collect(strings.Lines(string(content)))
		fmt.Fprint(c.Stdout, strings.Join(lines[max(0, len(lines)-count):], ""))
	})
}

func sha256sum(_ context.Context, c Call) error {
	return c.read(c.Args, func(name string, content []byte) { fmt.Fprintf(c.Stdout, "%x  %s\n", sha256.Sum256(content), name) })
}

func grep(_ context.Context, c Call) error {
	letters, operands := c.Split()
	if len(operands) == 0 {
		return errors.New("missing pattern")
	}
	expression := operands[0]
	if strings.Contains(letters, "F") {
		expression = regexp.QuoteMeta(expression)
	}
	if strings.Contains(letters, "i") {
		expression = "(?i)" + expression
	}
	pattern, err := regexp.Compile(expression)
	if err != nil {
		return err
	}
	found := false
	err = c.read(operands[1:], func(_ string, content []byte) {
		for line := range strings.Lines(string(content)) {
			if line = strings.TrimSuffix(line, "\n"); pattern.MatchString(line) != strings.Contains(letters, "v") {
				if found = true; !strings.Contains(letters, "q") {
					fmt.Fprintln(c.Stdout, line)
				}
			}
		}
	})
	if err == nil && !found {
		return ErrFalse
	}
	return err
}

func mkdir(_ context.Context, c Call) error {
	letters, paths := c.Split("-m")
	if strings.Contains(letters, "p") {
		return c.each(paths, c.Disk.Mkdir)
	}
	return c.each(paths, func(path string) error { return os.Mkdir(c.Disk.Path(path), 0o750) })
}

func remove(_ context.Context, c Call) error {
	letters, paths := c.Split()
	return c.each(paths, func(path string) error {
		switch {
		case path == "/":
			return errors.New("refusing to remove /")
		case strings.Contains(letters, "f") && !c.Disk.Exists(path):
			return nil
		case strings.ContainsAny(letters, "rR"):
			return c.Disk.Remove(path)
		}
		return os.Remove(c.Disk.Path(path))
	})
}

func touch(_ context.Context, c Call) error {
	return c.each(c.Args, func(path string) error { return c.write(path, os.O_APPEND, nil) })
}

func tee(_ context.Context, c Call) error {
	letters, paths := c.Split()
	content, err := io.ReadAll(io.TeeReader(c.Stdin, c.Stdout))
	if err != nil {
		return err
	}
	flag := os.O_TRUNC
	if strings.Contains(letters, "a") {
		flag = os.O_APPEND
	}
	return c.each(paths, func(path string) error { return c.write(path, flag, content) })
}

// write makes no folders, unlike the Disk's.
func (c Call) write(path string, flag int, content []byte) error {
	file, err := os.OpenFile(c.Disk.Path(path), os.O_WRONLY|os.O_CREATE|flag, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

func copyFile(_ context.Context, c Call) error {
	return c.transfer(func(from, to string) error {
		content, err := c.Disk.Read(from)
		if err != nil {
			return err
		}
		return c.write(to, os.O_TRUNC, content)
	})
}

func move(_ context.Context, c Call) error {
	return c.transfer(func(from, to string) error { return os.Rename(c.Disk.Path(from), c.Disk.Path(to)) })
}

func (c Call) transfer(do func(from, to string) error) error {
	_, paths := c.Split()
	if len(paths) < 2 {
		return errors.New("missing operand")
	}
	target := c.Abs(paths[len(paths)-1])
	return c.each(paths[:len(paths)-1], func(from string) error {
		if info, err := os.Stat(c.Disk.Path(target)); err == nil && info.IsDir() {
			return do(from, filepath.Join(target, filepath.Base(from)))
		}
		return do(from, target)
	})
}

func chmod(_ context.Context, c Call) error {
	if len(c.Args) == 0 {
		return errors.New("missing mode")
	}
	mode, err := strconv.ParseUint(c.Args[0], 8, 32)
	if strings.HasSuffix(c.Args[0], "+x") {
		mode, err = 0o755, nil
	}
	if err != nil {
		return fmt.Errorf("the lab knows only octal modes and +x, not %q", c.Args[0])
	}
	return c.each(c.Args[1:], func(path string) error { return c.Disk.Chmod(path, fs.FileMode(mode)) })
}

func sleep(ctx context.Context, c Call) error {
	duration, err := time.ParseDuration(strings.TrimSuffix(strings.Join(c.Args, ""), "s") + "s")
	if err != nil {
		return err
	}
	return process.Sleep(ctx, duration)
}
