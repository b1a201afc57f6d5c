package auth

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/galgo-mq/galgo/sdk/module"
)

// MTLS returns the module of `auth "mtls"` blocks, which takes the holder of a
// client certificate for a user of another auth module. The transport's `tls`
// block says which authorities may sign one.
func MTLS() module.Factory {
	return module.NewAuth("mtls", `Logs a client in by its certificate, as a user of auth "builtin", whose block it needs too.`,
		func() *MTLSConfig { return &MTLSConfig{Subject: "common_name", Users: []string{"* -> *"}} }, newMTLS)
}

// MTLSConfig holds the settings of an `auth "mtls"` block.
type MTLSConfig struct {
	Subject string   `setting:"subject" help:"What names a certificate's holder: common_name, distinguished_name, or its alternative names of one kind: dns, email or uri."`
	Users   []string `setting:"users" help:"Rules of the form \"SUBJECT -> USER\". A * is any subject on the left, and the subject's own name on the right. No rule with a * reaches the root user."`
}

// subjectsOf has the ways to read a holder's names from a certificate.
var subjectsOf = map[string]func(*x509.Certificate) []string{
	"common_name":        func(c *x509.Certificate) []string { return []string{c.Subject.CommonName} },
	"distinguished_name": func(c *x509.Certificate) []string { return []string{c.Subject.String()} },
	"dns":                func(c *x509.Certificate) []string { return c.DNSNames },
	"email":              func(c *x509.Certificate) []string { return c.EmailAddresses },
	"uri": func(c *x509.Certificate) (names []string) {
		for _, uri := range c.URIs {
			names = append(names, uri.String())
		}
		return names
	},
}

// Validate checks the rules, but not that their users exist.
func (c *MTLSConfig) Validate() error {
	_, err := parseUserRules(c.Users)
	if len(c.Users) == 0 {
		err = &module.SettingError{Key: "users", Err: errors.New("needs a rule, or nobody can log in")}
	}
	if subjectsOf[c.Subject] == nil {
		known := strings.Join(slices.Sorted(maps.Keys(subjectsOf)), ", ")
		err = errors.Join(&module.SettingError{Key: "subject", Err: fmt.Errorf("must be one of %s, not %.40q", known, c.Subject)}, err)
	}
	return err
}

type mtls struct {
	host     module.Host
	settings MTLSConfig
	users    userRules
}

func newMTLS(host module.Host, settings *MTLSConfig) (module.Authenticator, error) {
	users, err := parseUserRules(settings.Users)
	return &mtls{host, *settings, users}, err
}

func (m *mtls) Start(ctx context.Context) error {
	return adoptRules(ctx, m.host, []string{m.settings.Subject}, m.settings.Users)
}

func (*mtls) Stop(context.Context) error { return nil }

func (m *mtls) Authenticate(_ context.Context, credential module.Credential) (module.Principal, error) {
	chain := credential.Certificates
	if credential.Kind != module.CredentialCertificate || len(chain) == 0 {
		return module.Principal{}, module.ErrNotMine
	}
	subjects := subjectsOf[m.settings.Subject](chain[0])
	principal, found := m.users.named(subjects...)
	if !found && len(subjects) > 0 {
		principal, found = m.users.fallback(subjects[0])
	}
	if !found {
		m.host.Logger().Debug("no rule is for a certificate", m.settings.Subject, subjects)
		return module.Principal{}, module.ErrNotMine
	}
	// A connection can outlast the certificate that its handshake checked.
	principal.ExpiresAt = slices.MinFunc(chain, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }).NotAfter
	return principal, nil
}
