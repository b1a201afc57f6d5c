package s3

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/sdk/listen/tlstest"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/moduletest"
)

func TestContract(t *testing.T) {
	settings := newFake(t).settings()
	settings.Region = ""
	moduletest.Check(t, brokertest.Launch, Factory(), settings)
	moduletest.CheckObjectStore(t, brokertest.Launch, Factory(), settings)
}

func TestMistakesInSettingsAreNamed(t *testing.T) {
	for _, test := range []struct{ key, value string }{
		{"endpoint", "s3.example.com"}, {"endpoint", "localhost:9000"}, {"endpoint", "https://s3.example.com/bucket"},
		{"endpoint", "https://me:secret@s3.example.com"}, {"endpoint", "s3://bucket"},
		{"bucket", ""}, {"bucket", "s3://galgo"}, {"bucket", "galgo/prefix"}, {"region", "eu west"},
		{"prefix", "a//b"}, {"prefix", "a/../b"}, {"prefix", "a b"}, {"prefix", strings.Repeat("a", maxPrefix)},
		{"addressing_style", "dns"}, {"ca_file", "with-http.pem"}, {"stall_timeout", "10ms"},
		{"access_key", ""}, {"secret_key", ""}, {"access_key", "access\r"}, {"secret_key", "secret\n"},
	} {
		settings := Factory().Defaults()
		must(t, module.Fill(settings, module.Values{"endpoint": {"http://127.0.0.1:1/"}, "bucket": {bucket}, "prefix": {"/Team=a/b/"}, "access_key": {"a"}, "secret_key": {"s"}}))
		must(t, settings.Validate())
		must(t, module.Fill(settings, module.Values{test.key: {test.value}}))
		if wrong, is := errors.AsType[*module.SettingError](settings.Validate()); !is || wrong.Key != test.key {
			t.Errorf("%s = %q: got %v", test.key, test.value, settings.Validate())
		}
	}
}

func TestARefusalFailsTheStartAndAnOutageDoesNot(t *testing.T) {
	for _, test := range []struct {
		status int
		code   string
		fails  bool
	}{
		{403, "InvalidAccessKeyId", true}, {403, "SignatureDoesNotMatch", true}, {403, "AccessDenied", true},
		{400, "AuthorizationHeaderMalformed", true}, {400, "ExpiredToken", true}, {301, "PermanentRedirect", true},
		{503, "SlowDown", false}, {500, "InternalError", false}, {400, "RequestTimeout", false},
		{403, "RequestTimeTooSkewed", false}, {429, "TooManyRequests", false},
	} {
		for _, region := range []string{"", "us-east-1"} {
			f := newFake(t)
			f.intercept(func(w http.ResponseWriter, _ *http.Request) bool {
				w.Header().Set("Location", f.server.URL)
				return refuse(w, test.status, test.code, "Our own words.")
			})
			settings := f.settings()
			settings.Region = region
			h, err := start(t, settings)
			if (err != nil) != test.fails {
				t.Fatalf("%s: Start returned %v", test.code, err)
			} else if err == nil {
				err = <-h.health
			}
			wantError(t, err, test.code+": Our own words.")
		}
	}
}

func TestAMissingBucketFailsTheStart(t *testing.T) {
	settings := newFake(t).settings()
	settings.Bucket = "absent"
	_, err := brokertest.Launch(t, Factory(), settings)
	wantError(t, err, "s3://absent/ours/ at "+settings.Endpoint+": NoSuchBucket")
}

func TestAWrongRegionNamesTheRightOne(t *testing.T) {
	f := newFake(t)
	f.intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
		return refuse(w, http.StatusMovedPermanently, "PermanentRedirect", "Elsewhere.")
	})
	_, err := start(t, f.settings())
	wantError(t, err, "is in the region eu-west-1")
}

func TestAStoreThatIsDownAtTheStartRecovers(t *testing.T) {
	t.Parallel()
	f := newFake(t)
	f.intercept(func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) })
	h, err := start(t, f.settings())
	must(t, err)
	wantError(t, <-h.health, f.server.URL)
	f.front.Store(nil)
	for <-h.health != nil {
		t.Log("still degraded")
	}
}

func TestTLS(t *testing.T) {
	authority := tlstest.NewAuthority(t)
	f := unstartedFake(t)
	f.server.TLS = &tls.Config{Certificates: []tls.Certificate{authority.Issue(t, "store").Certificate}}
	f.server.StartTLS()
	s := f.open(func(c *Config) { c.CAFile = authority.File })
	must(t, put(t, s, "a", noise(100)))
	wantObject(t, s, "a", noise(100))

	for file, want := range map[string]string{
		tlstest.NewAuthority(t).File: "unknown authority", os.DevNull: "no PEM certificate", t.TempDir() + "/absent": "no such file",
	} {
		settings := f.settings()
		settings.CAFile = file
		_, err := start(t, settings)
		wantError(t, err, want)
	}

	plain := newFake(t).settings()
	plain.Endpoint = strings.Replace(plain.Endpoint, "http:", "https:", 1)
	_, err := start(t, plain)
	wantError(t, err, "HTTP response to HTTPS client")
}

func TestAddressingStyles(t *testing.T) {
	for style, want := range map[string]string{"auto": "s3.test/galgo/ours/a", "path": "s3.test/galgo/ours/a", "virtual": "galgo.s3.test/ours/a"} {
		f, asked := newFake(t), make(chan string, 1)
		f.intercept(func(w http.ResponseWriter, r *http.Request) bool {
			asked <- r.Host + r.URL.Path
			w.WriteHeader(http.StatusNoContent)
			return true
		})
		s := f.open(func(c *Config) { c.Endpoint, c.AddressingStyle = "http://s3.test", style })
		s.transport.Proxy = nil
		s.transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", f.server.Listener.Addr().String())
		}
		must(t, s.Delete(t.Context(), "a"))
		if got := <-asked; got != want {
			t.Errorf("%s asked for %s, want %s", style, got, want)
		}
	}
}
