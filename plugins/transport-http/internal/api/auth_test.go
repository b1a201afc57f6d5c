package api

import (
	"context"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/sdk/module"
)

// stuckHost has an auth module that never answers.
type stuckHost struct{ module.Host }

type noMetrics struct{ module.Metrics }

func (noMetrics) Counter(string, string) (module.Counter, error) { return noMetrics{}, nil }
func (noMetrics) Add(float64)                                    {}

func (stuckHost) Logger() hclog.Logger    { return hclog.NewNullLogger() }
func (stuckHost) Metrics() module.Metrics { return noMetrics{} }

func (stuckHost) OpenSession(ctx context.Context, _ module.Credential) (module.Session, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestCloseDoesNotWaitForAnAuthModule(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, err := New(stuckHost{}, Settings{MaxBodySize: 1 << 10})
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range []string{"/streams", "/users/login"} {
			r := httptest.NewRequest("POST", path, strings.NewReader(`{"username":"ann","password":"secret"}`))
			r.Header.Set("Content-Type", jsonType)
			r.Header.Set("Authorization", "Bearer token")
			go a.ServeHTTP(httptest.NewRecorder(), r)
		}
		synctest.Wait()
		// The clock stands still for a goroutine that waits on a lock, so Close comes after this.
		a.end()
		synctest.Wait()
		if !a.serving.TryLock() {
			t.Error("a request outlives the API")
			time.Sleep(authTimeout)
			return
		}
		a.serving.Unlock()
		a.Close()
	})
}
