package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/galgo-mq/galgo/sdk/listen/tlstest"
	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

// startEncrypted starts a broker with tls, quic and wss listeners that ask for a
// certificate, which logs in as the root user if it names "admin".
func startEncrypted(t *testing.T, authority *tlstest.Authority, clientAuth string) *galgotest.Broker {
	server := authority.Issue(t, "server")
	settings := `auth "builtin" {}
auth "mtls" { users = ["admin -> galgo"] }
`
	for _, name := range []string{"tcp", "quic", "ws"} {
		settings += fmt.Sprintf(`transport %q "encrypted" {
  listen = "127.0.0.1:0"
  tls {
    cert_file      = %q
    key_file       = %q
    client_ca_file = %q
    client_auth    = %q
  }
}
`, name, server.CertFile, server.KeyFile, authority.File, clientAuth)
	}
	file := filepath.Join(t.TempDir(), "galgo.hcl")
	check(t, os.WriteFile(file, []byte(settings), 0o600))
	return galgotest.Start(t, galgotest.Options{Args: []string{"--config", file}})
}

func showing(id tlstest.Identity) []string {
	return []string{"--tls-cert", id.CertFile, "--tls-key", id.KeyFile}
}

func TestCommandsOverEncryptedTransports(t *testing.T) {
	t.Parallel()
	authority, other := tlstest.NewAuthority(t), tlstest.NewAuthority(t)
	admin, unknown, foreign := authority.Issue(t, "admin"), authority.Issue(t, "unknown"), other.Issue(t, "admin")
	optional, required := startEncrypted(t, authority, "optional"), startEncrypted(t, authority, "required")
	for _, scheme := range []string{"tls", "quic", "wss"} {
		run := func(b *galgotest.Broker, stdin string, args []string, more ...string) galgotest.Result {
			return b.Run(stdin, slices.Concat(args, []string{"--addr", b.URL(scheme), "--tls-ca", authority.File}, more)...)
		}
		topic, status := "over/"+scheme, []string{"status"}
		succeeds(t, run(required, "", []string{"topic", "create", topic}, showing(admin)...))
		succeeds(t, run(required, "hello\n", []string{"produce", topic}, showing(admin)...))
		if out := succeeds(t, run(required, "", []string{"consume", topic}, showing(admin)...)); out != "hello\n" {
			t.Errorf("consumed %q over %s", out, scheme)
		}
		failsInOneLine(t, run(required, "", status), 3, "cannot reach")
		failsInOneLine(t, run(required, "", status, showing(unknown)...), 4, "cannot log in by certificate")
		succeeds(t, run(required, "", status, append(showing(unknown), "--user", galgotest.RootUser)...))

		succeeds(t, run(optional, "", status))
		succeeds(t, run(optional, "", status, showing(admin)...))
		failsInOneLine(t, run(optional, "", status, showing(foreign)...), 3, "cannot reach")
		failsInOneLine(t, run(optional, "", status, "--tls-ca", other.File), 3, "unknown authority", "--tls-ca")
		failsInOneLine(t, run(optional, "", status, "--tls-server-name", "other.example"), 3, "not other.example")
	}
	failsInOneLine(t, optional.Run("", "status", "--password", "x", "--addr", strings.TrimPrefix(optional.URL("tls"), "tls://")), 3, "scheme")
}

func TestLocalCommandsNeedNoFlagsForQUICAndWebSocket(t *testing.T) {
	t.Parallel()
	b := galgotest.Start(t, galgotest.Options{Args: []string{"--set=transport.quic.listen=127.0.0.1:0", "--set=transport.ws.listen=127.0.0.1:0"}})
	succeeds(t, b.Run("", "status", "--addr", b.URL("quic")))
	succeeds(t, b.Run("", "status", "--addr", b.URL("ws")+"/behind/a/proxy"))
	failsInOneLine(t, galgotest.NewHome(t).Run("", "status", "--addr", b.URL("quic"), "--password", "x"), 3, "unknown authority", "--tls-ca")
}

// UDP has nothing that tells a client that its peer has died.
func TestAQUICClientOutlivesItsBroker(t *testing.T) {
	t.Parallel()
	b := startWithTopic(t, "s/t")
	// The broker holds the TCP port of this number; the UDP one is very likely free.
	b.Options.Args = []string{"--set=transport.quic.listen=" + b.Addr}
	b.Restart()
	follower := start(t, b.Command("consume", "s/t", "--follow", "--addr", b.URL("quic")))
	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGKILL, nil} {
		succeeds(t, b.Run("one more\n", "produce", "s/t"))
		if follower.await(follower.stdout, "one more"); signal != nil {
			b.Stop(signal)
			b.Restart()
		}
	}
}

func TestCommandsLogInByToken(t *testing.T) {
	t.Parallel()
	b := galgotest.Start(t, galgotest.Options{RootPassword: password})
	token, err := connect(t, b).CreateToken(patient(t), "build", 0)
	check(t, err)
	succeeds(t, b.Run("", "status", "--token", token)) // the flag beats GALGO_PASSWORD
	failsInOneLine(t, b.Run("", "status", "--token", strings.Repeat("x", 1000)), 4, "check the token")
	failsInOneLine(t, b.Run("", "status", "--token", token, "--password", password), 2, "not both")

	b.Home.Env = append(b.Home.Env, "GALGO_TOKEN="+token+"\r\n")
	succeeds(t, b.Home.Run("", "status", "--addr", b.Addr))
	failsInOneLine(t, b.Run("", "status"), 2, "GALGO_TOKEN", "GALGO_PASSWORD")
	succeeds(t, b.Run("", "status", "--password", password))
}

func TestMistakesInAddressesAndTLSFlags(t *testing.T) {
	t.Parallel()
	b := galgotest.Start(t, galgotest.Options{})
	failsInOneLine(t, b.Run("", "status", "--addr", "http://"+b.Addr), 2, "tcp, tls, quic, ws, wss")
	failsInOneLine(t, b.Run("", "status", "--tls-ca", tlstest.NewAuthority(t).File), 2, "tls://")
	failsInOneLine(t, b.Run("", "status", "--addr", "tls://"+b.Addr, "--tls-ca", "absent.pem"), 2, "absent.pem")
	failsInOneLine(t, b.Run("", "status", "--addr", "tls://"+b.Addr, "--password", "x"), 3, "scheme")
}

func TestOnlyTheirOwnTransportsLinkQUICAndWebSocket(t *testing.T) {
	t.Parallel()
	for packages, want := range map[string][]string{
		"sdk/client cmd/cli broker/brokertest plugins/auth plugins/transport-tcp": nil,
		"plugins/transport-quic": {"quic-go"},
		"plugins/transport-ws":   {"websocket"},
	} {
		args := []string{"list", "-deps"}
		for name := range strings.FieldsSeq(packages) {
			args = append(args, ourModule+"/"+name)
		}
		linked, err := exec.Command("go", args...).Output()
		check(t, err)
		for _, library := range []string{"quic-go", "websocket"} {
			if got := strings.Contains(string(linked), library); got != slices.Contains(want, library) {
				t.Errorf("%s: links %s: %v", packages, library, got)
			}
		}
	}
}
