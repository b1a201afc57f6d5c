package moduletest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing/iotest"
	"time"

	"golang.org/x/sync/errgroup"
)

var objectChecks = []check{
	{"objects of any size", onStore(checkSizes)},
	{"ranges", onStore(checkRanges)},
	{"missing objects", onStore(checkMissing)},
	{"listings", onStore(checkListings)},
	{"failed puts", onStore(checkFailedPuts)},
	{"no partial objects", onStore(checkNoPartialObjects)},
	{"cancellation", onStore(checkCancellation)},
	{"concurrent calls", onStore(checkConcurrentCalls)},
	{"objects outlive a broker", onStore(checkRestart)},
}

// largeObject passes the sizes at which stores upload in parts and RPCs stop.
const largeObject = 17<<20 + 1

func checkSizes(x *shelf) {
	for i, size := range []int{1, largeObject, 70 << 10, 0} { // each replaces the last
		content := noise(byte(i), size)
		x.put("a", content)
		x.want("a", content)
	}
	longest := strings.Repeat("n", 255) + "/"
	longest += strings.Repeat("m", 512-len(x.dir)-len(longest))
	x.put(longest, noise(0, 10))
	x.want(longest, noise(0, 10))

	long := noise(0, 100)
	x.subject.succeed(x.t, "Put of a longer body", func(ctx context.Context) error {
		return x.broker.Store.Put(ctx, x.dir+"cut", bytes.NewReader(long), 60)
	})
	x.want("cut", long[:60])
}

func checkRanges(x *shelf) {
	const size = 1000
	content := noise(0, size)
	x.put("a", content)
	for _, offset := range []int64{0, 1, size - 1, size, size + 1, 1 << 40} {
		rest := content[min(offset, size):]
		for _, length := range []int64{0, 1, 2, size, math.MaxInt64} {
			x.wantRange("a", offset, length, rest[:min(length, int64(len(rest)))])
		}
	}
}

func checkMissing(x *shelf) {
	x.wantMissing("a/b")
	x.delete("a/b")
	x.put("a/b", noise(0, 10))
	x.put("a/bc", noise(1, 10))
	x.wantMissing("a/c")
	x.delete("a/b")
	x.delete("a/b")
	x.wantMissing("a/b")
	x.want("a/bc", noise(1, 10))
	x.delete("a/bc")
	if left := x.list(x.dir, "", 10); len(left) > 0 {
		x.t.Errorf("List shows what was deleted: %v", left)
	}
}

func checkListings(x *shelf) {
	names := []string{"a/b", "a/b.c", "a/c/d", "a/c/e", "a/d", "a0", "a_b", "b/10", "b/9"} // in byte order
	for i, name := range slices.Backward(names) {
		x.put(name, noise(0, i))
	}
	for i, object := range x.list(x.dir, "", len(names)) {
		if i < len(names) && object.Key == x.dir+names[i] && (object.Size != int64(i) || time.Since(object.Modified).Abs() > time.Hour) {
			x.t.Errorf("List misdescribes an object of %d bytes that was just stored: %+v", i, object)
		}
	}
	for _, prefix := range []string{"", "a", "a/", "a/b.", "a/c/d", "a_", "c/"} {
		for _, after := range []string{"", "a/", "a/b", "a/c/d", "a/cc", "b/9"} {
			for _, limit := range []int{0, 2, 5000} {
				x.wantListing(names, prefix, after, limit)
			}
		}
	}
}

func (x *shelf) wantListing(names []string, prefix, after string, limit int) {
	x.t.Helper()
	var got, want []string
	for _, name := range names {
		if strings.HasPrefix(name, prefix) && name > after && len(want) < limit {
			want = append(want, name)
		}
	}
	afterKey := after
	if after != "" {
		afterKey = x.dir + after
	}
	for _, object := range x.list(x.dir+prefix, afterKey, limit) {
		got = append(got, strings.TrimPrefix(object.Key, x.dir))
	}
	if !slices.Equal(got, want) {
		x.t.Fatalf("List(%q, %q, %d) gave %q, want %q", prefix, after, limit, got, want)
	}
}

func checkFailedPuts(x *shelf) {
	old, content := noise(0, 10), noise(1, largeObject)
	x.put("old", old)
	for _, test := range []struct {
		name string
		size int
		end  error
	}{{"old", 100, io.EOF}, {"new", 100, io.EOF}, {"old", 100, errInjected}, {"old", largeObject, io.EOF}, {"new", largeObject, errInjected}} {
		body := io.MultiReader(bytes.NewReader(content[:test.size-1]), iotest.ErrReader(test.end))
		if x.subject.attempt(x.t, "Put", func(ctx context.Context) error {
			return x.broker.Store.Put(ctx, x.dir+test.name, body, int64(test.size))
		}) == nil {
			x.t.Errorf("Put succeeded, though its body of %d bytes ended early with %q", test.size, test.end)
		}
		x.wantOnly("old", old)
	}
}

