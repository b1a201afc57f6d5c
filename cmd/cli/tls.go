package cli

import (
	"cmp"
	"crypto/tls"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/localauth"
	"github.com/galgo-mq/galgo/sdk/client"
)

// tlsFlags are a client command's settings for encrypted addresses.
type tlsFlags struct{ caFile, certFile, keyFile, serverName string }

func (f *tlsFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.caFile, "tls-ca", "", "trust only the authorities in this PEM `FILE` (default $GALGO_TLS_CA, or the system's)")
	flags.StringVar(&f.certFile, "tls-cert", "", "show the certificate in this PEM `FILE`, and log in by it if given no user, password or token (default $GALGO_TLS_CERT)")
	flags.StringVar(&f.keyFile, "tls-key", "", "the PEM `FILE` of that certificate's key (default $GALGO_TLS_KEY, or the same file)")
	flags.StringVar(&f.serverName, "tls-server-name", "", "the `NAME` that the broker's certificate must have (default $GALGO_TLS_SERVER_NAME, or the address's host)")
}

func (f tlsFlags) withVariables() tlsFlags {
	return tlsFlags{
		caFile:     cmp.Or(f.caFile, os.Getenv("GALGO_TLS_CA")),
		certFile:   cmp.Or(f.certFile, os.Getenv("GALGO_TLS_CERT")),
		keyFile:    cmp.Or(f.keyFile, os.Getenv("GALGO_TLS_KEY")),
		serverName: cmp.Or(f.serverName, os.Getenv("GALGO_TLS_SERVER_NAME")),
	}
}

func (f tlsFlags) options(addrs []string, transports []client.Transport, dataDir string) (options []client.Option) {
	settings := &tls.Config{ServerName: f.serverName}
	if f.caFile != "" {
		options = append(options, client.CAFile(f.caFile))
	} else {
		settings.RootCAs = localauth.Roots(onlyEncrypted(addrs, transports), dataDir)
	}
	if f.certFile != "" || f.keyFile != "" {
		options = append(options, client.Certificate(f.certFile, cmp.Or(f.keyFile, f.certFile)))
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
