package mesh

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"time"
)

// TLS is where the mesh gets its certificate, for each connection anew.
type TLS struct {
	// Keys returns this node's certificate, and the authorities that sign the
	// others'. With none, any certificate will do: the proof of the secret is
	// bound to the session, so nobody can sit between two nodes.
	Keys func() (own tls.Certificate, authorities *x509.CertPool)
}

// SelfSigned returns a TLS whose key lives only in memory.
func SelfSigned() (*TLS, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{NotBefore: time.Now(), NotAfter: time.Now().AddDate(100, 0, 0)}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	own := tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: private}
	return &TLS{Keys: func() (tls.Certificate, *x509.CertPool) { return own, nil }}, err
}

func (t *TLS) client(host string) *tls.Config {
	own, authorities := t.Keys()
	return &tls.Config{
		MinVersion: tls.VersionTLS13, ServerName: host, RootCAs: authorities, InsecureSkipVerify: authorities == nil,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &own, nil },
	}
}

func (t *TLS) server() *tls.Config {
	own, authorities := t.Keys()
	config := &tls.Config{MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{own}, SessionTicketsDisabled: true}
	if authorities == nil {
		return config
	}
	// A node has one certificate for both directions, and many are issued for servers only.
	config.ClientAuth = tls.RequireAnyClientCert
	config.VerifyConnection = func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: authorities, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}}
		for _, intermediate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(intermediate)
		}
		if _, err := state.PeerCertificates[0].Verify(options); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		return nil
	}
	return config
}

// explainTLS makes a refusal of an error about a certificate.
func explainTLS(err error) error {
	if unverified, is := errors.AsType[*tls.CertificateVerificationError](err); is {
		if invalid, is := errors.AsType[x509.CertificateInvalidError](unverified.Err); is && invalid.Reason == x509.Expired {
			// Its own text has the present time, and would be news at every try.
			return refusal("the other node's TLS certificate has expired, or is not yet valid")
		}
		return refuse("the other node's TLS certificate is not acceptable: %v", unverified.Err)
	}
	if failed, is := errors.AsType[*net.OpError](err); is && failed.Op == "remote error" {
		return refuse("the other node does not accept this node's TLS certificate: %v", failed.Err)
	}
	return err
}
