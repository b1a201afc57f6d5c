package auth

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/galgo-mq/galgo/plugins/auth/internal/jwks"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	maxJWTBytes = 16 << 10
	// earlyLeeway is how far the issuer's clock may be ahead of ours.
	earlyLeeway = time.Minute
)

// algorithms has none with a shared secret, for which a public key could pass.
var algorithms = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}

type jwtAuth struct {
	host     module.Host
	settings JWTConfig
	users    userRules
	grants   grantRules
	parser   *jwt.Parser
	keys     *jwks.Cache
}

func newJWT(host module.Host, settings *JWTConfig) (module.Authenticator, error) {
	users, usersErr := parseUserRules(settings.Users)
	grants, grantsErr := parseGrantRules(settings.Grants)
	j := &jwtAuth{host: host, settings: *settings, users: users, grants: grants}
	j.parser = jwt.NewParser(jwt.WithValidMethods(algorithms), jwt.WithIssuer(settings.Issuer), jwt.WithAudience(settings.Audiences...),
		jwt.WithExpirationRequired(), jwt.WithLeeway(earlyLeeway))
	j.keys = jwks.NewCache(settings.RefreshInterval, j.reportKeys)
	return j, errors.Join(usersErr, grantsErr)
}

// Start does not wait for the issuer, which may be down.
func (j *jwtAuth) Start(ctx context.Context) error {
	s := &j.settings
	source, err := jwks.NewSource(s.Issuer, s.JWKSURL, s.CAFile)
	if err != nil {
		return err
	}
	if err := adoptRules(ctx, j.host, []string{s.Issuer, s.JWKSURL, s.SubjectClaim, s.GroupsClaim}, s.Audiences, s.Users, s.Grants); err != nil {
		return err
	}
	j.keys.Start(source.Fetch)
	return nil
}

func (j *jwtAuth) Stop(context.Context) error {
	j.keys.Stop()
	return nil
}

func (j *jwtAuth) reportKeys(problem error) {
	if problem == nil {
		j.host.Logger().Info("has the issuer's keys again")
	} else {
		problem = fmt.Errorf("cannot get the issuer's keys: %w", problem)
		j.host.Logger().Warn("will keep trying", "error", problem)
	}
	j.host.ReportHealth(problem)
}

func (j *jwtAuth) Authenticate(ctx context.Context, credential module.Credential) (module.Principal, error) {
	text := string(credential.Secret)
	if credential.Kind != module.CredentialToken || len(text) > maxJWTBytes || !j.isOurs(text) {
		return module.Principal{}, module.ErrNotMine
	}
	claims, err := j.verify(text)
	if errors.Is(err, errUnknownKey) {
		if j.keys.Refresh(ctx) != nil {
			return module.Principal{}, fmt.Errorf("the issuer's keys are out of reach: %w", wire.StatusNotAccepted)
		}
		claims, err = j.verify(text)
	}
	if err != nil {
		return module.Principal{}, fmt.Errorf("%w: %w", module.ErrBadCredential, err)
	}
	// The parser's leeway is meant for nbf alone.
	expiry, err := claims.GetExpirationTime()
	if err != nil || !expiry.After(time.Now()) {
		return module.Principal{}, fmt.Errorf("%w: %w", module.ErrBadCredential, jwt.ErrTokenExpired)
	}
	principal, err := j.principalOf(ctx, claims)
	principal.ExpiresAt = expiry.Time
	return principal, err
}

// isOurs believes the token, only to pick who checks it.
func (j *jwtAuth) isOurs(text string) bool {
	claims := jwt.MapClaims{}
	_, _, _ = j.parser.ParseUnverified(text, claims) // an unknown algorithm still yields the claims
	issuer, _ := claims.GetIssuer()
	return issuer == j.settings.Issuer
}

var errUnknownKey = errors.New("the issuer has no such key")

func (j *jwtAuth) verify(text string) (jwt.MapClaims, error) {
	claims, triedAll := jwt.MapClaims{}, false
	_, err := j.parser.ParseWithClaims(text, claims, func(token *jwt.Token) (any, error) {
		if _, has := token.Header["crit"]; has {
			return nil, errors.New("it has critical extensions")
		}
		id, _ := token.Header["kid"].(string)
		triedAll = id == ""
		return j.candidates(id, token.Method.Alg())
	})
	if triedAll && errors.Is(err, jwt.ErrTokenSignatureInvalid) {
		err = errUnknownKey
	}
	return claims, err
}

// candidates returns the keys that may have signed: all, if the token names none.
func (j *jwtAuth) candidates(id, algorithm string) (set jwt.VerificationKeySet, err error) {
	err = errUnknownKey
	for _, key := range j.keys.Keys() {
		switch {
		case id != "" && key.ID != id:
		case key.Algorithm == "" || key.Algorithm == algorithm:
			set.Keys = append(set.Keys, key.Public)
		case id != "":
			err = fmt.Errorf("its key is for %s, not %s", key.Algorithm, algorithm)
		}
	}
	if len(set.Keys) == 0 {
		return set, err
	}
	return set, nil
}

func (j *jwtAuth) principalOf(ctx context.Context, claims jwt.MapClaims) (module.Principal, error) {
	subject, _ := claimAt(claims, j.settings.SubjectClaim).(string)
	switch verified := claims["email_verified"]; {
	case subject == "":
		return module.Principal{}, fmt.Errorf("%w: the token has no text in its claim %q", module.ErrBadCredential, j.settings.SubjectClaim)
	case j.settings.SubjectClaim == "email" && (verified == false || verified == "false"):
		return module.Principal{}, fmt.Errorf("%w: the issuer has not verified the address %q", module.ErrBadCredential, subject)
	}
	if principal, found := j.users.named(subject); found {
		return principal, nil
	}
	groups := groupsIn(claims, j.settings.GroupsClaim)
	if rules := j.grants.matching(groups); len(rules) > 0 {
		grants, err := rules.resolve(ctx, j.host)
		return module.Principal{UserID: outsiderID(subject), Name: subject, Grants: grants}, err
	}
	if principal, found := j.users.fallback(subject); found {
		return principal, nil
	}
	return module.Principal{}, fmt.Errorf("%w: no rule is for the subject %q or its groups %q", module.ErrBadCredential, subject, groups)
}

// outsiderID is far above every stored user's, and below [wire.NoUser]. Two
// subjects may share one, and their names still tell them apart.
func outsiderID(subject string) uint32 {
	sum := sha256.Sum256([]byte(subject))
	return 1<<30 | binary.BigEndian.Uint32(sum[:])>>2
}

// claimAt tries the whole name first, as some issuers name claims by URL.
func claimAt(claims map[string]any, name string) any {
	if value, found := claims[name]; found {
		return value
	}
	outer, inner, _ := strings.Cut(name, ".")
	if nested, is := claims[outer].(map[string]any); is {
		return claimAt(nested, inner)
	}
	return nil
}

func groupsIn(claims jwt.MapClaims, name string) (groups []string) {
	switch value := claimAt(claims, name).(type) {
	case string:
		// Elsewhere, a space is part of a name: "admins in training" are no admins.
		if slices.Contains([]string{"scope", "scp"}, name) {
			return strings.Fields(value)
		}
		return []string{value}
	case []any:
		for _, item := range value {
			if group, is := item.(string); is {
				groups = append(groups, group)
			}
		}
	}
	return groups
}
