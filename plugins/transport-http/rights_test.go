package httpapi_test

import (
	"slices"
	"strings"
	"testing"
)

// These restate who may use a route, apart from the code under test. Any other route needs a right.
var (
	publicRoutes = []string{
		"GET /healthz", "GET /readyz", "GET /ping", "GET /openapi.json",
		"POST /users/login", "POST /personal-access-tokens/login", "POST /users/refresh-token",
	}
	routesOfAnyLogin = []string{
		"GET /users/me", "DELETE /users/logout", "GET /metrics", "GET /cluster/metadata", "GET /options/{scope}",
		"GET /personal-access-tokens", "POST /personal-access-tokens", "DELETE /personal-access-tokens/{name}",
	}
)

// soundRequests has what a route needs to get as far as the check of rights.
var soundRequests = map[string]struct{ query, body string }{
	"POST /streams":                           {body: `{"name":"new"}`},
	"PUT /streams/shop":                       {body: `{"name":"new"}`},
	"POST /streams/shop/topics":               {body: `{"name":"new","partitions_count":1}`},
	"PUT " + topic:                            {body: `{"name":"new"}`},
	"POST " + topic + "/partitions":           {body: `{"partitions_count":1}`},
	"DELETE " + topic + "/partitions":         {query: "?partitions_count=1"},
	"DELETE " + topic + "/partitions/0":       {query: "?segments_count=1"},
	"POST " + messages:                        {body: `{"partitioning":{"kind":"balanced"},"messages":[{"payload":"YQ=="}]}`},
	"PUT " + topic + "/consumer-offsets":      {body: `{"partition_id":0,"offset":0}`},
	"POST " + topic + "/consumer-groups":      {body: `{"name":"new"}`},
	"DELETE " + topic + "/consumer-offsets/1": {query: "?partition_id=0"},
	"POST /users":                             {body: `{"username":"new","password":"secret","status":"active"}`},
	"PUT /users/other":                        {body: `{"status":"inactive"}`},
	"PUT /users/other/permissions":            {body: `{"permissions":null}`},
	"PUT /users/other/password":               {body: `{"current_password":"secret","new_password":"changed"}`},
	"POST /personal-access-tokens":            {body: `{"name":"new","expiry":0}`},
	"POST /snapshot":                          {body: `{"compression":"Deflated","snapshot_types":["Test"]}`},
}

var pathValues = strings.NewReplacer(
	"{stream}", "shop", "{topic}", "orders", "{partition}", "0", "{group}", "billing", "{consumer}", "1",
	"{user}", "other", "{name}", "deploy", "{client}", "1", "{scope}", "topic", "{profile}", "goroutine",
)

// wantEveryRouteRefused tries each route of the document but those that are spared.
func (u user) wantEveryRouteRefused(status int, spared ...string) {
	u.t.Helper()
	for path, operations := range u.spec.Paths {
		for method := range operations {
			if route := strings.ToUpper(method) + " " + path; !slices.Contains(spared, route) {
				line := pathValues.Replace(route)
				u.do(line+soundRequests[line].query, soundRequests[line].body).is(status)
			}
		}
	}
}

func TestEveryRouteIsDeniedToStrangersAndWithoutRights(t *testing.T) {
	root := start(t)
	root.do("POST "+topic+"/consumer-groups", `{"name":"billing"}`).is(200)
	root.newUser("other")
	root.with("").wantEveryRouteRefused(401, publicRoutes...)

	tested, needNoRight := root.newUser("tested"), slices.Concat(publicRoutes, routesOfAnyLogin)
	tested.wantEveryRouteRefused(403, needNoRight...)

	grantAll := func() {
		all := global("manage_servers", "manage_users", "manage_streams")
		root.do("PUT /users/tested/permissions", `{"permissions":{"global":`+all+`}}`).is(204)
		tested.do("POST "+messages, "allowed", asText).is(201)
	}
	grantAll()
	root.do("PUT /users/tested/permissions", `{"permissions":null}`).is(204)
	tested.wantEveryRouteRefused(403, needNoRight...)

	grantAll()
	root.do("DELETE /users/tested", "").is(204)
	tested.wantEveryRouteRefused(401, publicRoutes...)
	root.do("GET /stats", "").is(200, `{"streams_count":1,"topics_count":1,"partitions_count":2,"messages_count":2}`)
}
