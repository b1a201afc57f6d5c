package console_test

import (
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/plugins/console"
	httpapi "github.com/galgo-mq/galgo/plugins/transport-http"
	"github.com/galgo-mq/galgo/sdk/moduletest"
)

func TestContract(t *testing.T) { moduletest.Check(t, brokertest.Launch, console.Factory(), nil) }

type site struct {
	t    *testing.T
	base string
}

func serve(t *testing.T, option brokertest.Option) site {
	listener := httpapi.Factory().Defaults().(*httpapi.Config)
	listener.Listen = "127.0.0.1:0"
	return site{t, "http://" + brokertest.Start(t, option, brokertest.Run(httpapi.Factory(), listener)).AddrOf("transport.http")}
}

type reply struct {
	header     http.Header
	path, body string
}

// get follows redirects, and fails the test on another status than want.
func (s site) get(want int, line string, headers ...string) reply {
	s.t.Helper()
	method, target, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.base+target, nil)
	if err != nil {
		s.t.Fatal(err)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != want {
		s.t.Errorf("%s: got %s and %v, want %d", line, response.Status, err, want)
	}
	return reply{response.Header, response.Request.URL.Path, string(body)}
}

func TestItIsServedWithoutABlockOrALogin(t *testing.T) {
	s := serve(t, brokertest.WithModules(console.Factory()))
	page := s.get(200, "GET /ui")
	if page.path != "/ui/" || !strings.Contains(page.body, "<title>Galgo</title>") {
		t.Errorf("got %s: %s", page.path, page.body)
	}
	s.get(304, "GET /ui/", "If-None-Match: "+page.header.Get("ETag"))
	s.get(200, "GET /ui/main.js", "If-None-Match: "+page.header.Get("ETag"))
	s.get(200, "HEAD /ui/")
	s.get(405, "POST /ui/")
	for _, missing := range []string{"/ui/nothing.js", "/ui/lib", "/ui/lib/", "/ui/../console.go", "/ui/%2e%2e/files.go", "/ui//main.js"} {
		s.get(404, "GET "+missing)
	}
}

func TestItCanBeMovedOrSwitchedOff(t *testing.T) {
	moved := serve(t, brokertest.Run(console.Factory(), &console.Config{Enabled: true, Path: "/admin"}))
	moved.get(200, "GET /admin")
	moved.get(404, "GET /ui/")
	serve(t, brokertest.Run(console.Factory(), &console.Config{Path: "/ui"})).get(404, "GET /ui/")

	for _, wrong := range []string{"", "/", "ui", "/ui/", "/a/b", "/..", "/u i"} {
		if err := (&console.Config{Path: wrong}).Validate(); err == nil || !strings.HasPrefix(err.Error(), "path: ") {
			t.Errorf("the path %q gives %v", wrong, err)
		}
	}
}

var (
	reference = regexp.MustCompile(`(?m)(?:^import .*from |@import .*from |^@import | src=| href=)"([^"#]+)"`)
	// The browser would refuse these too, but only once a user had come upon them.
	markupSink = regexp.MustCompile(`innerHTML|outerHTML|insertAdjacentHTML|document\.write|DOMParser|\beval\(|new Function`)
	mediaTypes = map[string]string{".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
)

func TestThePageUsesAllItsFilesAndNoOthers(t *testing.T) {
	s := serve(t, brokertest.WithModules(console.Factory()))
	reached := map[string]bool{}
	var visit func(name string)
	visit = func(name string) {
		if reached[name] {
			return
		}
		reached[name] = true
		got := s.get(200, "GET /ui/"+name)
		if mediaType := got.header.Get("Content-Type"); !strings.HasPrefix(mediaType, mediaTypes[path.Ext(name)]) {
			t.Errorf("%s is served as %s", name, mediaType)
		}
		policy := got.header.Get("Content-Security-Policy")
		if !strings.HasPrefix(policy, "default-src 'none';") || strings.Contains(policy, "unsafe") || got.header.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%s has the headers %v", name, got.header)
		}
		if sink := markupSink.FindString(got.body); sink != "" {
			t.Errorf("%s uses %s, which reads text as code", name, sink)
		}
		for _, match := range reference.FindAllStringSubmatch(got.body, -1) {
			visit(path.Join(path.Dir(name), match[1]))
		}
	}
	visit("index.html")
	if err := fs.WalkDir(os.DirFS("web"), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !reached[name] {
			t.Errorf("nothing loads web/%s", name)
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
}
