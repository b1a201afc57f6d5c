package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/sdk/module"
)

func TestListingsSpanPages(t *testing.T) {
	f := newFake(t)
	var want []string
	for i := range maxPage + 10 {
		want = append(want, fmt.Sprintf("a/%04d", i))
		f.plant("ours/"+want[i], nil)
	}
	for _, foreign := range []string{"ours/a/", "ours/a/0003 copy", "ours-too/a", "other/a"} {
		f.plant(foreign, nil)
	}
	s := f.open()
	wantKeys := func(after string, limit int, want []string) {
		t.Helper()
		objects, err := s.List(t.Context(), "", after, limit)
		if err != nil || !slices.EqualFunc(objects, want, func(o module.Object, key string) bool { return o.Key == key }) {
			t.Errorf("%d after %q: got %d objects, %v", limit, after, len(objects), err)
		}
	}
	wantKeys("", 5000, want)
	wantKeys(want[1], maxPage+5, want[2:maxPage+7])

	// S3 may give fewer keys than it was asked for, or none, and still have more.
	f.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		query := r.URL.Query()
		switch query.Get("continuation-token") {
		case "":
			fmt.Fprint(w, "<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken>first</NextContinuationToken></ListBucketResult>")
			return true
		case "first":
			query.Del("continuation-token")
		}
		query.Set("max-keys", "3")
		r.URL.RawQuery = query.Encode()
		return false
	})
	wantKeys("", 20, want[:20])
}

func TestABrokenListingIsNeverAShortOne(t *testing.T) {
	f := newFake(t)
	s := f.open()
	for page, want := range map[string]string{
		"<IsTruncated>true</IsTruncated>": "continuation token",
		"<IsTruncated>true</IsTruncated><NextContinuationToken>same</NextContinuationToken><Contents><Key>ours/a</Key></Contents>": "byte order",
		"<Contents><Key>ours/b</Key></Contents><Contents><Key>ours/a</Key></Contents>":                                             "byte order",
		"<Contents><Key>ours/a": "syntax error",
	} {
		f.intercept(func(w http.ResponseWriter, _ *http.Request) bool {
			fmt.Fprint(w, "<ListBucketResult>"+page+"</ListBucketResult>")
			return true
		})
		_, err := s.List(t.Context(), "", "", 10)
		wantError(t, err, want)
	}
}

func TestThrottledRequestsAreRepeatedButNotForEver(t *testing.T) {
	f := newFake(t)
	var mu sync.Mutex
	tries, refusals := map[string]int{}, attempts-1
	f.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		tries[r.Method+r.RequestURI]++
		// It answers before it has read the body, as S3 may.
		return tries[r.Method+r.RequestURI] <= refusals && refuse(w, http.StatusServiceUnavailable, "SlowDown", "Please reduce your request rate.")
	})
	s := f.open()
	for key, content := range map[string][]byte{"small": noise(100), "large": noise(2*partSize + 1)} {
		must(t, put(t, s, key, content))
		wantObject(t, s, key, content)
	}
	must(t, s.Delete(t.Context(), "large"))
	if objects, err := s.List(t.Context(), "", "", 10); len(objects) != 1 {
		t.Errorf("listed %v, %v", objects, err)
	}

	mu.Lock()
	refusals = 100
	mu.Unlock()
	wantError(t, put(t, s, "never", noise(1)), "SlowDown: Please reduce")
	mu.Lock()
	defer mu.Unlock()
	if got := tries["PUT/galgo/ours/never"]; got != attempts {
		t.Errorf("tried %d times, want %d", got, attempts)
	}
}

func TestOnlyTheStoresOwnWordMakesAnObjectMissing(t *testing.T) {
	f := newFake(t)
	s := f.open()
	for want, answer := range map[string]front{
		"NoSuchBucket": func(w http.ResponseWriter, _ *http.Request) bool { return refuse(w, 404, "NoSuchBucket", "") },
		// What Amazon says of a missing key to one who may not list.
		"AccessDenied":     func(w http.ResponseWriter, _ *http.Request) bool { return refuse(w, 403, "AccessDenied", "") },
		"other than an S3": func(w http.ResponseWriter, r *http.Request) bool { http.NotFound(w, r); return true },
	} {
		f.intercept(answer)
		_, err := get(t, s, "a", 0, 1)
		if wantError(t, err, want); errors.Is(err, module.ErrNoObject) {
			t.Errorf("%s was taken for a missing object", want)
		}
		wantError(t, s.Delete(t.Context(), "a"), want)
	}
	f.intercept(func(w http.ResponseWriter, _ *http.Request) bool { return refuse(w, 404, "NoSuchKey", "") })
	must(t, s.Delete(t.Context(), "a"))
}

func TestAWrongRangeIsAnError(t *testing.T) {
	f := newFake(t)
	s := f.open()
	for _, test := range []struct{ contentRange, contentLength, body, want string }{
		{"bytes 2-5/10", "4", "2345", ""},
		{"", "10", "0123456789", "from byte 0, not 2"},
		{"bytes 1-4/10", "4", "1234", "from byte 1, not 2"},
		{"bytes 2-3/10", "2", "23", "unexpected EOF"},
		{"bytes 2-5/10", "4", "23", "unexpected EOF"},
		{"bytes 2-5/*", "4", "2345", "how long"},
	} {
		f.intercept(func(w http.ResponseWriter, _ *http.Request) bool {
			w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
			w.Header().Set("Content-Range", test.contentRange)
			w.Header().Set("Content-Length", test.contentLength)
			fmt.Fprint(w, test.body)
			return true
		})
		if got, err := get(t, s, "a", 2, 4); test.want != "" {
			wantError(t, err, test.want)
		} else if string(got) != test.body || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func TestAStalledRequestIsGivenUp(t *testing.T) {
	f := newFake(t)
	s := f.open(func(c *Config) { c.StallTimeout = 50 * time.Millisecond })
	over := make(chan struct{})
	defer close(over)
	var midReply atomic.Bool
	f.intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		if midReply.Load() {
			w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
			w.Header().Set("Content-Length", "10")
			fmt.Fprint(w, "01234")
			w.(http.Flusher).Flush()
		}
		<-over
		return true
	})
	wantError(t, put(t, s, "unread", noise(partSize)), "stalled for 50ms")
	_, err := get(t, s, "unanswered", 0, 10)
	wantError(t, err, "stalled for 50ms")
	midReply.Store(true)
	_, err = get(t, s, "unfinished", 0, 10)
	wantError(t, err, "stalled for 50ms")
}

func TestConnectionsAreReused(t *testing.T) {
	f := newFake(t)
	f.plant("ours/a", noise(100_000))
	var clients sync.Map
	f.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		clients.Store(r.RemoteAddr, true)
		return false
	})
	s := f.open()
	const reads = 20
	for range reads {
		ctx, cancel := context.WithCancel(t.Context())
		body, err := s.Get(ctx, "a", 10, 50_000)
		must(t, err)
		_, err = io.ReadFull(body, make([]byte, 50_000))
		must(t, errors.Join(err, body.Close()))
		cancel()
	}
	count := 0
	for range clients.Range {
		count++
	}
	if count > reads/2 {
		t.Errorf("%d reads took %d connections", reads, count)
	}
}
