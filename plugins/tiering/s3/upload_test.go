package s3

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
)

func uploadsOf(t *testing.T, s *store) (names []string) {
	t.Helper()
	page, err := s.client.ListMultipartUploads(t.Context(), bucket, "", "", "", "", 0)
	if !isGone(err) {
		must(t, err)
	}
	for _, upload := range page.Uploads {
		names = append(names, upload.Key)
	}
	return names
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { return len(p), nil }

func TestPartsAreWithinTheLimitsOfS3AndOfMemory(t *testing.T) {
	const size = 12*partSize + 1
	f := newFake(t)
	var mu sync.Mutex
	sizes := map[int]int64{}
	f.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		number, err := strconv.Atoi(r.URL.Query().Get("partNumber"))
		if err != nil {
			return r.URL.Query().Has("uploadId") && r.Method == http.MethodPost && complete(w)
		}
		n, _ := io.Copy(io.Discard, r.Body)
		mu.Lock()
		defer mu.Unlock()
		sizes[number] = n
		return true
	})
	s := f.open()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	must(t, s.Put(t.Context(), "a", zeros{}, size))
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > (partsAtOnce+1)*partSize {
		t.Errorf("a Put of %d bytes allocated %d", size, allocated)
	}
	mu.Lock()
	var total int64
	for i, number := range slices.Sorted(maps.Keys(sizes)) {
		if total += sizes[number]; number != i+1 || number < len(sizes) && sizes[number] < 5<<20 {
			t.Errorf("part %d of %d has %d bytes", number, len(sizes), sizes[number])
		}
	}
	mu.Unlock()
	if total != size {
		t.Errorf("sent %d bytes of %d", total, size)
	}
	wantError(t, s.Put(t.Context(), "a", zeros{}, 10_000*partSize+1), "more than 10000 parts")
}

func complete(w io.Writer) bool {
	_, err := io.WriteString(w, "<CompleteMultipartUploadResult><Bucket>galgo</Bucket></CompleteMultipartUploadResult>")
	return err == nil
}

func TestAFailedUploadIsAborted(t *testing.T) {
	f, content := newFake(t), noise(partSize+1)
	s := f.open()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, test := range []struct {
		want  string
		fault front
	}{
		{"AccessDenied", func(w http.ResponseWriter, r *http.Request) bool {
			return r.URL.Query().Get("partNumber") == "2" && refuse(w, http.StatusForbidden, "AccessDenied", "")
		}},
		// S3 sends its status before it joins the parts, so a failure comes with 200.
		{"InternalError", func(w http.ResponseWriter, r *http.Request) bool {
			return r.Method == http.MethodPost && r.URL.Query().Has("uploadId") && refuse(w, http.StatusOK, "InternalError", "")
		}},
		{"canceled", func(_ http.ResponseWriter, r *http.Request) bool {
			if r.Method == http.MethodPut {
				cancel()
			}
			return r.Method == http.MethodPut
		}},
	} {
		f.intercept(test.fault)
		wantError(t, s.Put(ctx, "a", bytes.NewReader(content), int64(len(content))), test.want)
		if left := uploadsOf(t, s); len(left) > 0 {
			t.Errorf("after %s, there are uploads of %v", test.want, left)
		}
	}
}

func TestBytesAlteredOnTheWayAreRefused(t *testing.T) {
	f := newFake(t)
	f.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if content, _ := io.ReadAll(r.Body); r.Method == http.MethodPut && len(content) > 0 {
			content[0]++
			r.Body = io.NopCloser(bytes.NewReader(content))
		}
		return false
	})
	for _, size := range []int{10, partSize + 1} {
		wantError(t, put(t, f.open(), "a", noise(size)), "BadDigest")
	}
}

func TestOnlyOurOwnOldUploadsAreCollected(t *testing.T) {
	f := newFake(t)
	s := f.open()
	begin := func(age time.Duration, names ...string) {
		f.clock.Advance(-age)
		defer f.clock.Advance(age)
		for _, name := range names {
			_, err := s.client.NewMultipartUpload(t.Context(), bucket, name, minio.PutObjectOptions{})
			must(t, err)
		}
	}
	begin(abandonedAfter+time.Minute, "ours/a", "ours/c", "ours/e", "ours/g", "ours/i", "ours/Foreign", "ours-too/a")
	begin(maxUploadTime, "ours/b", "ours/d", "ours/f", "ours/h")
	var pages atomic.Int32
	f.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if query := r.URL.Query(); query.Has("max-uploads") {
			pages.Add(1)
			query.Set("max-uploads", "2")
			r.URL.RawQuery = query.Encode()
		}
		return false
	})
	must(t, s.collect(t.Context()))
	want := []string{"ours-too/a", "ours/Foreign", "ours/b", "ours/d", "ours/f", "ours/h"}
	if got := uploadsOf(t, s); !slices.Equal(got, want) || pages.Load() < 5 {
		t.Errorf("after %d pages, %v are left; want %v", pages.Load(), got, want)
	}

	begin(abandonedAfter+time.Minute, "ours/z")
	aborted := make(chan string, 1)
	f.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodDelete {
			aborted <- r.URL.Path
		}
		return false
	})
	_, err := start(t, f.settings())
	must(t, err)
	if got := <-aborted; got != "/galgo/ours/z" {
		t.Errorf("a start aborted %s", got)
	}
}

func TestAnUndatedUploadIsAsOldAsItsFirstPart(t *testing.T) {
	f, aborted := newFake(t), make(chan string, 3)
	ages := map[string]time.Duration{"old": abandonedAfter + time.Minute, "young": time.Hour}
	f.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		switch id := r.URL.Query().Get("uploadId"); {
		case r.Method == http.MethodDelete:
			aborted <- id
			w.WriteHeader(http.StatusNoContent)
		case id == "":
			fmt.Fprint(w, "<ListMultipartUploadsResult>")
			for _, id := range []string{"empty", "young", "old"} {
				fmt.Fprintf(w, "<Upload><Key>ours/a</Key><UploadId>%s</UploadId></Upload>", id)
			}
			fmt.Fprint(w, "</ListMultipartUploadsResult>")
		case id == "empty":
			fmt.Fprint(w, "<ListPartsResult/>")
		default:
			fmt.Fprintf(w, "<ListPartsResult><Part><LastModified>%s</LastModified></Part></ListPartsResult>", time.Now().Add(-ages[id]).Format(time.RFC3339))
		}
		return true
	})
	must(t, f.open().collect(t.Context()))
	if len(aborted) != 1 || <-aborted != "old" {
		t.Error("the old upload is not the only one that was aborted")
	}
}
