package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"time"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const tokenBytes = 50

// digestOf needs no salt or slow hash, since a token is too long to guess.
func digestOf(secret module.Secret) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

func (t token) expired() bool { return t.ExpiresAt != 0 && time.Now().UnixMicro() >= t.ExpiresAt }

func (t token) proof() string { return proofTokenPrefix + t.Name }

func (u *user) tokenNamed(name string) int {
	return slices.IndexFunc(u.Tokens, func(held token) bool { return held.Name == name })
}

// dropToken returns the revocation of the sessions that the token opened.
func (u *user) dropToken(i int) module.Revocation {
	revocation := module.Revocation{UserID: u.ID, Proof: u.Tokens[i].proof()}
	u.Tokens = slices.Delete(u.Tokens, i, i+1)
	return revocation
}

func (b *builtin) loginByToken(ctx context.Context, secret module.Secret) (module.Principal, error) {
	digest := digestOf(secret)
	row, err := b.table().byIndex(ctx, tokenKey(digest))
	if err != nil {
		return module.Principal{}, err
	}
	for _, held := range row.Tokens {
		if held.Digest == digest && !held.expired() && !row.Inactive {
			return row.principal(held.proof()), nil
		}
	}
	return module.Principal{}, module.ErrBadCredential
}

// Tokens lists expired ones too: deleting one still ends its sessions.
func (b *builtin) Tokens(ctx context.Context, userID uint32) ([]module.Token, error) {
	row, err := b.table().byID(ctx, userID)
	if err != nil {
		return nil, err
	}
	tokens := make([]module.Token, len(row.Tokens))
	for i, held := range row.Tokens {
		tokens[i].Name = held.Name
		if held.ExpiresAt != 0 {
			tokens[i].ExpiresAt = time.UnixMicro(held.ExpiresAt)
		}
	}
	return tokens, nil
}

func (b *builtin) CreateToken(ctx context.Context, userID uint32, wanted module.Token) (module.Secret, error) {
	random := make([]byte, tokenBytes)
	rand.Read(random)
	secret := module.Secret(base64.StdEncoding.EncodeToString(random))
	created := token{Name: wanted.Name, Digest: digestOf(secret)}
	if !wanted.ExpiresAt.IsZero() {
		// A time that the record cannot hold must not turn into "never".
		created.ExpiresAt = wanted.ExpiresAt.UnixMicro()
		if created.ExpiresAt <= 0 || time.UnixMicro(created.ExpiresAt).Unix() != wanted.ExpiresAt.Unix() {
			return "", wire.StatusInvalidTokenExpiry
		}
	}

	err := b.edit(ctx, wire.Identifier{ID: userID}, func(row *user, sessions *module.Change) error {
		if i := row.expiredTokenBlocking(created.Name); i >= 0 {
			// The caller may be renewing the very token that it logged in with.
			revocation := row.dropToken(i)
			revocation.SpareCaller = true
			sessions.Revoke = []module.Revocation{revocation}
		}
		switch {
		case len(row.Tokens) >= maxTokens:
			return wire.StatusTooManyTokens
		case !tokenNameRule.allows(created.Name):
			return wire.StatusInvalidTokenName
		case row.tokenNamed(created.Name) >= 0:
			return wire.StatusTokenExists
		}
		row.Tokens = append(row.Tokens, created)
		return nil
	})
	if err != nil {
		return "", whenFull(err, wire.StatusTooManyTokens)
	}
	return secret, nil
}

// expiredTokenBlocking returns the index of an expired token whose name or
// place a new one needs, or -1.
func (u *user) expiredTokenBlocking(name string) int {
	if i := u.tokenNamed(name); i >= 0 && u.Tokens[i].expired() {
		return i
	}
	if len(u.Tokens) >= maxTokens {
		return slices.IndexFunc(u.Tokens, token.expired)
	}
	return -1
}

func (b *builtin) DeleteToken(ctx context.Context, userID uint32, name string) error {
	return b.edit(ctx, wire.Identifier{ID: userID}, func(row *user, sessions *module.Change) error {
		i := row.tokenNamed(name)
		if i < 0 {
			return wire.StatusNotFound
		}
		sessions.Revoke = []module.Revocation{row.dropToken(i)}
		return nil
	})
}
