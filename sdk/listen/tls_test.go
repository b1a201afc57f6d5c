package listen

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/galgo-mq/galgo/sdk/listen/tlstest"
)

func TestValidateTLS(t *testing.T) {
	must(t, (*TLS)(nil).Validate())
	for block, mistake := range map[TLS]string{
		{CertFile: "absent", KeyFile: "absent"}:                                  "",
		{CertFile: "c", KeyFile: "k", ClientCAFile: "a", ClientAuth: "optional"}: "",
		{KeyFile: "k"}:  "tls.cert_file: ",
		{CertFile: "c"}: "tls.key_file: ",
		{CertFile: "c", KeyFile: "k", ClientAuth: "required"}:               "tls.client_auth: needs client_ca_file",
		{CertFile: "c", KeyFile: "k", ClientCAFile: "a", ClientAuth: "yes"}: "tls.client_auth: must be",
	} {
		if err := block.Validate(); (err == nil) != (mistake == "") || err != nil && !strings.HasPrefix(err.Error(), mistake) {
			t.Errorf("%+v: got %v", block, err)
		}
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return content
}

func TestFilesAreReadAsEditorsSaveThem(t *testing.T) {
	authority := tlstest.NewAuthority(t)
	server, other := authority.Issue(t, "server"), authority.Issue(t, "other")
	certificate, key := read(t, server.CertFile), read(t, server.KeyFile)
	file := func(parts ...[]byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		must(t, os.WriteFile(path, slices.Concat(parts...), 0o600))
		return path
	}
	both := file(key, certificate)
	for block, mistake := range map[TLS]string{
		{CertFile: file([]byte("\uFEFF"), bytes.ReplaceAll(certificate, []byte("\n"), []byte("\r\n"))), KeyFile: file(bytes.TrimSpace(key))}: "",
		{CertFile: both, KeyFile: both}:                                         "",
		{CertFile: both + ".absent", KeyFile: both}:                             "tls.cert_file: open ",
		{CertFile: both, KeyFile: t.TempDir()}:                                  "tls.key_file: read ",
		{CertFile: file(), KeyFile: both}:                                       "not a whole PEM file",
		{CertFile: file(certificate, certificate[:100]), KeyFile: both}:         "not a whole PEM file",
		{CertFile: file(make([]byte, maxPEMSize+1)), KeyFile: both}:             "larger than 1 MiB",
		{CertFile: both, KeyFile: other.KeyFile}:                                "not a certificate and its key",
		{CertFile: server.KeyFile, KeyFile: server.CertFile}:                    "not a certificate and its key",
		{CertFile: server.CertFile, KeyFile: both, ClientCAFile: other.KeyFile}: "holds no certificate",
	} {
		keys, err := WatchKeys(newFakeHost(), block)
		if err == nil {
			keys.Close()
		}
		if (err == nil) != (mistake == "") || err != nil && !strings.Contains(err.Error(), mistake) {
			t.Errorf("%+v: got %v, want %q", block, err, mistake)
		}
	}
}

// servedName connects, and returns the common name that the listener shows.
func servedName(t *testing.T, listener *scriptedListener, authority *tlstest.Authority) string {
	t.Helper()
	near, far := net.Pipe()
	defer near.Close()
	listener.conns <- far
	conn := tls.Client(near, &tls.Config{RootCAs: authority.Pool, ServerName: "localhost"})
	must(t, conn.Handshake())
	return conn.ConnectionState().PeerCertificates[0].Subject.CommonName
}

func TestRenewedFilesServeAndBrokenOnesDoNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		authority := tlstest.NewAuthority(t)
		old, renewed := authority.Issue(t, "old"), authority.Issue(t, "renewed")
		host, listener := startScripted(t, false, Endpoint{TLS: &TLS{CertFile: old.CertFile, KeyFile: old.KeyFile}})
		if strings.Contains(host.log.String(), "[WARN]") {
			t.Errorf("an encrypted listener logged %s", &host.log)
		}

		must(t, os.Rename(renewed.CertFile, old.CertFile))
		if err := <-host.health; err == nil || !strings.Contains(err.Error(), "the last good files still serve") {
			t.Errorf("with half a renewal, health is %v", err)
		}
		if name := servedName(t, listener, authority); name != "old" {
			t.Errorf("with half a renewal, it shows %q", name)
		}

		must(t, os.Rename(renewed.KeyFile, old.KeyFile))
		must(t, <-host.health)
		if name := servedName(t, listener, authority); name != "renewed" {
			t.Errorf("after the renewal, it shows %q", name)
		}
	})
}

func TestAnExpiredCertificateIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, host := tlstest.NewAuthority(t).Issue(t, "server"), newFakeHost()
		time.Sleep(time.Until(server.Certificate.Leaf.NotAfter))
		keys, err := WatchKeys(host, TLS{CertFile: server.CertFile, KeyFile: server.KeyFile})
		must(t, err)
		defer keys.Close()
		if err := <-host.health; err == nil || !strings.Contains(err.Error(), "expired") {
			t.Errorf("health is %v", err)
		}
	})
}

func TestASilentClientIsDroppedAndDelaysNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		authority := tlstest.NewAuthority(t)
		server := authority.Issue(t, "server")
		_, listener := startScripted(t, false, Endpoint{TLS: &TLS{CertFile: server.CertFile, KeyFile: server.KeyFile}})
		began := time.Now()
		silent, far := net.Pipe()
		listener.conns <- far
		if servedName(t, listener, authority); time.Since(began) != 0 {
			t.Errorf("another client waited %v", time.Since(began))
		}
		if _, _ = io.Copy(io.Discard, silent); time.Since(began) != HandshakeTimeout {
			t.Errorf("dropped after %v", time.Since(began))
		}
	})
}

func TestHandshakesCountAsConnections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := tlstest.NewAuthority(t).Issue(t, "server")
		host, listener := startScripted(t, false, Endpoint{TLS: &TLS{CertFile: server.CertFile, KeyFile: server.KeyFile}})
		wantCounted := func(want int64) {
			t.Helper()
			if synctest.Wait(); host.counted.Load() != want {
				t.Errorf("%d sockets are counted, want %d", host.counted.Load(), want)
			}
		}
		silent, far := net.Pipe()
		listener.conns <- far
		wantCounted(1)

		host.full.Store(true)
		began := time.Now()
		refused, far := net.Pipe()
		listener.conns <- far
		if _, _ = io.Copy(io.Discard, refused); time.Since(began) != 0 {
			t.Errorf("a client with no room was kept for %v", time.Since(began))
		}
		silent.Close()
		wantCounted(0)
	})
}

func TestAGeneratedCertificateIsKeptOrSaysHowToRenewIt(t *testing.T) {
	dir := t.TempDir()
	block, err := GeneratedTLS(dir)
	must(t, err)
	first := read(t, block.CertFile)
	_, err = GeneratedTLS(dir)
	if must(t, err); !bytes.Equal(read(t, block.CertFile), first) {
		t.Error("it was replaced")
	}
	must(t, os.Truncate(block.KeyFile, 10))
	if _, err := GeneratedTLS(dir); err == nil || !strings.Contains(err.Error(), "delete "+block.CertFile) {
		t.Errorf("with a damaged key, got %v", err)
	}
	must(t, os.Remove(block.CertFile))
	_, err = GeneratedTLS(dir)
	must(t, err)
}
