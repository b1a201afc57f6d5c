package s3

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"
)

// watchedTransport gives up a request that makes no progress. A limit on its
// whole time would have to fit both a small object and a slow link.
type watchedTransport struct {
	next  http.RoundTripper
	stall time.Duration
}

func (t *watchedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	x := &exchange{stall: t.stall, cancel: cancel, request: request.Body}
	x.timer = time.AfterFunc(t.stall, func() { cancel(fmt.Errorf("the store stalled for %v", t.stall)) })
	request = request.WithContext(ctx)
	if request.Body != nil {
		request.Body = requestBody{x}
	}
	response, err := t.next.RoundTrip(request)
	x.endRequest()
	if err != nil {
		cancel(nil)
		return nil, err
	}
	x.response, response.Body = response.Body, responseBody{x}
	if response.StatusCode == http.StatusNotFound {
		return verifyNotFound(response)
	}
	return response, nil
}

// verifyNotFound refuses a 404 that is not S3's, as from a proxy that has lost its
// route. minio-go would make a missing key or bucket of it.
func verifyNotFound(response *http.Response) (*http.Response, error) {
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	if err != nil {
		return nil, err
	}
	if !bytes.Contains(text, []byte("<Code>")) {
		return nil, errors.New("404 Not Found, from something other than an S3 store")
	}
	response.Body = io.NopCloser(bytes.NewReader(text))
	return response, nil
}

// exchange is one request and its reply. Its timer runs while we wait for the store.
type exchange struct {
	stall    time.Duration
	timer    *time.Timer
	cancel   context.CancelCauseFunc
	response io.ReadCloser

	mu      sync.Mutex
	request io.ReadCloser
}

// endRequest takes the request's body from net/http, which may go on reading it
// after an early reply, while a retry rewinds it or the next part refills it.
func (x *exchange) endRequest() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.timer.Stop()
	if x.request != nil {
		x.request.Close()
		x.request = nil
	}
}

type requestBody struct{ *exchange }

func (b requestBody) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.request == nil {
		return 0, io.EOF
	}
	b.timer.Reset(b.stall)
	return b.request.Read(p)
}

func (requestBody) Close() error { return nil }

type responseBody struct{ *exchange }

func (b responseBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.stall)
	defer b.timer.Stop()
	return b.response.Read(p)
}

func (b responseBody) Close() error {
	defer b.cancel(nil)
	return b.response.Close()
}
