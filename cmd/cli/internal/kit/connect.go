package kit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/contexts"
	"github.com/galgo-mq/galgo/cmd/cli/internal/localauth"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// slowLogin is longer than an election takes.
const slowLogin = 5 * time.Second

// Connection holds the flags that every client command has.
type Connection struct {
	// Context has what the flags say, with nothing filled in.
	contexts.Context
	// Named is the context that --context names.
	Named      string
	Transports []client.Transport

	cmd     *cobra.Command
	reached target
}

// AddConnection gives cmd the flags that say which broker to reach, and as whom.
func AddConnection(cmd *cobra.Command, factories []module.Factory) *Connection {
	c := AddBrokerFlags(cmd, factories)
	cmd.Flags().StringVar(&c.Named, "context", "", "use the saved context `NAME` (default $GALGO_CONTEXT or the current one, unless there is an address)")
	_ = cmd.RegisterFlagCompletionFunc("context", CompleteContexts)
	markConnectionFlags(cmd)
	return c
}

// AddBrokerFlags is AddConnection without --context.
func AddBrokerFlags(cmd *cobra.Command, factories []module.Factory) *Connection {
	// The variables are not the flags' defaults, which help would print.
	c, flags := &Connection{Transports: transportsOf(factories), cmd: cmd}, cmd.Flags()
	flags.StringVar(&c.Addr, "addr", "", "the broker's `[SCHEME://]HOST:PORT`, or several with commas; the schemes are "+
		strings.Join(Schemes(factories), ", ")+" (default $GALGO_ADDR, or "+defaultAddr+")")
	flags.StringVar(&c.User, "user", "", "log in as `NAME` (default $GALGO_USER, or "+defaultUser+")")
	flags.StringVar(&c.Password, "password", "", "log in with `PASSWORD` (default $GALGO_PASSWORD, or the one that your local broker generated)")
	flags.StringVar(&c.Token, "token", "", "log in with a personal access `TOKEN`, or an identity provider's (default $GALGO_TOKEN)")
	addTLSFlags(cmd, &c.TLS)
	return c
}

// Where names the broker that Open reached, for a confirmation.
func (c *Connection) Where() string {
	if c.reached.saved == "" {
		return c.reached.Addr
	}
	return fmt.Sprintf("%s (context %s)", c.reached.Addr, c.reached.saved)
}

// LoginPassword returns the one that Open logged in with, if it used one.
func (c *Connection) LoginPassword() string { return c.reached.Password }

// Check finds mistakes in the addresses and files that the flags name. It does not connect.
func (c *Connection) Check() error {
	_, _, err := c.options(c.Context)
	return err
}

func (c *Connection) options(t contexts.Context) (addrs []string, options []client.Option, err error) {
	if addrs, err = parseAddrs(t.Addr); err != nil {
		return nil, nil, err
	}
	options = append(tlsOptions(t.TLS, addrs, c.Transports, DataDir()), client.Seeds(addrs...))
	if _, err := client.New(append(options, client.Transports(c.Transports...), client.Token("unsent"))...); err != nil {
		return nil, nil, Usagef("%w", err)
	}
	return addrs, options, nil
}

// DataDir is where a local broker keeps its data, unless a flag or a file says otherwise.
func DataDir() string { return cmp.Or(os.Getenv("GALGO_DATA_DIR"), config.Default().DataDir) }

// Open returns a client that has logged in.
func (c *Connection) Open(ctx context.Context, more ...client.Option) (*client.Client, error) {
	return c.OpenWith(ctx, func(broker *client.Client) error { return broker.Ping(ctx) }, more...)
}

