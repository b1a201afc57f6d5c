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
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	defaultAddr = "127.0.0.1:8090"
	defaultUser = "galgo"
)

// connection holds the flags that every client command has.
type connection struct {
	addr, user, password string
}

func addConnectionFlags(cmd *cobra.Command) *connection {
	// The variables are not the flags' defaults, which help would print.
	c := new(connection)
	cmd.Flags().StringVar(&c.addr, "addr", "", "the broker's `HOST:PORT`, or several with commas (default $GALGO_ADDR, or "+defaultAddr+")")
	cmd.Flags().StringVar(&c.user, "user", "", "log in as `NAME` (default $GALGO_USER, or "+defaultUser+")")
	cmd.Flags().StringVar(&c.password, "password", "", "log in with `PASSWORD` (default $GALGO_PASSWORD, or the one that your local broker generated)")
	return c
}

// open returns a client that has logged in.
func (c *connection) open(ctx context.Context, more ...client.Option) (*client.Client, error) {
	addrs, err := parseAddrs(cmp.Or(c.addr, os.Getenv("GALGO_ADDR"), defaultAddr))
	if err != nil {
		return nil, err
	}
	options := append([]client.Option{client.Seeds(addrs...)}, more...)
	user, password := cmp.Or(c.user, os.Getenv("GALGO_USER")), cmp.Or(c.password, os.Getenv("GALGO_PASSWORD"))
	var found localauth.Credentials
	if password == "" {
		found, err = localauth.Find(addrs, cmp.Or(os.Getenv("GALGO_DATA_DIR"), config.Default().DataDir))
		switch {
		case err != nil:
			return nil, fmt.Errorf("no password for %s: %w; set GALGO_PASSWORD, or name another broker in GALGO_ADDR", strings.Join(addrs, ","), err)
		case user != "" && user != found.Username:
			return nil, fmt.Errorf("no password for the user %q; set GALGO_PASSWORD", user)
		}
		user, password = found.Username, found.Password
		options = append(options, client.Dialer(localauth.Dial))
	}
	broker, err := client.New(append(options, client.Credentials(cmp.Or(user, defaultUser), password))...)
	if err != nil {
		return nil, usageError{err}
	}
	if err = broker.Ping(ctx); err == nil {
		return broker, nil
	}
	_ = broker.Close()
	switch {
	case !errors.Is(err, wire.StatusInvalidCredentials):
		return nil, errors.New(strings.TrimPrefix(err.Error(), "ping: "))
	case found.Path != "":
		return nil, fmt.Errorf("the broker refused the password in %s; set GALGO_PASSWORD, or GALGO_DATA_DIR to that broker's data directory", found.Path)
	}
	return nil, fmt.Errorf("the broker refused the user %q or the password; check GALGO_USER and GALGO_PASSWORD, or their flags", cmp.Or(user, defaultUser))
}

// parseAddrs returns each address of a list as HOST:PORT.
func parseAddrs(list string) ([]string, error) {
	addrs := strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	if len(addrs) == 0 {
		addrs = []string{list}
	}
	for i, addr := range addrs {
		host, port, err := net.SplitHostPort(strings.TrimPrefix(addr, "tcp://"))
		if number, _ := strconv.ParseUint(port, 10, 16); err != nil || strconv.FormatUint(number, 10) != port || number == 0 || strings.Contains(host, "/") {
			return nil, usagef("%q is no broker address: write HOST:PORT, such as %s", addr, defaultAddr)
		}
		// `serve` prints such an address for a broker that listens everywhere.
		if host == "" || net.ParseIP(host).IsUnspecified() {
			host = "localhost"
		}
		addrs[i] = net.JoinHostPort(host, port)
	}
	return addrs, nil
}
