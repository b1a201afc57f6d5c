package plugins

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/plugin/bridge"
)

// Program says what to run, and for which block.
type Program struct {
	Kind module.Kind
	Name string
	// Command is empty for the broker's own program.
	Command string
	Args    []string
	Env     map[string]module.Secret
	// SHA256, unless empty, is in hexadecimal.
	SHA256 string
}

func (p Program) id() string { return string(p.Kind) + "." + p.Name }

func (p Program) String() string {
	if p.Command == "" {
		return "the child process"
	}
	return "the plugin " + p.Command
}

// inherited are the broker's variables that a plugin gets too. None is a secret.
var inherited = []string{"PATH", "HOME", "TMPDIR", "TZ", "LANG", "LC_ALL", "SSL_CERT_FILE", "SSL_CERT_DIR"}

// command checks the program anew each time, as its file may have been replaced.
func (p Program) command() (*exec.Cmd, error) {
	cmd := &exec.Cmd{Args: slices.Concat([]string{p.Command}, p.Args), Env: []string{}}
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	for name, value := range p.Env {
		cmd.Env = append(cmd.Env, name+"="+string(value))
	}
	var err error
	switch {
	case p.Command != "":
		cmd.Path, err = p.locate()
	case os.Getenv(bridge.ModuleVariable) != "":
		err = errors.New("this process was to serve a module, and starts a broker instead: call plugin.ServeIfChild first")
	default:
		cmd.Path, err = ownProgram()
		cmd.Args = []string{os.Args[0], "plugin", p.id()} // for ps
		cmd.Env = append(cmd.Env, bridge.ModuleVariable+"="+p.id())
	}
	if err == nil && p.SHA256 != "" {
		err = p.verify(cmd.Path)
	}
	return cmd, err
}

func (p Program) locate() (string, error) {
	path, err := exec.LookPath(p.Command)
	if err == nil {
		return path, nil
	}
	switch info, statErr := os.Stat(p.Command); {
	case !strings.Contains(p.Command, "/"):
		return "", fmt.Errorf("%v is not on the PATH; write ./%s for a file here", p, p.Command)
	case errors.Is(statErr, fs.ErrNotExist):
		return "", fmt.Errorf("%v does not exist", p)
	case statErr != nil:
		return "", fmt.Errorf("%v cannot be reached: %w", p, errors.Unwrap(statErr))
	case info.IsDir():
		return "", fmt.Errorf("%v is a directory", p)
	}
	return "", fmt.Errorf("%v is not executable; see chmod +x", p)
}

func (p Program) verify(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("%v cannot be read for its checksum: %w", p, err)
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return fmt.Errorf("%v cannot be read for its checksum: %w", p, err)
	}
	if sum := hex.EncodeToString(hash.Sum(nil)); !strings.EqualFold(sum, p.SHA256) {
		return fmt.Errorf("%v was not run: its sha256 is %s, not %s", p, sum, p.SHA256)
	}
	return nil
}

// ownProgram is the one that runs now, on Linux even if an upgrade has replaced its file.
func ownProgram() (string, error) {
	const running = "/proc/self/exe"
	path, err := os.Executable()
	if original, statErr := os.Stat(running); statErr == nil {
		if present, _ := os.Stat(path); !os.SameFile(original, present) {
			return running, nil
		}
	}
	return path, err
}
