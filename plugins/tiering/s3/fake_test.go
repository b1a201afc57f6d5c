package s3

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
	"github.com/minio/minio-go/v7"

	"github.com/galgo-mq/galgo/sdk/module"
)

// TestMain keeps every test from this machine's credentials and its metadata service.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			os.Unsetenv(name)
		}
	}
	os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	os.Setenv("AWS_CONFIG_FILE", os.DevNull)
	os.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	minio.DefaultRetryUnit, minio.DefaultRetryCap = time.Millisecond, time.Millisecond
	m.Run()
}

const bucket = "galgo"

// front sees a request before the fake store does, and says whether it has answered it.
type front func(w http.ResponseWriter, r *http.Request) (answered bool)

// fake is gofakes3 on loopback.
type fake struct {
	t       *testing.T
	server  *httptest.Server
	backend *s3mem.Backend
	clock   gofakes3.TimeSourceAdvancer
	s3      http.Handler
	front   atomic.Pointer[front]
}

func unstartedFake(t *testing.T) *fake {
	f := &fake{t: t, backend: s3mem.New(), clock: gofakes3.FixedTimeSource(time.Now())}
	must(t, f.backend.CreateBucket(bucket))
	f.s3 = gofakes3.New(f.backend, gofakes3.WithTimeSource(f.clock), gofakes3.WithTimeSkewLimit(0)).Server()
	f.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if front := f.front.Load(); front == nil || !(*front)(w, r) {
			f.s3.ServeHTTP(w, r)
		}
	}))
	f.server.Config.ErrorLog = log.New(t.Output(), "", 0)
	t.Cleanup(f.server.Close)
	return f
}

func newFake(t *testing.T) *fake {
	f := unstartedFake(t)
	f.server.Start()
	return f
}

func (f *fake) intercept(with front) { f.front.Store(&with) }

func (f *fake) settings() *Config {
	settings := Factory().Defaults().(*Config)
	settings.Endpoint, settings.Bucket, settings.Prefix = f.server.URL, bucket, "ours"
	settings.Region, settings.AccessKey, settings.SecretKey = "us-east-1", "access", "secret"
	return settings
}

// open returns a store that sends no requests of its own.
func (f *fake) open(changes ...func(*Config)) *store {
	settings := f.settings()
	for _, change := range changes {
		change(settings)
	}
	s := newStore(newHost(), settings)
	must(f.t, s.connect())
	f.t.Cleanup(func() { _ = s.Stop(f.t.Context()) })
	return s
}

// plant stores an object under its name in the bucket.
func (f *fake) plant(name string, content []byte) {
	_, err := f.backend.PutObject(bucket, name, map[string]string{"Last-Modified": time.Now().UTC().Format(http.TimeFormat)}, bytes.NewReader(content), int64(len(content)), nil)
	must(f.t, err)
}

func refuse(w http.ResponseWriter, status int, code, message string) bool {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, message)
	return true
}

type host struct {
	module.Host
	health chan error
}

func newHost() host                   { return host{health: make(chan error, 100)} }
func (host) Logger() hclog.Logger     { return hclog.NewNullLogger() }
func (h host) ReportHealth(err error) { h.health <- err }

func start(t *testing.T, settings *Config) (host, error) {
	h := newHost()
	s := newStore(h, settings)
	t.Cleanup(func() { _ = s.Stop(t.Context()) })
	return h, s.Start(t.Context())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func noise(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return content
}

func put(t *testing.T, s *store, key string, content []byte) error {
	return s.Put(t.Context(), key, bytes.NewBuffer(content), int64(len(content)))
}

func get(t *testing.T, s *store, key string, offset, length int64) ([]byte, error) {
	body, err := s.Get(t.Context(), key, offset, length)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}

func wantObject(t *testing.T, s *store, key string, want []byte) {
	t.Helper()
	if got, err := get(t, s, key, 0, 1<<40); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s has %d bytes that are not the %d stored: %v", key, len(got), len(want), err)
	}
}
