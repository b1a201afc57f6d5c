package test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

var listeningOnHTTP = regexp.MustCompile(`listening on (http://127\.0\.0\.1:\d+)\D`)

// overHTTP makes a request of the broker's latest process, which must succeed.
func overHTTP[Reply any](t *testing.T, b *galgotest.Broker, line, body string, headers ...string) (reply Reply) {
	t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(patient(t), method, b.WaitForLog(listeningOnHTTP)[1]+path, strings.NewReader(body))
	check(t, err)
	request.Close = true
	request.Header.Set("Content-Type", "application/json")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if check(t, err); response.StatusCode >= 300 {
		t.Fatalf("%s: %s %s", line, response.Status, text)
	}
	check(t, json.Unmarshal(text, &reply))
	return reply
}

func TestHTTPSendsAcrossLoginsAndKills(t *testing.T) {
	t.Parallel()
	const rootPassword, path = "root-password", "/streams/web/topics/events/messages"
	b := galgotest.Start(t, galgotest.Options{RootPassword: rootPassword, Args: []string{"--set", "transport.http.listen=127.0.0.1:0"}})
	succeeds(t, b.Run("", "topic", "create", "web/events", "--partitions", "3"))
	login := func() string {
		return "Authorization: Bearer " + overHTTP[struct {
			AccessToken struct{ Token string } `json:"access_token"`
		}](t, b, "POST /users/login", fmt.Sprintf(`{"username":%q,"password":%q}`, galgotest.RootUser, rootPassword)).AccessToken.Token
	}
	type stored struct {
		Partition uint32 `json:"partition_id"`
		Offset    uint64 `json:"base_offset"`
	}
	send := func(query, body string, headers ...string) stored {
		return overHTTP[struct{ Confirmations []stored }](t, b, "POST "+path+query, body, append(headers, "Content-Type: text/plain")...).Confirmations[0]
	}

	// No keyed send is then the first of its partition.
	first := login()
	var want []string
	for range 3 {
		send("", "plain", first)
		want = append(want, "plain")
	}
	places := map[string]stored{}
	for life := range 3 {
		for i := range 4 {
			key := fmt.Sprintf("keyed-%d-%d", life, i)
			places[key], want = send("", key, first, "Idempotency-Key: "+key), append(want, key)
		}
		repeatAll := func(bearer string) {
			for key, place := range places {
				if again := send("", key, bearer, "Idempotency-Key: "+key); again != place {
					t.Errorf("%s was stored at %+v, and its repeat got %+v", key, place, again)
				}
			}
		}
		repeatAll(login())

		// In each life this is the same token's first send, with the same body.
		b.Restart()
		send("?partition_id=0", "plain", first)
		want = append(want, "plain")
		repeatAll(first)
		repeatAll(login())
	}

	got := strings.Fields(succeeds(t, b.Run("", "consume", "web/events")))
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("the topic holds %v, want %v", got, want)
	}
}

func TestServeSaysWhereTheConsoleIs(t *testing.T) {
	t.Parallel()
	for setting, path := range map[string]string{
		"handler.console.path=/admin": "/admin", "handler.console.enabled=false": "", "transport.http.monitoring_only=true": "",
	} {
		b := galgotest.Start(t, galgotest.Options{Args: []string{"--set", "transport.http.listen=127.0.0.1:0", "--set", setting}})
		url := b.URL("http")
		b.Stop(os.Interrupt)
		_, said, _ := strings.Cut(b.Log(), "the console is at ")
		if said, _, _ = strings.Cut(said, "\n"); path == "" && said != "" || path != "" && said != url+path {
			t.Errorf("with %s, the console is said to be at %q", setting, said)
		}
	}
}
