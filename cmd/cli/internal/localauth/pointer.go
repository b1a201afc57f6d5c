package localauth

import (
	"encoding/json"
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// pointer is a file that leads from a listening address to a data directory.
// It holds no secret.
type pointer struct {
	PID     int    `json:"pid"`
	DataDir string `json:"data_dir"`
}

// Announce records that this process serves dataDir at addr. Call withdraw
// before giving up the address, so that it cannot remove a successor's record.
func Announce(scheme string, addr netip.AddrPort, dataDir string) (withdraw func(), err error) {
	path, err := pointerPath(scheme, addr)
	if err != nil {
		return nil, err
	}
	content, err := json.Marshal(pointer{os.Getpid(), dataDir})
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	if err := os.WriteFile(path, content, 0o600); err != nil {
		return nil, err
	}
	return func() { _ = os.Remove(path) }, nil
}

// servedDir returns the data directory of this user's broker at addr.
func servedDir(scheme string, addr netip.AddrPort) (string, bool) {
	for _, listener := range []netip.AddrPort{addr, netip.AddrPortFrom(netip.IPv4Unspecified(), addr.Port())} {
		var p pointer
		if path, err := pointerPath(scheme, listener); err == nil && readJSON(path, &p) == nil && isOurs(p.PID) {
			return p.DataDir, true
		}
	}
	return "", false
}

// isOurs is false once a killed broker has left its pointer behind, when
// anyone may have taken its port.
func isOurs(pid int) bool {
	if pid <= 0 {
		return false
	}
	process, err := os.FindProcess(pid)
	if err != nil {
		return false
	}
	defer func() { _ = process.Release() }()
	return process.Signal(syscall.Signal(0)) == nil
}

func pointerPath(scheme string, addr netip.AddrPort) (string, error) {
	state := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(state) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", errors.New("there is no home directory")
		}
		state = filepath.Join(home, ".local", "state")
	}
	host := strings.ReplaceAll(addr.Addr().Unmap().String(), ":", "_")
	if addr.Addr().IsUnspecified() {
		host = "any"
	}
	return filepath.Join(state, "galgo", "brokers", scheme+"-"+host+"-"+strconv.Itoa(int(addr.Port()))+".json"), nil
}
