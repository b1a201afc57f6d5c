package hclfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// maxFetched bounds what all calls of env() and file() in one file return.
const maxFetched = 16 << 20

// call is one use of env() or file() in the expression being evaluated.
type call struct {
	// shown is the call as messages may quote it.
	shown string
	text  string
	// missing is why an offline check goes without its result.
	missing string
}

// unavailableError says that a variable or a file is not on this machine.
type unavailableError struct{ error }

func (p *parser) functions() map[string]function.Function {
	return map[string]function.Function{"env": p.function("env", p.readVariable), "file": p.function("file", readFile)}
}

func (p *parser) function(name string, read func(argument, shown string) (string, error)) function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Name: "name", Type: cty.String}},
		Type:   function.StaticReturnType(cty.String),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			argument := args[0].AsString()
			shown := p.conceal(argument)
			made := call{shown: fmt.Sprintf("%s(%q)", name, shown)}
			if p.forApply {
				made.missing = "only `galgo apply` reads " + made.shown
				p.calls = append(p.calls, made)
				return cty.UnknownVal(cty.String), nil
			}
			var err error
			if p.fetched <= maxFetched {
				made.text, err = read(argument, shown)
			}
			if p.fetched += len(made.text); p.fetched > maxFetched {
				return cty.NilVal, fmt.Errorf("env() and file() return more than the limit of %d MiB for one file", maxFetched>>20)
			}
			result := cty.StringVal(made.text)
			if _, unavailable := errors.AsType[unavailableError](err); unavailable && p.Offline {
				made.missing, result, err = err.Error(), cty.UnknownVal(cty.String), nil
			}
			p.calls = append(p.calls, made)
			return result, err
		},
	})
}

// conceal takes the results of inner calls, which may be secrets, out of an argument.
func (p *parser) conceal(argument string) string {
	for _, inner := range p.calls {
		if inner.text != "" {
			argument = strings.ReplaceAll(argument, cty.NormalizeString(inner.text), "${"+strings.ReplaceAll(inner.shown, `"`, "")+"}")
		}
	}
	return argument
}

func (p *parser) readVariable(name, shown string) (string, error) {
	text, set := p.Lookup(name)
	if !set {
		return "", unavailableError{fmt.Errorf("the environment variable %q is not set", shown)}
	}
	return text, nil
}

// readFile returns a file's text without the white space at its end, which
// editors and `echo` add to a password.
func readFile(path, shown string) (string, error) {
	raw, err := readRegular(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return "", unavailableError{fmt.Errorf("cannot read the file %q: %w", shown, failed.Err)}
	}
	var text string
	if err == nil {
		text, _, err = decode(raw)
	}
	if err != nil {
		return "", fmt.Errorf("file(%q): %w", shown, err)
	}
	if text = strings.TrimRight(text, " \t\n"); text == "" {
		// An empty secret would pass for one that is not set.
		return "", unavailableError{fmt.Errorf("the file %q is empty", shown)}
	}
	return text, nil
}

func readRegular(path string) ([]byte, error) {
	// Opening a pipe could wait for ever.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("this is not a regular file")
	}
	return Read(path)
}

// Read returns just enough of a file to tell that it is too large.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxBytes+1))
}
