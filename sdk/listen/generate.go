package listen

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"
)

// GeneratedCertFile is the name that [GeneratedTLS] gives the certificate. In
// [module.Host.Dir], the client commands of the broker's own user trust it.
const GeneratedCertFile = "certificate.pem"

// GeneratedTLS returns a `tls` block for the self-signed certificate in dir, which
// it makes if there is none. That names localhost and the loopback addresses, and
// never expires, since clients trust it by holding a copy.
func GeneratedTLS(dir string) (TLS, error) {
	block := TLS{CertFile: filepath.Join(dir, GeneratedCertFile), KeyFile: filepath.Join(dir, "key.pem")}
	if _, err := os.Stat(block.CertFile); errors.Is(err, fs.ErrNotExist) {
		if err := generate(block.CertFile, block.KeyFile); err != nil {
			return TLS{}, fmt.Errorf("cannot generate a certificate: %w", err)
		}
	}
	if _, err := tls.LoadX509KeyPair(block.CertFile, block.KeyFile); err != nil {
		return TLS{}, fmt.Errorf("cannot use the generated certificate: %w; delete %s to have a new one made", err, block.CertFile)
	}
	return block, nil
}

func generate(certPath, keyPath string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject:  pkix.Name{CommonName: "Galgo " + rand.Text()[:8]},
		DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	// The certificate comes last, so that after a crash both are made again.
	if err := writeWhole(keyPath, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})); err != nil {
		return err
	}
	return writeWhole(certPath, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))
}

// writeWhole leaves a private file durable and whole, or else as it was.
func writeWhole(path string, content []byte) error {
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
