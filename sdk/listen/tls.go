package listen

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"

	"github.com/galgo-mq/galgo/sdk/module"
)

// The values of client_auth.
const (
	clientAuthRequired = "required"
	clientAuthOptional = "optional"
)

// TLS holds the settings of a `tls` block. A module's settings have it as
//
//	TLS *listen.TLS `setting:"tls" help:"Encrypts connections."`
type TLS struct {
	CertFile     string `setting:"cert_file" help:"A PEM file with the server's certificate, then any intermediates. It is read again when it changes."`
	KeyFile      string `setting:"key_file" help:"A PEM file with the certificate's private key."`
	ClientCAFile string `setting:"client_ca_file" help:"A PEM file with the authorities that sign client certificates. Without it, clients are asked for none."`
	ClientAuth   string `setting:"client_auth" help:"With client_ca_file, whether a client certificate is \"required\", which is the default, or \"optional\"."`
}

// Validate checks the block without reading its files. A nil block is valid.
func (t *TLS) Validate() error {
	if t == nil {
		return nil
	}
	var mistakes []error
	mistake := func(key string, err error) {
		mistakes = append(mistakes, &module.SettingError{Key: "tls." + key, Err: err})
	}
	if t.CertFile == "" {
		mistake("cert_file", errors.New("must name the PEM file of the server's certificate"))
	}
	if t.KeyFile == "" {
		mistake("key_file", errors.New("must name the PEM file of the certificate's private key"))
	}
	switch {
	case t.ClientAuth == "":
	case t.ClientAuth != clientAuthRequired && t.ClientAuth != clientAuthOptional:
		mistake("client_auth", fmt.Errorf("must be %q or %q, not %q", clientAuthRequired, clientAuthOptional, t.ClientAuth))
	case t.ClientCAFile == "":
		mistake("client_auth", errors.New("needs client_ca_file, to check client certificates against"))
	}
	return errors.Join(mistakes...)
}

// ClientChain returns the client's verified chain, leaf first, as [module.Peer]
// and [module.Credential] take it. It is nil if the client showed no
// certificate, or state is nil.
func ClientChain(state *tls.ConnectionState) []*x509.Certificate {
	if state == nil || len(state.VerifiedChains) == 0 {
		return nil
	}
	return state.VerifiedChains[0]
}
