package client

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
)

// TLS sets the configuration of encrypted addresses, such as tls://host:port.
// By default the system's authorities are trusted, and the certificate must
// name the address's host.
func TLS(settings *tls.Config) Option {
	return func(c *config) { c.tls.base = settings.Clone() }
}

// CAFile trusts only the authorities in a PEM file, which is read at each dial.
func CAFile(path string) Option {
	return func(c *config) { c.tls.caFile = path }
}

// Certificate shows brokers the certificate in a pair of PEM files, which are
// read at each dial. Without [Credentials] or a [Token], the client logs in by it.
func Certificate(certFile, keyFile string) Option {
	return func(c *config) { c.tls.certFile, c.tls.keyFile = certFile, keyFile }
}

type tlsOptions struct {
	base                      *tls.Config
	caFile, certFile, keyFile string
}

func (o tlsOptions) hasCertificate() bool {
	return o.certFile != "" || o.keyFile != "" || o.base != nil && (len(o.base.Certificates) > 0 || o.base.GetClientCertificate != nil)
}

func (o tlsOptions) load(host string) (*tls.Config, error) {
	settings := cmp.Or(o.base.Clone(), &tls.Config{})
	settings.ServerName = cmp.Or(settings.ServerName, host)
	if o.caFile != "" {
		authorities, err := readPEM("CA", o.caFile)
		if err != nil {
			return nil, err
		}
		if settings.RootCAs = x509.NewCertPool(); !settings.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("the CA file %s holds no PEM certificate", o.caFile)
		}
	}
	if o.certFile != "" || o.keyFile != "" {
		pair, err := o.loadPair()
		if err != nil {
			return nil, err
		}
		// Unlike Certificates, this shows it even if the broker names other
		// authorities, so that the refusal says what is wrong.
		settings.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	return settings, nil
}

func (o tlsOptions) loadPair() (tls.Certificate, error) {
	certificate, err := readPEM("certificate", o.certFile)
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := readPEM("key", o.keyFile)
	if err != nil {
		return tls.Certificate{}, err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return pair, fmt.Errorf("%s and %s are not a certificate and its key: %w", o.certFile, o.keyFile, err)
	}
	return pair, nil
}

func readPEM(role, path string) ([]byte, error) {
	if path == "" {
		return nil, fmt.Errorf("no %s file is given", role)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("the %s file: %w", role, err)
	}
	return bytes.TrimPrefix(content, []byte("\uFEFF")), nil
}
