// Package tlstest makes certificates for tests.
package tlstest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Authority signs certificates, which last a day.
type Authority struct {
	// File has its certificate, as PEM.
	File string
	// Pool trusts it alone.
	Pool *x509.CertPool

	own tls.Certificate
}

// Identity is a certificate with its key, in memory and as PEM files.
type Identity struct {
	CertFile, KeyFile string
	Certificate       tls.Certificate
}

// NewAuthority returns an authority whose files go when the test ends.
func NewAuthority(t testing.TB) *Authority {
	t.Helper()
	own := issue(t, nil, &x509.Certificate{
		Subject: pkix.Name{CommonName: "test authority"}, IsCA: true, KeyUsage: x509.KeyUsageCertSign,
	})
	a := &Authority{File: own.CertFile, Pool: x509.NewCertPool(), own: own.Certificate}
	a.Pool.AddCert(own.Certificate.Leaf)
	return a
}

// Issue returns a certificate with a common name. It is good for a client, and
// for a server at localhost, 127.0.0.1 or ::1.
func (a *Authority) Issue(t testing.TB, commonName string) Identity {
	t.Helper()
	return issue(t, &a.own, &x509.Certificate{
		Subject:  pkix.Name{CommonName: commonName},
		DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	})
}

// issue has the certificate sign itself if signer is nil.
func issue(t testing.TB, signer *tls.Certificate, template *x509.Certificate) Identity {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("making a certificate: %v", err)
		}
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(err)
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore, template.NotAfter, template.BasicConstraintsValid = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour), true
	certificate, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	must(err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(err)

	dir := t.TempDir()
	id := Identity{CertFile: filepath.Join(dir, "cert.pem"), KeyFile: filepath.Join(dir, "key.pem")}
	must(os.WriteFile(id.CertFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600))
	must(os.WriteFile(id.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	id.Certificate, err = tls.LoadX509KeyPair(id.CertFile, id.KeyFile)
	must(err)
	return id
}
