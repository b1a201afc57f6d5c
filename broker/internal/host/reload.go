package host

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/module"
)

// Matches says whether starting the instance again as configured would change nothing.
func (i *Instance) Matches(configured config.Module) bool {
	changes := config.Changes(config.Config{Modules: []config.Module{i.Config}}, config.Config{Modules: []config.Module{configured}})
	return len(changes) == 0 && !i.Down() && maps.Equal(i.files, digestFiles(configured))
}

// WasEditedInto says whether configured has the instance's own Settings value,
// changed since. The old settings, which a failed start would go back to, are then lost.
func (i *Instance) WasEditedInto(configured config.Module) bool {
	return configured.Settings == i.Config.Settings && !maps.EqualFunc(i.values, valuesOf(configured), slices.Equal)
}

// Used says whether it was ever asked to start or stop, and so cannot start.
func (i *Instance) Used() bool { return i.begun.Load() || i.ended.Load() }

// MarkDown records why a stopped instance has no successor.
func (i *Instance) MarkDown(cause error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.down = fmt.Errorf("down until the next reload: %w", cause)
}

// Down says whether MarkDown was called.
func (i *Instance) Down() bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.down != nil
}

// EndSessions ends those that an auth module has admitted or vouched for, and
// refuses the logins that it has checked but that are not committed yet.
func (i *Instance) EndSessions(ctx context.Context) error {
	_, err := i.state.Commit(ctx, module.Change{RevokeAll: true})
	return err
}

func valuesOf(configured config.Module) module.Values {
	if configured.Settings == nil {
		return nil
	}
	return module.ValuesOf(configured.Settings)
}

type digests map[string][sha256.Size]byte

// digestFiles covers the files that a module reads at its start. A `tls` block's
// are left out, as a listener follows them by itself and keeps its connections.
// So is a pinned program, which may change only with its pin.
func digestFiles(configured config.Module) digests {
	found := digests{}
	for key, value := range valuesOf(configured) {
		if strings.HasSuffix(key, "_file") && !strings.HasPrefix(key, "tls.") && len(value) == 1 {
			found.add(value[0])
		}
	}
	if plugin := configured.Plugin; plugin != nil && plugin.Command != "" && plugin.SHA256 == "" {
		if path, err := exec.LookPath(plugin.Command); err == nil {
			found.add(path)
		}
	}
	return found
}

// add skips what is no readable file, such as a pipe that reading would empty.
func (d digests) add(path string) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return
	}
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err == nil {
		d[path] = [sha256.Size]byte(hash.Sum(nil))
	}
}
