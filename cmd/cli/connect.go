package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/localauth"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	defaultAddr = "127.0.0.1:8090"
	defaultUser = "galgo"
)

// connection holds the flags that every client command has.
type connection struct {
	addr string
	login
	tls        tlsFlags
	transports []client.Transport
}

// login is who to be: a user with a password, or the holder of a token.
type login struct{ user, password, token string }

func addConnectionFlags(cmd *cobra.Command, factories []module.Factory) *connection {
	// The variables are not the flags' defaults, which help would print.
	c := &connection{transports: transportsOf(factories)}
	cmd.Flags().StringVar(&c.addr, "addr", "", "the broker's `[SCHEME://]HOST:PORT`, or several with commas; the schemes are "+
		strings.Join(schemesOf(factories), ", ")+" (default $GALGO_ADDR, or "+defaultAddr+")")
	cmd.Flags().StringVar(&c.user, "user", "", "log in as `NAME` (default $GALGO_USER, or "+defaultUser+")")
	cmd.Flags().StringVar(&c.password, "password", "", "log in with `PASSWORD` (default $GALGO_PASSWORD, or the one that your local broker generated)")
	cmd.Flags().StringVar(&c.token, "token", "", "log in with a personal access `TOKEN`, or an identity provider's (default $GALGO_TOKEN)")
	c.tls.add(cmd)
	return c
}

func transportsOf(factories []module.Factory) (transports []client.Transport) {
	for _, factory := range factories {
		transports = append(transports, factory.Clients()...)
	}
	return transports
}

// schemesOf returns those that a build's client commands speak.
func schemesOf(factories []module.Factory) []string {
	schemes := []string{"tcp", "tls"}
	for _, transport := range transportsOf(factories) {
		schemes = append(schemes, strings.Fields(transport.Scheme+" "+transport.TLSScheme)...)
	}
	return schemes
}

// withVariables lets flags choose the way to log in, and variables complete it.
func (l login) withVariables() (login, error) {
	switch byPassword := l.user != "" || l.password != ""; {
	case l.token != "" && byPassword:
		return l, usagef("give --token, or --user and --password, not both")
	case l.token == "":
		l.user, l.password = cmp.Or(l.user, os.Getenv("GALGO_USER")), cmp.Or(l.password, os.Getenv("GALGO_PASSWORD"))
		if !byPassword {
			l.token = os.Getenv("GALGO_TOKEN")
		}
	}
	if l.token != "" && l.password != "" {
		return l, usagef("both GALGO_TOKEN and GALGO_PASSWORD are set: unset one, or choose with a flag")
	}
	return l, nil
}

// open returns a client that has logged in.
func (c *connection) open(ctx context.Context, more ...client.Option) (*client.Client, error) {
	addrs, err := parseAddrs(cmp.Or(c.addr, os.Getenv("GALGO_ADDR"), defaultAddr))
	if err != nil {
		return nil, err
	}
	who, err := c.withVariables()
	if err != nil {
		return nil, err
	}
	dataDir, tls := cmp.Or(os.Getenv("GALGO_DATA_DIR"), config.Default().DataDir), c.tls.withVariables()
	options := append(tls.options(addrs, c.transports, dataDir), client.Seeds(addrs...))
	options = append(options, more...)

	// Mistakes in the addresses and files come before the want of a password.
	if _, err := client.New(append(options, client.Transports(c.transports...), client.Token("unsent"))...); err != nil {
		return nil, usageError{err}
	}
	var found localauth.Credentials
	transports := c.transports
	switch {
	case who.token != "":
		options = append(options, client.Token(strings.TrimSpace(who.token)))
	case who.password != "":
		options = append(options, client.Credentials(cmp.Or(who.user, defaultUser), who.password))
	case who.user == "" && tls.certFile != "": // the certificate is the credential
	default:
		if found, err = findPassword(addrs, dataDir, who.user); err != nil {
			return nil, err
		}
		transports = localauth.Confine(transports)
		options = append(options, client.Dialer(localauth.Dial), client.Credentials(found.Username, found.Password))
	}
	broker, err := client.New(append(options, client.Transports(transports...))...)
	if err != nil {
		return nil, usageError{err}
	}
	if err = broker.Ping(ctx); err == nil {
		return broker, nil
	}
	_ = broker.Close()
	switch {
	case !errors.Is(err, wire.StatusInvalidCredentials):
		return nil, errors.New(strings.Replace(strings.TrimPrefix(err.Error(), "ping: "), "check the CA file", "check --tls-ca", 1))
	case found.Path != "":
		return nil, fmt.Errorf("the broker refused the password in %s; set GALGO_PASSWORD, or GALGO_DATA_DIR to that broker's data directory", found.Path)
	}
	return nil, fmt.Errorf("the broker refused the user %q or the password; check GALGO_USER and GALGO_PASSWORD, or their flags", cmp.Or(who.user, defaultUser))
}

// findPassword returns the one that a local broker generated, if it is user's.
func findPassword(addrs []string, dataDir, user string) (localauth.Credentials, error) {
	found, err := localauth.Find(addrs, dataDir)
	switch {
	case err != nil:
		return found, fmt.Errorf("no password for %s: %w; set GALGO_PASSWORD, or name another broker in GALGO_ADDR", strings.Join(addrs, ","), err)
	case user != "" && user != found.Username:
		return found, fmt.Errorf("no password for the user %q; set GALGO_PASSWORD", user)
	}
	return found, nil
}

// parseAddrs returns each address of a list as HOST:PORT if it is plain TCP, and
// otherwise with its scheme, which the client checks.
func parseAddrs(list string) ([]string, error) {
	addrs := strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	if len(addrs) == 0 {
		addrs = []string{list}
	}
	for i, addr := range addrs {
		scheme, hostPort, path := localauth.SplitAddr(addr)
		host, port, err := net.SplitHostPort(hostPort)
		if number, _ := strconv.ParseUint(port, 10, 16); err != nil || strconv.FormatUint(number, 10) != port || number == 0 || scheme == "tcp" && path != "" {
			return nil, usagef("%q is no broker address: write HOST:PORT or SCHEME://HOST:PORT, such as %s", addr, defaultAddr)
		}
		// `serve` prints such an address for a broker that listens everywhere.
		if host == "" || net.ParseIP(host).IsUnspecified() {
			host = "localhost"
		}
		addrs[i] = strings.TrimPrefix(scheme+"://"+net.JoinHostPort(host, port)+path, "tcp://")
	}
	return addrs, nil
}
