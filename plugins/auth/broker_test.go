package auth_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/plugins/auth"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const password = "correct horse"

// node is a real broker that logs everything to a file.
type node struct {
	*brokertest.Broker
	t                *testing.T
	dialect          wire.Dialect
	root             *client.Client
	dataDir, logFile string
}

func start(t *testing.T, dialect wire.Dialect, options ...brokertest.Option) *node {
	n := &node{t: t, dialect: dialect, logFile: filepath.Join(t.TempDir(), "log")}
	log, err := os.OpenFile(n.logFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	must(t, err)
	t.Cleanup(func() { log.Close() })
	n.Broker = brokertest.Start(t, append(options, brokertest.Configure(func(c *config.Config) {
		n.dataDir, c.Logger = c.DataDir, hclog.New(&hclog.LoggerOptions{Output: log, Level: hclog.Trace})
	}))...)
	n.root = n.Client()
	return n
}

func withRootPassword(configured module.Secret) brokertest.Option {
	return brokertest.Configure(func(c *config.Config) {
		for i := range c.Modules {
			if c.Modules[i].Kind == module.KindAuth {
				c.Modules[i].Settings = &auth.BuiltinConfig{RootPassword: configured}
			}
		}
	})
}

func (n *node) createUser(name string, permissions *wire.Permissions) wire.UserDetails {
	n.t.Helper()
	created, err := n.root.CreateUser(n.t.Context(), wire.CreateUser{Name: name, Password: password, Permissions: permissions})
	must(n.t, err)
	return created
}

func (n *node) login(name, secret string) *session {
	n.t.Helper()
	s, err := tryLogin(n.t, n.Addr(), n.dialect, name, secret)
	must(n.t, err)
	return s
}

func (n *node) wantNoLogin(name, secret string) {
	n.t.Helper()
	want := wire.StatusInvalidCredentials
	if name == "" {
		want = wire.StatusInvalidToken
	}
	_, err := tryLogin(n.t, n.Addr(), n.dialect, name, secret)
	wantError(n.t, err, want)
}

func (s *session) createToken(name string) string {
	s.t.Helper()
	var token wire.TokenSecret
	must(s.t, s.call(wire.CommandCreateToken, &wire.CreateToken{Name: name}, &token))
	return token.Secret
}

func userNamed(name string) wire.UserRef { return wire.UserRef{User: wire.Identifier{Name: name}} }

// wantLog checks what was logged since it was last called.
func (n *node) wantLog(phrases ...string) {
	n.t.Helper()
	log, err := os.ReadFile(n.logFile)
	must(n.t, cmp.Or(err, os.Truncate(n.logFile, 0)))
	for _, phrase := range phrases {
		if !bytes.Contains(log, []byte(phrase)) {
			n.t.Errorf("no %q in the log:\n%s", phrase, log)
		}
	}
}

var base64Text = regexp.MustCompile(`"[A-Za-z0-9+/]{4,}=*"`)

// written returns the log and every file of data. The catalog keeps a module's
// values in base64, so those follow in the clear.
func (n *node) written() []byte {
	n.t.Helper()
	all, err := os.ReadFile(n.logFile)
	must(n.t, err)
	must(n.t, filepath.WalkDir(n.dataDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		all = append(all, bytes.TrimRight(content, "\x00")...)
		return err
	}))
	for _, quoted := range base64Text.FindAll(all, -1) {
		all, _ = base64.StdEncoding.AppendDecode(all, bytes.Trim(quoted, `"`))
	}
	return all
}

// relayed shows pass each frame, in both directions. False drops it and breaks
// the connection.
func (n *node) relayed(pass func(frame []byte) bool) client.Option {
	relay := func(from, to net.Conn) {
		defer from.Close()
		defer to.Close()
		for {
			frame, err := readFrame(from)
			if err != nil || !pass(frame) {
				return
			}
			if _, err := to.Write(frame); err != nil {
				return
			}
		}
	}
	return client.Dialer(func(ctx context.Context, address string) (net.Conn, error) {
		toBroker, err := n.Dial(ctx, address)
		if err != nil {
			return nil, err
		}
		near, far := net.Pipe()
		go relay(far, toBroker)
		go relay(toBroker, far)
		return near, nil
	})
}
