package callers

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/galgo-mq/galgo/sdk/module"
)

// A login's token is a JWT around a ticket, and all its authority is the
// ticket's: the broker knows whose that is and until when, and the other claims
// only inform the holder. So the ticket itself is the signing key. Whoever could
// sign anew gains nothing by it, and there is no key to keep or to share among nodes.

const issuer = "galgo"

type claims struct {
	jwt.RegisteredClaims
	Ticket string `json:"galgo_ticket"`
}

// NewToken wraps a user's ticket.
func NewToken(user uint32, ticket module.Secret, expires time.Time) (string, error) {
	var id [16]byte
	rand.Read(id[:])
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	now := jwt.NewNumericDate(time.Now())
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims{Ticket: string(ticket), RegisteredClaims: jwt.RegisteredClaims{
		ID: fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]), Issuer: issuer, Audience: jwt.ClaimStrings{issuer},
		Subject: strconv.FormatUint(uint64(user), 10), IssuedAt: now, NotBefore: now, ExpiresAt: jwt.NewNumericDate(expires),
	}}).SignedString([]byte(ticket))
}

// The leeway is for the clocks of other nodes. The ticket's own end is exact.
var parser = jwt.NewParser(
	jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithStrictDecoding(),
	jwt.WithIssuer(issuer), jwt.WithAudience(issuer), jwt.WithExpirationRequired(), jwt.WithLeeway(5*time.Second),
)

// ErrExpired is the refusal of a credential whose time is over.
var ErrExpired = fmt.Errorf("%w: it has expired", module.ErrBadCredential)

// CredentialOf returns what a bearer stands for: the ticket in a login's token,
// or else a token for the auth modules to judge.
func CredentialOf(bearer string) (module.Credential, error) {
	var said claims
	_, err := parser.ParseWithClaims(bearer, &said, func(*jwt.Token) (any, error) { return []byte(said.Ticket), nil })
	switch {
	case said.Ticket == "":
		return module.Credential{Kind: module.CredentialToken, Secret: module.Secret(bearer)}, nil
	case errors.Is(err, jwt.ErrTokenExpired):
		return module.Credential{}, ErrExpired
	case err != nil:
		return module.Credential{}, fmt.Errorf("%w: %w", module.ErrBadCredential, err)
	}
	return module.Credential{Kind: module.CredentialTicket, Secret: module.Secret(said.Ticket)}, nil
}

// IsJWT says whether a bearer has the form of one, whoever made it.
func IsJWT(bearer string) bool {
	_, _, err := parser.ParseUnverified(bearer, new(jwt.RegisteredClaims))
	return err == nil
}