// OpenWith returns a client whose first call has succeeded.
func (c *Connection) OpenWith(ctx context.Context, first func(*client.Client) error, more ...client.Option) (*client.Client, error) {
	t, err := resolve(c.Context, c.Named)
	if err != nil {
		return nil, err
	}
	// Mistakes in the addresses and files come before the want of a password.
	addrs, options, err := c.options(t.Context)
	if err != nil {
		return nil, err
	}
	options = append(options, more...)
	var found localauth.Credentials
	transports := c.Transports
	switch {
	case t.Token != "":
		options = append(options, client.Token(strings.TrimSpace(t.Token)))
	case t.Password != "":
		options = append(options, client.Credentials(cmp.Or(t.User, defaultUser), t.Password))
	case t.User == "" && t.TLS.Cert != "": // the certificate is the credential
	default:
		if found, err = findPassword(ctx, addrs, t.User); err != nil {
			return nil, t.blame(err)
		}
		transports = localauth.Confine(transports)
		options = append(options, client.Dialer(localauth.Dial), client.Credentials(found.Username, found.Password))
	}
	broker, err := client.New(append(options, client.Transports(transports...))...)
	if err != nil {
		return nil, Usagef("%w", err)
	}
	stopProgress := Progress(c.cmd, func(elapsed time.Duration) string { return waitingFor(t.Addr, elapsed) })
	err = first(broker)
	if stopProgress(); err != nil {
		_ = broker.Close()
		return nil, OrInterrupted(ctx, t.blame(t.explain(err, found.Path)))
	}
	c.reached = t
	c.reached.Password = cmp.Or(t.Password, found.Password)
	return broker, nil
}

// waitingFor describes a slow login. One that lasts most likely waits for a majority.
func waitingFor(addr string, elapsed time.Duration) string {
	if elapsed < slowLogin {
		return "logging in at " + addr
	}
	return fmt.Sprintf("no login after %.0f s; for a cluster, see `galgo cluster status`; Ctrl-C gives up", elapsed.Seconds())
}

// explain says what to try after a failed login. generated is the password's file, if it has one.
func (t target) explain(err error, generated string) error {
	text := strings.Replace(strings.TrimPrefix(err.Error(), "ping: "), "check the CA file", "check --tls-ca", 1)
	switch _, answered := errors.AsType[wire.Status](err); {
	case !answered && errors.Is(err, syscall.ECONNREFUSED) && t.Addr == defaultAddr:
		return notRunning(t.Addr)
	case !answered:
		return Failf(ExitUnreachable, "%s", text)
	case errors.Is(err, wire.StatusNotAccepted):
		return Failf(exitStatus(err), "cannot log in: %s; a cluster needs a majority of its nodes for that, and `galgo cluster status` shows them", text)
	case !errors.Is(err, wire.StatusInvalidCredentials) || t.Token != "" || t.Password+generated == "":
		return Failf(exitStatus(err), "%s", text)
	case generated != "":
		return Failf(ExitDenied, "the broker refused the password in %s; set GALGO_PASSWORD, or GALGO_DATA_DIR to that broker's data directory", generated)
	}
	return Failf(ExitDenied, "the broker refused the user %q or the password; check GALGO_USER and GALGO_PASSWORD, or their flags", cmp.Or(t.User, defaultUser))
}

// blame reminds the user of a context, which is easy to forget.
func (t target) blame(err error) error {
	if t.saved == "" {
		return err
	}
	return fmt.Errorf("%w; the context %s is in use, and `galgo context list` shows it", err, t.saved)
}

func notRunning(addr string) error {
	return Failf(ExitUnreachable, "cannot reach a broker at %s, where nothing listens; start one with `galgo serve`, or name another with --addr or GALGO_ADDR", addr)
}

// findPassword returns the one that a local broker generated, if it is user's.
func findPassword(ctx context.Context, addrs []string, user string) (localauth.Credentials, error) {
	found, err := localauth.Find(addrs, DataDir())
	switch all := strings.Join(addrs, ","); {
	case err != nil && !errors.Is(err, localauth.ErrNotLoopback) && allRefuse(ctx, addrs):
		return found, notRunning(all)
	case err != nil:
		return found, Failf(ExitDenied, "no password for %s: %w; set GALGO_PASSWORD, or name another broker in GALGO_ADDR", all, err)
	case user != "" && user != found.Username:
		return found, Failf(ExitDenied, "no password for the user %q; set GALGO_PASSWORD", user)
	}
	return found, nil
}

// allRefuse says whether the addresses are all closed TCP ports of this machine.
func allRefuse(ctx context.Context, addrs []string) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for _, addr := range addrs {
		conn, err := localauth.Dial(ctx, addr)
		if err == nil {
			conn.Close()
		}
		if !errors.Is(err, syscall.ECONNREFUSED) {
			return false
		}
	}
	return true
}
