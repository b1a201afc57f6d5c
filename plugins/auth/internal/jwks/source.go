// Package jwks fetches and keeps the keys that an issuer signs its tokens with.
package jwks

import (
	"bytes"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"

	"github.com/go-jose/go-jose/v4"
)

const (
	maxDocumentBytes = 1 << 20
	maxKeys          = 100
	maxRedirects     = 5
	minRSABits       = 2048
)

// Key checks signatures.
type Key struct {
	// Either may be empty.
	ID, Algorithm string
	Public        crypto.PublicKey
}

// CheckURL refuses an address at which keys could be changed on their way here.
func CheckURL(text string) error {
	parsed, err := url.Parse(text)
	if err == nil && parsed.Hostname() != "" && parsed.User == nil {
		addr, _ := netip.ParseAddr(parsed.Hostname())
		if parsed.Scheme == "https" || parsed.Scheme == "http" && (addr.IsLoopback() || parsed.Hostname() == "localhost") {
			return nil
		}
	}
	return errors.New("must be an https:// URL with no user in it; http:// will do only on loopback")
}

// Source is where one issuer publishes its keys.
type Source struct {
	issuer, keysURL string
	client          http.Client
}

// NewSource reads caFile, unless that is empty. With no keysURL, the issuer's
// discovery document says where its keys are.
func NewSource(issuer, keysURL, caFile string) (*Source, error) {
	var roots *x509.CertPool
	if caFile != "" {
		pem, err := os.ReadFile(caFile)
		if err != nil {
			return nil, fmt.Errorf("ca_file: %w", err)
		}
		if roots = x509.NewCertPool(); !roots.AppendCertsFromPEM(bytes.TrimPrefix(pem, byteOrderMark)) {
			return nil, fmt.Errorf("ca_file: %s has no certificate in PEM form", caFile)
		}
	}
	return &Source{issuer, keysURL, http.Client{
		// Fetches are minutes apart, so a kept connection would only go stale.
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true,
			TLSClientConfig: &tls.Config{RootCAs: roots}, TLSHandshakeTimeout: fetchTimeout,
		},
		CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
			if len(earlier) > maxRedirects {
				return errors.New("too many redirects")
			}
			return checkStep(earlier[len(earlier)-1].URL.String(), next.URL.String())
		},
	}}, nil
}

// checkStep is for an address that a server chose, which cannot lead out of HTTPS.
func checkStep(from, to string) error {
	isHTTPS := func(text string) bool { return strings.HasPrefix(strings.ToLower(text), "https:") }
	if CheckURL(to) != nil || isHTTPS(from) && !isHTTPS(to) {
		return fmt.Errorf("%s points to %.200q, which is not an https:// URL", from, to)
	}
	return nil
}

// Fetch returns the keys that are fit for signatures, and skips the others.
func (s *Source) Fetch(ctx context.Context) (keys []Key, err error) {
	address := s.keysURL
	if address == "" {
		if address, err = s.discover(ctx); err != nil {
			return nil, err
		}
	}
	set, err := get[struct{ Keys []json.RawMessage }](ctx, &s.client, address)
	switch {
	case err != nil:
		return nil, err
	case set.Keys == nil:
		return nil, fmt.Errorf(`%s is not a key set: it has no "keys"`, address)
	case len(set.Keys) > maxKeys:
		return nil, fmt.Errorf("%s has more than %d keys", address, maxKeys)
	}
	for _, raw := range set.Keys {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(raw) == nil && (key.Use == "" || key.Use == "sig") && isFit(key.Key) {
			keys = append(keys, Key{key.KeyID, key.Algorithm, key.Key})
		}
	}
	return keys, nil
}

// isFit is false for a published private key, with which anybody could sign.
func isFit(key crypto.PublicKey) bool {
	switch key := key.(type) {
	case *rsa.PublicKey:
		return key.N.BitLen() >= minRSABits
	case *ecdsa.PublicKey, ed25519.PublicKey:
		return true
	}
	return false
}

type discovery struct {
	Issuer  string `json:"issuer"`
	KeysURL string `json:"jwks_uri"`
}

func (s *Source) discover(ctx context.Context) (keysURL string, err error) {
	address := strings.TrimSuffix(s.issuer, "/") + "/.well-known/openid-configuration"
	found, err := get[discovery](ctx, &s.client, address)
	switch {
	case err != nil:
		return "", err
	case found.Issuer != s.issuer:
		return "", fmt.Errorf("%s calls the issuer %.200q; `issuer` must match that exactly", address, found.Issuer)
	}
	return found.KeysURL, checkStep(address, found.KeysURL)
}

var byteOrderMark = []byte("\uFEFF")

func get[Document any](ctx context.Context, client *http.Client, address string) (document Document, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return document, err
	}
	response, err := client.Do(request)
	if err != nil {
		return document, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return document, fmt.Errorf("%s answered with status %d", address, response.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxDocumentBytes+1))
	if len(body) > maxDocumentBytes {
		return document, fmt.Errorf("%s is larger than 1 MiB", address)
	}
	if err == nil {
		err = json.Unmarshal(bytes.TrimPrefix(body, byteOrderMark), &document)
	}
	if err != nil {
		return document, fmt.Errorf("reading %s as JSON: %w", address, err)
	}
	return document, nil
}
