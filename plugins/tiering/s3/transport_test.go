package s3

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// trickle passes one byte in each second.
type trickle struct {
	ctx    context.Context
	source io.Reader
}

func (s trickle) Read(p []byte) (int, error) {
	time.Sleep(time.Second)
	if s.ctx.Err() != nil {
		return 0, context.Cause(s.ctx)
	}
	return s.source.Read(p[:1])
}

type slowEcho struct{}

func (slowEcho) RoundTrip(r *http.Request) (*http.Response, error) {
	text, err := io.ReadAll(trickle{r.Context(), r.Body})
	return &http.Response{Body: io.NopCloser(trickle{r.Context(), strings.NewReader(string(text))})}, err
}

func TestNeitherASlowLinkNorASlowReaderIsAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const text = "longer than the timeout"
		response, err := (&watchedTransport{slowEcho{}, 2 * time.Second}).RoundTrip(httptest.NewRequest(http.MethodPut, "/", strings.NewReader(text)))
		must(t, err)
		defer response.Body.Close()
		time.Sleep(time.Hour)
		if got, err := io.ReadAll(response.Body); string(got) != text || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
	})
}
