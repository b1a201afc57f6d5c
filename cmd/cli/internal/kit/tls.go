package kit

import (
	"cmp"
	"crypto/tls"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/contexts"
	"github.com/galgo-mq/galgo/cmd/cli/internal/localauth"
	"github.com/galgo-mq/galgo/sdk/client"
)

func addTLSFlags(cmd *cobra.Command, f *contexts.TLS) {
	flags := cmd.Flags()
	flags.StringVar(&f.CA, "tls-ca", "", "trust only the authorities in this PEM `FILE` (default $GALGO_TLS_CA, or the system's)")
	flags.StringVar(&f.Cert, "tls-cert", "", "show the certificate in this PEM `FILE`, and log in by it if given no user, password or token (default $GALGO_TLS_CERT)")
	flags.StringVar(&f.Key, "tls-key", "", "the PEM `FILE` of that certificate's key (default $GALGO_TLS_KEY, or the same file)")
	flags.StringVar(&f.ServerName, "tls-server-name", "", "the `NAME` that the broker's certificate must have (default $GALGO_TLS_SERVER_NAME, or the address's host)")
}

func tlsOptions(f contexts.TLS, addrs []string, transports []client.Transport, dataDir string) (options []client.Option) {
	settings := &tls.Config{ServerName: f.ServerName}
	if f.CA != "" {
		options = append(options, client.CAFile(f.CA))
	} else {
		settings.RootCAs = localauth.Roots(onlyEncrypted(addrs, transports), dataDir)
	}
	if f.Cert != "" || f.Key != "" {
		options = append(options, client.Certificate(f.Cert, cmp.Or(f.Key, f.Cert)))
	}
	if settings.ServerName != "" || settings.RootCAs != nil {
		options = append(options, client.TLS(settings))
	}
	return options
}

func onlyEncrypted(addrs []string, transports []client.Transport) []string {
	return slices.DeleteFunc(slices.Clone(addrs), func(addr string) bool {
		scheme, _, _ := strings.Cut(addr, "://")
		return scheme != "tls" && !slices.ContainsFunc(transports, func(t client.Transport) bool { return t.TLSScheme == scheme })
	})
}