func (x *shelf) wantOnly(name string, content []byte) {
	x.t.Helper()
	x.want(name, content)
	if objects := x.list(x.dir, "", 10); len(objects) != 1 || objects[0].Size != int64(len(content)) {
		x.t.Errorf("List shows a part of an object: %v", objects)
	}
}

// midway is an empty part of a body, which calls a function when it is reached.
type midway func()

func (m midway) Read([]byte) (int, error) {
	m()
	return 0, io.EOF
}

func checkNoPartialObjects(x *shelf) {
	old, content := noise(0, 10), noise(1, 1<<20)
	x.put("old", old)
	for _, name := range []string{"new", "old"} {
		reached, resume, done := make(chan struct{}), make(chan struct{}), make(chan error, 1)
		ctx, cancel := context.WithTimeout(x.t.Context(), x.subject.patience)
		defer cancel()
		body := io.MultiReader(bytes.NewReader(content[:len(content)-1]), midway(func() {
			close(reached)
			select {
			case <-resume:
			case <-ctx.Done():
			}
		}), bytes.NewReader(content[len(content)-1:]))
		go func() { done <- x.broker.Store.Put(ctx, x.dir+name, body, int64(len(content))) }()
		select {
		case <-reached:
		case err := <-done:
			x.t.Fatalf("Put returned %v before it had read its body", err)
		}
		x.wantOnly("old", old)
		close(resume)
		x.subject.succeed(x.t, "a slow Put", func(context.Context) error { return <-done })
		x.want(name, content)
		x.delete("new")
	}
}

func checkCancellation(x *shelf) {
	content := noise(0, largeObject)
	x.put("a", content)
	wantEnded := func(what string, call func(context.Context, context.CancelFunc) error) {
		x.t.Helper()
		if x.subject.attempt(x.t, what, func(ctx context.Context) error {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			return call(ctx, cancel)
		}) == nil {
			x.t.Errorf("%s went on after its context had ended", what)
		}
	}
	wantEnded("Put", func(ctx context.Context, cancel context.CancelFunc) error {
		body := io.MultiReader(bytes.NewReader(content[:100]), midway(cancel), bytes.NewReader(content[100:]))
		return x.broker.Store.Put(ctx, x.dir+"b", body, largeObject)
	})
	wantEnded("reading", func(ctx context.Context, cancel context.CancelFunc) error {
		body, err := x.broker.Store.Get(ctx, x.dir+"a", 0, largeObject)
		if err != nil {
			x.t.Errorf("Get failed: %v", err)
			return err
		}
		defer body.Close()
		cancel()
		_, err = io.Copy(io.Discard, body)
		return err
	})
	wantEnded("List", func(ctx context.Context, cancel context.CancelFunc) error {
		cancel()
		_, err := x.broker.Store.List(ctx, x.dir, "", 10)
		return err
	})
	x.subject.succeed(x.t, "closing an object unread", func(ctx context.Context) error {
		body, err := x.broker.Store.Get(ctx, x.dir+"a", 0, largeObject)
		if err != nil {
			return err
		}
		return body.Close()
	})
	x.wantOnly("a", content)
}

// checkConcurrentCalls has writers that fill and empty one directory.
func checkConcurrentCalls(x *shelf) {
	x.subject.succeed(x.t, "one of several concurrent calls", func(ctx context.Context) error {
		var writers errgroup.Group
		for writer := range 4 {
			writers.Go(func() (err error) {
				for round := 0; round < 10 && err == nil; round++ {
					err = x.cycle(ctx, fmt.Sprint("a/b/", writer), noise(byte(writer*10+round), 1000))
				}
				return err
			})
		}
		return writers.Wait()
	})
}

func (x *shelf) cycle(ctx context.Context, name string, content []byte) error {
	if err := x.write(ctx, name, content); err != nil {
		return err
	}
	got, err := x.read(ctx, name, 0, math.MaxInt64)
	if err == nil && !bytes.Equal(got, content) {
		err = errors.New("an object does not hold what was just stored")
	}
	_, listErr := x.broker.Store.List(ctx, x.dir, "", 10)
	return errors.Join(err, listErr, x.broker.Store.Delete(ctx, x.dir+name))
}

func checkRestart(x *shelf) {
	x.put("a", noise(0, 100))
	x.subject.succeed(x.t, "stopping the broker", x.broker.Stop)
	x.launch()
	x.wantOnly("a", noise(0, 100))
}
