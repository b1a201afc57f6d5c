package s3

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// mockRoles stands on loopback for the services that give a role's credentials. Each
// key that it issues has expired already.
func mockRoles(t *testing.T) (url string) {
	var issued atomic.Int32
	issue := func(name string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"Code":"Success","AccessKeyId":"%s%d","SecretAccessKey":"s","Token":"t","Expiration":%q}`,
				name, issued.Add(1), time.Now().Add(-time.Hour).UTC().Format(time.RFC3339))
		}
	}
	say := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) }
	}
	mux := http.NewServeMux()
	mux.Handle("/container", issue("container"))
	mux.Handle("PUT /latest/api/token", say("token"))
	mux.Handle("/latest/meta-data/iam/security-credentials/", say("broker"))
	mux.Handle("/latest/meta-data/iam/security-credentials/broker", issue("instance"))
	mux.Handle("/sts", say(`<AssumeRoleWithWebIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><AssumeRoleWithWebIdentityResult>
		<Credentials><AccessKeyId>web</AccessKeyId><SecretAccessKey>s</SecretAccessKey></Credentials>
		</AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", server.URL)
	t.Setenv("AWS_ENDPOINT_URL_STS", server.URL+"/sts")
	return server.URL
}

func withoutKeys(c *Config) { c.AccessKey, c.SecretKey = "", "" }

func TestEachSourceOfCredentialsBeatsTheLast(t *testing.T) {
	f, roles, signers := newFake(t), mockRoles(t), make(chan string, 1)
	f.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		_, scope, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
		key, _, _ := strings.Cut(scope, "/")
		signers <- key
		return false
	})
	signer := func(s *store) string {
		must(t, s.Delete(t.Context(), "a"))
		return <-signers
	}
	wantSigner := func(want string, variables ...string) {
		t.Helper()
		for _, variable := range variables {
			name, value, _ := strings.Cut(variable, "=")
			t.Setenv(name, value)
		}
		if got := signer(f.open(withoutKeys)); !strings.HasPrefix(got, want) {
			t.Errorf("signed by %q, want %q", got, want)
		}
	}
	file := filepath.Join(t.TempDir(), "credentials")
	must(t, os.WriteFile(file, []byte("[work]\naws_access_key_id = profile\naws_secret_access_key = s\n"), 0o600))

	wantSigner("instance", "AWS_EC2_METADATA_DISABLED=")
	wantSigner("container", "AWS_CONTAINER_CREDENTIALS_FULL_URI="+roles+"/container")
	if s := f.open(withoutKeys); signer(s) == signer(s) { //nolint:staticcheck // each call signs anew
		t.Error("credentials that had expired were not renewed")
	}
	wantSigner("web", "AWS_WEB_IDENTITY_TOKEN_FILE="+file, "AWS_ROLE_ARN=role")
	wantSigner("profile", "AWS_SHARED_CREDENTIALS_FILE="+file, "AWS_PROFILE=work")
	wantSigner("variable", "AWS_ACCESS_KEY_ID=variable", "AWS_SECRET_ACCESS_KEY=s")
	if got := signer(f.open()); got != "access" {
		t.Errorf("signed by %q, not by the settings' key", got)
	}
}

func TestAStartWithoutCredentials(t *testing.T) {
	roles, settings := mockRoles(t), newFake(t).settings()
	withoutKeys(settings)
	_, err := start(t, settings)
	wantError(t, err, "set access_key and secret_key")

	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", roles+"/absent")
	t.Setenv("AWS_EC2_METADATA_DISABLED", "")
	_, err = start(t, settings)
	wantError(t, err, "the instance's role: 404")

	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", roles+"/down")
	h, err := start(t, settings)
	must(t, err) // there is a role, and its service may come back
	wantError(t, <-h.health, "the role's credentials: 404")

	t.Setenv("AWS_PROFILE", "mistyped")
	_, err = start(t, settings)
	wantError(t, err, "the profile mistyped")
}
