package auth_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"

	"github.com/galgo-mq/galgo/plugins/auth"
)

// issuer is an OpenID Connect provider on loopback.
type issuer struct {
	t   *testing.T
	url string
	// first is published from the start.
	first     signer
	published atomic.Pointer[jose.JSONWebKeySet]
	down      atomic.Bool
}

type signer struct {
	id     string
	method jwt.SigningMethod
	key    crypto.Signer
}

func newSigner(t *testing.T, id string) signer {
	key, err := ecdsa.GenerateKey(elliptic.P256(), nil)
	must(t, err)
	return signer{id, jwt.SigningMethodES256, key}
}

func newIssuer(t *testing.T) *issuer {
	i := &issuer{t: t, first: newSigner(t, "first")}
	i.publish(i.first)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case i.down.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.URL.Path == "/.well-known/openid-configuration":
			_ = json.NewEncoder(w).Encode(map[string]string{"issuer": "http://" + r.Host, "jwks_uri": "http://" + r.Host + "/keys"})
		default:
			_ = json.NewEncoder(w).Encode(i.published.Load())
		}
	}))
	t.Cleanup(server.Close)
	i.url = server.URL
	return i
}

func (i *issuer) publish(signers ...signer) {
	var set jose.JSONWebKeySet
	for _, s := range signers {
		set.Keys = append(set.Keys, jose.JSONWebKey{KeyID: s.id, Algorithm: s.method.Alg(), Use: "sig", Key: s.key.Public()})
	}
	i.published.Store(&set)
}

func (i *issuer) settings(users ...string) *auth.JWTConfig {
	settings := auth.JWT().Defaults().(*auth.JWTConfig)
	settings.Issuer, settings.Audiences, settings.Users = i.url, []string{"other", "galgo"}, users
	return settings
}

// claims returns good ones for ann, with changes. A nil removes a claim.
func (i *issuer) claims(changes jwt.MapClaims) jwt.MapClaims {
	claims := jwt.MapClaims{"iss": i.url, "aud": "galgo", "sub": "ann", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	return claims
}

func (i *issuer) token(changes jwt.MapClaims) string { return i.signed(i.first, changes) }

func (i *issuer) signed(by signer, changes jwt.MapClaims) string {
	return i.forged(by.method, by.key, map[string]any{"kid": by.id}, changes)
}

func (i *issuer) forged(method jwt.SigningMethod, key crypto.PrivateKey, header map[string]any, changes jwt.MapClaims) string {
	token := jwt.NewWithClaims(method, i.claims(changes))
	maps.Copy(token.Header, header)
	text, err := token.SignedString(key)
	must(i.t, err)
	return text
}
