// Package localauth finds the root password that a broker on this machine
// generated, so that the user who started it need not type one.
package localauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/module"
)

const (
	credentialsFile = "root-credentials.json"
	maxFileSize     = 64 << 10
)

// ErrNotLoopback keeps a password that nobody typed from leaving the machine.
var ErrNotLoopback = errors.New("a generated password is sent only to a loopback address")

// Credentials are the root user's.
type Credentials struct {
	Username string `json:"username"`
	Password string `json:"password"`
	// Path is the file that they came from.
	Path string `json:"-"`
}

// Find returns the credentials of the broker that was announced at one of
// addrs, or else those in fallbackDir. Send them only through [Dial].
// Its error says why there is no password.
func Find(addrs []string, fallbackDir string) (Credentials, error) {
	var listeners []netip.AddrPort
	for _, addr := range addrs {
		listeners = append(listeners, loopbackListeners(addr)...)
	}
	if len(listeners) == 0 {
		return Credentials{}, ErrNotLoopback
	}
	dataDir := fallbackDir
	missing := fmt.Errorf("no `galgo serve` of yours runs there, and %s holds no generated one", fallbackDir)
	for _, listener := range listeners {
		if dir, found := servedDir(listener); found {
			dataDir, missing = dir, errors.New("the broker there was configured with one")
			break
		}
	}
	found := Credentials{Path: filepath.Join(dataDir, "modules", "auth.builtin", credentialsFile)}
	err := readJSON(found.Path, &found)
	if errors.Is(err, fs.ErrNotExist) {
		return Credentials{}, missing
	}
	return found, err
}

// Save keeps a generated password where the builtin auth module, whose host is
// given, would keep it. It returns the file's path.
func Save(builtin module.Host, username string, password module.Secret) (string, error) {
	dir, err := builtin.Dir()
	if err != nil {
		return "", err
	}
	content, err := json.Marshal(Credentials{Username: username, Password: string(password)})
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, credentialsFile)
	return path, vfs.ReplaceFile(vfs.OS{}, path, append(content, '\n'))
}

// loopbackListeners returns the loopback addresses that addr may mean.
func loopbackListeners(addr string) []netip.AddrPort {
	host, portText, _ := net.SplitHostPort(addr)
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil
	}
	ipv4 := netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), uint16(port))
	if strings.EqualFold(host, "localhost") {
		return []netip.AddrPort{ipv4, netip.AddrPortFrom(netip.IPv6Loopback(), uint16(port))}
	}
	if ip, err := netip.ParseAddr(host); err == nil && ip.IsLoopback() {
		return []netip.AddrPort{netip.AddrPortFrom(ip, uint16(port))}
	}
	return nil
}

// Dial connects only to loopback, whatever a name resolves to and wherever a
// broker redirects.
func Dial(ctx context.Context, addr string) (net.Conn, error) {
	dialer := net.Dialer{Control: func(_, resolved string, _ syscall.RawConn) error { return requireLoopback(resolved) }}
	return dialer.DialContext(ctx, "tcp", addr)
}

func requireLoopback(resolved string) error {
	if addr, err := netip.ParseAddrPort(resolved); err != nil || !addr.Addr().IsLoopback() {
		return ErrNotLoopback
	}
	return nil
}

func readJSON[T pointer | Credentials](path string, into *T) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	// The decoder's own error could quote a part of a password.
	if json.NewDecoder(io.LimitReader(file, maxFileSize)).Decode(into) != nil {
		return fmt.Errorf("%s is damaged", path)
	}
	return nil
}
