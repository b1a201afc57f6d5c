package localauth

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/galgo-mq/galgo/sdk/client"
)

// No test here opens a socket: the addresses only name files.

func dataDirWith(t *testing.T, password string) string {
	t.Helper()
	dir := t.TempDir()
	private := filepath.Join(dir, "modules", "auth.builtin")
	content := fmt.Appendf(nil, `{"username":"galgo","password":%q}`, password)
	if err := errors.Join(os.MkdirAll(private, 0o700), os.WriteFile(filepath.Join(private, "root-credentials.json"), content, 0o600)); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestFind(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	fallback := dataDirWith(t, "fallback")
	expect := func(addr, password string) {
		t.Helper()
		if got, err := Find([]string{addr}, fallback); got.Password != password || err != nil {
			t.Errorf("%s: got %q, %v; want %q", addr, got.Password, err, password)
		}
	}
	announce := func(addr, password string) func() {
		t.Helper()
		withdraw, err := Announce("tcp", netip.MustParseAddrPort(addr), dataDirWith(t, password))
		if err != nil {
			t.Fatal(err)
		}
		return withdraw
	}

	withdraw := announce("127.0.0.1:1001", "exact")
	announce("[::]:1002", "wildcard")
	expect("127.0.0.1:1001", "exact")
	expect("localhost:1001", "exact")
	expect("127.0.0.2:1001", "fallback")
	expect("127.0.0.1:1002", "wildcard")
	expect("[::1]:1002", "wildcard")
	expect("quic://127.0.0.1:1001", "fallback") // anyone may have that UDP port
	withdraw()
	expect("127.0.0.1:1001", "fallback")

	path, _ := pointerPath("tcp", netip.MustParseAddrPort("127.0.0.1:1001"))
	for _, content := range []string{"", "{", "{}", fmt.Sprintf(`{"pid":%d,"data_dir":%q}`, math.MaxInt32, dataDirWith(t, "stale"))} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		expect("127.0.0.1:1001", "fallback")
	}

	for _, addr := range []string{"192.0.2.1:1002", "wss://192.0.2.1:1002/localhost:1", "localhost.example:1002", "[2001:db8::1]:1002"} {
		if got, err := Find([]string{addr}, fallback); got.Password != "" || !errors.Is(err, ErrNotLoopback) {
			t.Errorf("%s: got %q, %v", addr, got.Password, err)
		}
	}
}

func TestOnlyLoopbackMayBeDialled(t *testing.T) {
	for addr, allowed := range map[string]bool{"127.0.0.1:1": true, "[::1]:1": true, "192.0.2.1:1": false, "[2001:db8::1]:1": false, "": false} {
		if err := requireLoopback(addr); (err == nil) != allowed {
			t.Errorf("%q: %v", addr, err)
		}
	}
}

func TestOtherTransportsAreConfinedToo(t *testing.T) {
	dials := 0
	confined := Confine([]client.Transport{{Dial: func(context.Context, *url.URL, *tls.Config) (net.Conn, error) {
		dials++
		notLoopback, _ := net.Pipe()
		return notLoopback, nil
	}}})
	for wantDials, host := range []string{"broker.example:1", "localhost:1"} {
		if _, err := confined[0].Dial(t.Context(), &url.URL{Host: host}, nil); !errors.Is(err, ErrNotLoopback) || dials != wantDials {
			t.Errorf("%s: got %v, after %d dials", host, err, dials)
		}
	}
}

func TestFindLooksAtTheOtherNodesOfACluster(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	parent := t.TempDir()
	a, b := filepath.Join(parent, "a"), filepath.Join(parent, "b")
	if err := errors.Join(os.Rename(dataDirWith(t, "of b"), b), os.MkdirAll(filepath.Join(a, "cluster"), 0o700)); err != nil {
		t.Fatal(err)
	}
	if got, err := Find([]string{"127.0.0.1:1"}, a); err == nil {
		t.Errorf("got %q from a directory that is no node's", got.Password)
	}
	if err := os.Mkdir(filepath.Join(b, "cluster"), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, dir := range []string{a, parent} {
		if got, err := Find([]string{"127.0.0.1:1"}, dir); got.Password != "of b" {
			t.Errorf("from %s: got %q, %v", dir, got.Password, err)
		}
	}
}
