package auth_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/plugins/auth"
	httpapi "github.com/galgo-mq/galgo/plugins/transport-http"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestJWTOverHTTP(t *testing.T) {
	i := newIssuer(t)
	settings, web := i.settings(), httpapi.Factory().Defaults().(*httpapi.Config)
	settings.Grants, web.Listen = []string{"ops -> read_streams"}, "127.0.0.1:0"
	n := start(t, wire.V012, brokertest.Run(auth.JWT(), settings), brokertest.Run(httpapi.Factory(), web))
	type issued struct {
		Token  string
		Expiry int64
	}
	do := func(want int, method, path, bearer, body string) issued {
		t.Helper()
		request, err := http.NewRequestWithContext(t.Context(), method, "http://"+n.AddrOf("transport.http")+path, strings.NewReader(body))
		must(t, err)
		request.Header, request.Close = http.Header{"Authorization": {"Bearer " + bearer}, "Content-Type": {"application/json"}}, true
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		defer response.Body.Close()
		if response.StatusCode != want {
			t.Fatalf("%s %s: got status %d, want %d", method, path, response.StatusCode, want)
		}
		var reply struct {
			Issued issued `json:"access_token"`
		}
		_ = json.NewDecoder(response.Body).Decode(&reply) // only a login has one
		return reply.Issued
	}
	expiry := time.Now().Add(5 * time.Minute).Unix()
	token := i.token(jwt.MapClaims{"groups": "ops", "exp": expiry})
	do(http.StatusOK, "GET", "/streams", token, "")
	do(http.StatusForbidden, "GET", "/users", token, "")
	do(http.StatusUnauthorized, "GET", "/streams", i.token(jwt.MapClaims{"groups": "ops", "aud": "mail"}), "")

	bought := do(http.StatusOK, "POST", "/personal-access-tokens/login", "", fmt.Sprintf(`{"token":%q}`, token))
	renewed := do(http.StatusOK, "POST", "/users/refresh-token", "", fmt.Sprintf(`{"token":%q}`, bought.Token))
	if bought.Expiry != expiry || renewed.Expiry != expiry {
		t.Errorf("access tokens expire at %d and %d, and the outside one at %d", bought.Expiry, renewed.Expiry, expiry)
	}
	do(http.StatusOK, "GET", "/streams", renewed.Token, "")
}
