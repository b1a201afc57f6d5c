package kit

import (
	"net"
	"strconv"
	"strings"
	"unicode"

	"github.com/galgo-mq/galgo/cmd/cli/internal/localauth"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/module"
)

// defaultAddr is where `galgo serve` listens unless it is told otherwise.
const defaultAddr = "127.0.0.1:8090"

// transportsOf returns the ways to a broker that a build has besides TCP.
func transportsOf(factories []module.Factory) (transports []client.Transport) {
	for _, factory := range factories {
		transports = append(transports, factory.Clients()...)
	}
	return transports
}

// Schemes returns those that a build's client commands speak.
func Schemes(factories []module.Factory) []string {
	schemes := []string{"tcp", "tls"}
	for _, transport := range transportsOf(factories) {
		schemes = append(schemes, strings.Fields(transport.Scheme+" "+transport.TLSScheme)...)
	}
	return schemes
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
			return nil, Usagef("%q is no broker address: write HOST:PORT or SCHEME://HOST:PORT, such as %s", addr, defaultAddr)
		}
		// `serve` prints such an address for a broker that listens everywhere.
		if host == "" || net.ParseIP(host).IsUnspecified() {
			host = "localhost"
		}
		addrs[i] = strings.TrimPrefix(scheme+"://"+net.JoinHostPort(host, port)+path, "tcp://")
	}
	return addrs, nil
}
