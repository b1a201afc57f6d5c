package auth

import (
	"encoding/base64"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func createToken(t *testing.T, b *builtin, userID uint32, wanted module.Token) module.Secret {
	t.Helper()
	secret, err := b.CreateToken(t.Context(), userID, wanted)
	must(t, err)
	return secret
}

func wantTokenLogin(t *testing.T, b *builtin, secret module.Secret, want error) module.Principal {
	t.Helper()
	principal, err := b.Authenticate(t.Context(), module.Credential{Kind: module.CredentialToken, Secret: secret})
	wantError(t, err, want)
	return principal
}

func wantTokens(t *testing.T, b *builtin, userID uint32, want ...module.Token) {
	t.Helper()
	got, err := b.Tokens(t.Context(), userID)
	same := func(a, b module.Token) bool { return a.Name == b.Name && a.ExpiresAt.Equal(b.ExpiresAt) }
	if err != nil || !slices.EqualFunc(got, want, same) {
		t.Errorf("the tokens are %v (%v), want %v", got, err, want)
	}
}

func TestATokenFollowsItsUser(t *testing.T) {
	host, b := startWith(t, "alice", "bob")
	ctx, alice := t.Context(), byID(1)
	secret := createToken(t, b, 1, module.Token{Name: "deploy"})
	if raw, err := base64.StdEncoding.DecodeString(string(secret)); err != nil || len(raw) != 50 {
		t.Errorf("the token has %d bytes: %v", len(raw), err)
	}
	bobs := createToken(t, b, 2, module.Token{Name: "deploy"})
	_, err := b.CreateToken(ctx, 1, module.Token{Name: "deploy"})
	wantError(t, err, wire.StatusTokenExists)

	grants := []module.Grant{{Rights: wire.ReadStreams}}
	must(t, b.SetGrants(ctx, alice, grants))
	must(t, b.ChangePassword(ctx, alice, "hunter2", "hunter3"))
	must(t, b.UpdateUser(ctx, alice, module.UserUpdate{Name: "alicia", Status: wire.UserInactive}))
	wantTokenLogin(t, b, secret, module.ErrBadCredential)
	must(t, b.UpdateUser(ctx, alice, module.UserUpdate{Status: wire.UserActive}))
	want := module.Principal{UserID: 1, Name: "alicia", Grants: grants, Proof: "token:deploy"}
	if got := wantTokenLogin(t, b, secret, nil); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}

	must(t, b.DeleteToken(ctx, 1, "deploy"))
	wantTokens(t, b, 1)
	createToken(t, b, 1, module.Token{Name: "deploy"})
	wantTokenLogin(t, b, secret, module.ErrNotMine)
	wantTokenLogin(t, b, bobs, nil)
	wantLog(t, host, string(secret))
}

func TestTokenExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host, b := startWith(t, "alice")
		hourly := module.Token{Name: strings.Repeat("x", 30), ExpiresAt: time.Now().Add(time.Hour)}
		secret := createToken(t, b, 1, hourly)
		time.Sleep(time.Hour - time.Microsecond)
		wantTokenLogin(t, b, secret, nil)
		time.Sleep(time.Microsecond)
		wantTokenLogin(t, b, secret, module.ErrBadCredential)

		// It stays, with its sessions, until its name or its place is needed.
		other := module.Token{Name: "abc"}
		host.wantCommit(t, module.Change{}, func() error {
			createToken(t, b, 1, other)
			return nil
		})
		wantTokens(t, b, 1, hourly, other)

		hourly.ExpiresAt = time.Now().Add(time.Hour)
		host.wantCommit(t, revokes(module.Revocation{UserID: 1, Proof: "token:" + hourly.Name, SpareCaller: true}), func() error {
			wantTokenLogin(t, b, createToken(t, b, 1, hourly), nil)
			return nil
		})
		wantTokens(t, b, 1, other, hourly)
		wantTokenLogin(t, b, secret, module.ErrNotMine)
	})
}

func TestTokensAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host, b := startWith(t, "alice")
		for i := range maxTokens - 1 {
			createToken(t, b, 1, module.Token{Name: fmt.Sprint("token ", i)})
		}
		createToken(t, b, 1, module.Token{Name: "brief", ExpiresAt: time.Now().Add(time.Hour)})
		wantFull := func(name string) {
			_, err := b.CreateToken(t.Context(), 1, module.Token{Name: name})
			wantError(t, err, wire.StatusTooManyTokens)
		}
		wantFull("one more")
		wantFull("token 0")
		createToken(t, b, rootID, module.Token{Name: "one more"})

		time.Sleep(time.Hour)
		createToken(t, b, 1, module.Token{Name: "one more"})
		wantFull("another")

		host.wantCommit(t, revokes(module.Revocation{UserID: 1}), func() error { return b.DeleteUser(t.Context(), byID(1)) })
		if len(host.entries) != 3 {
			t.Errorf("more than root, its name and its token is left: %v", host.entries)
		}
	})
}
