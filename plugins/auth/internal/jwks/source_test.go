package jwks

import (
	"crypto/ed25519"
	"crypto/rsa"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-jose/go-jose/v4"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestFetch(t *testing.T) {
	private := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	encoded := func(key jose.JSONWebKey) string { return string(must(json.Marshal(key))) }
	good := encoded(jose.JSONWebKey{KeyID: "good", Key: private.Public()})
	set := func(keys ...string) string { return `{"keys":[` + strings.Join(keys, ",") + `]}` }
	discovery := func(issuer, keys string) string { return fmt.Sprintf(`{"issuer":%q,"jwks_uri":%q}`, issuer, keys) }

	plain := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("keys were fetched without TLS") }))
	defer plain.Close()
	// A page is a body, or a place to be sent to.
	pages := map[string]string{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch page := pages[strings.TrimSuffix(r.URL.Path, "/.well-known/openid-configuration")]; {
		case page == "":
			http.NotFound(w, r)
		case strings.HasPrefix(page, "http"):
			http.Redirect(w, r, page, http.StatusFound)
		default:
			fmt.Fprint(w, page)
		}
	}))
	base := "https://" + server.Listener.Addr().String()
	pages = map[string]string{
		"/keys": set(good), "/marked": "\uFEFF" + set(good), "/moved": base + "/keys",
		"/mixed": set(`{"kty":"future"}`, `7`, good,
			encoded(jose.JSONWebKey{Key: private}), encoded(jose.JSONWebKey{Key: []byte("shared")}),
			encoded(jose.JSONWebKey{Key: private.Public(), Use: "enc"}), encoded(jose.JSONWebKey{Key: must(rsa.GenerateKey(nil, 1024)).Public()})),
		"/html": "<html>", "/other": "{}", "/huge": strings.Repeat(" ", maxDocumentBytes) + set(good), "/many": set(strings.Repeat(good+",", maxKeys) + good),
		"/loop": base + "/loop", "/downgrade": plain.URL,
		"/realm": discovery(base+"/realm/", base+"/keys"), "/lax": discovery(base+"/lax", plain.URL),
	}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	caFile := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}

	check := func(source *Source, want string) {
		t.Helper()
		keys, err := source.Fetch(t.Context())
		if want == "" && (len(keys) != 1 || keys[0].ID != "good") || want != "" && !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s%s: got %v and %v, want %q", source.issuer, source.keysURL, keys, err, want)
		}
	}
	for path, want := range map[string]string{
		"/keys": "", "/marked": "", "/moved": "", "/mixed": "",
		"/missing": "status 404", "/html": "as JSON", "/other": "not a key set", "/huge": "larger than", "/many": "more than 100",
		"/loop": "too many redirects", "/downgrade": "not an https:// URL",
	} {
		check(must(NewSource("", base+path, caFile)), want)
	}
	for path, want := range map[string]string{"/realm/": "", "/realm": "must match that exactly", "/lax": "not an https:// URL"} {
		check(must(NewSource(base+path, "", caFile)), want)
	}
	check(must(NewSource("", base+"/keys", "")), "certificate")
	for _, file := range []string{caFile + ".missing", os.DevNull} {
		if _, err := NewSource(base, "", file); err == nil {
			t.Errorf("%s passed as a ca_file", file)
		}
	}
}

func TestCheckURL(t *testing.T) {
	for text, good := range map[string]bool{
		"https://example.com/a": true, "http://127.0.0.1:8080": true, "http://[::1]/": true, "http://localhost/keys": true,
		"http://example.com": false, "http://localhost.example.com": false, "https://a:b@example.com": false,
		"example.com": false, "https://": false, "file:///keys": false, "https://exa mple.com": false,
	} {
		if err := CheckURL(text); (err == nil) != good {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
