package auth

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/galgo-mq/galgo/plugins/auth/internal/jwks"
	"github.com/galgo-mq/galgo/sdk/module"
)

// JWT returns the module of `auth "jwt"` blocks. Each accepts the signed tokens
// of one issuer, such as an OpenID Connect provider.
func JWT() module.Factory {
	return module.NewAuth("jwt", `Logs a client in by a token of an OpenID Connect issuer. Add auth "builtin" too, for root and other stored users.`,
		func() *JWTConfig {
			return &JWTConfig{RefreshInterval: 15 * time.Minute, SubjectClaim: "sub", GroupsClaim: "groups"}
		}, newJWT)
}

// JWTConfig holds the settings of an `auth "jwt"` block. In Go, start from the
// factory's defaults.
type JWTConfig struct {
	Issuer          string        `setting:"issuer" help:"Required. The exact iss of the tokens. Unless jwks_url is set, it is also the URL that discovery starts at."`
	Audiences       []string      `setting:"audiences" help:"Required. A token's aud must have one of these."`
	JWKSURL         string        `setting:"jwks_url" help:"Where the issuer's keys are, if it has no discovery document. With it, issuer may be any text."`
	CAFile          string        `setting:"ca_file" help:"A PEM file of the authorities to trust for the issuer's HTTPS, in place of the system's. It is read at the start."`
	RefreshInterval time.Duration `setting:"refresh_interval" help:"How often the keys are fetched, and so how long a withdrawn one may still be trusted. A new one is fetched at once. At least 1s."`
	SubjectClaim    string        `setting:"subject_claim" help:"The claim that names a token's holder. Dots lead into nested claims."`
	Users           []string      `setting:"users" help:"Rules of the form \"SUBJECT -> USER\". A * is any subject on the left, and the subject's own name on the right. No rule with a * reaches the root user."`
	GroupsClaim     string        `setting:"groups_claim" help:"The claim that lists the holder's groups, roles or scopes. Dots lead into nested claims."`
	Grants          []string      `setting:"grants" help:"Up to 2,048 rules of the form \"GROUP -> RIGHT... on STREAM/TOPIC\", for holders that need no stored user. A * is any holder. Leave out the topic for a whole stream, or all from \"on\" for the whole broker. This or users is required."`
}

// Validate checks the settings without asking the issuer.
func (c *JWTConfig) Validate() error {
	_, usersErr := parseUserRules(c.Users)
	_, grantsErr := parseGrantRules(c.Grants)
	mistakes := []error{usersErr, grantsErr}
	wrong := func(key string, err error) {
		if err != nil {
			mistakes = append(mistakes, &module.SettingError{Key: key, Err: err})
		}
	}
	if c.JWKSURL != "" {
		wrong("jwks_url", jwks.CheckURL(c.JWKSURL))
	}
	if c.Issuer == "" {
		wrong("issuer", errors.New(`is required: the iss of the tokens, such as "https://login.example.com"`))
	} else if c.JWKSURL == "" {
		wrong("issuer", jwks.CheckURL(c.Issuer))
	}
	if len(c.Audiences) == 0 || slices.Contains(c.Audiences, "") {
		wrong("audiences", errors.New(`is required, so that tokens for other services are refused: a list such as ["galgo"]`))
	}
	if c.RefreshInterval < time.Second {
		wrong("refresh_interval", fmt.Errorf("must be at least 1s, not %v", c.RefreshInterval))
	}
	if c.SubjectClaim == "" {
		wrong("subject_claim", errors.New(`must name a claim, such as "sub"`))
	}
	if c.GroupsClaim == "" && len(c.Grants) > 0 {
		wrong("groups_claim", errors.New(`must name a claim, such as "groups"`))
	}
	if len(c.Users)+len(c.Grants) == 0 {
		wrong("users", errors.New(`nobody could log in: add a rule here, such as "* -> *", or to grants`))
	}
	return errors.Join(mistakes...)
}
