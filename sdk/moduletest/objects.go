package moduletest

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/sdk/module"
)

// CheckObjectStore tests a module of kind tiering. Its objects are under
// moduletest/, and are deleted at the end. Call [Check] as well.
func CheckObjectStore(t *testing.T, launch Launcher, factory module.Factory, settings module.Config) {
	t.Helper()
	subject{launch, factory, settings, nil, patience}.run(t, objectChecks)
}

func onStore(run func(*shelf)) func(testing.TB, subject) {
	return func(t testing.TB, s subject) {
		t.Helper()
		x := &shelf{t: t, subject: s, dir: "moduletest/" + strings.ToLower(rand.Text()) + "/"}
		x.launch()
		defer x.clear()
		run(x)
	}
}

// shelf is one check's part of a store. Its methods take names within dir.
type shelf struct {
	t       testing.TB
	subject subject
	broker  Broker
	dir     string
}

func (x *shelf) launch() {
	x.t.Helper()
	if x.broker = x.subject.start(x.t, x.subject.factory); x.broker.Store == nil {
		x.t.Fatalf("the launcher gave no object store for %s", x.subject.factory.ID())
	}
}

func (x *shelf) clear() {
	ctx, cancel := context.WithTimeout(context.Background(), x.subject.patience)
	defer cancel()
	if x.broker.Store == nil {
		return
	}
	objects, _ := x.broker.Store.List(ctx, x.dir, "", 1000)
	for _, object := range objects {
		if strings.HasPrefix(object.Key, x.dir) { // a broken store may list anything
			_ = x.broker.Store.Delete(ctx, object.Key)
		}
	}
}

func (x *shelf) write(ctx context.Context, name string, content []byte) error {
	// The wrapper hides Seek and the like, which a store cannot count on.
	return x.broker.Store.Put(ctx, x.dir+name, struct{ io.Reader }{bytes.NewReader(content)}, int64(len(content)))
}

func (x *shelf) read(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	body, err := x.broker.Store.Get(ctx, x.dir+name, offset, length)
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(body)
	return content, errors.Join(err, body.Close())
}

func (x *shelf) put(name string, content []byte) {
	x.t.Helper()
	x.subject.succeed(x.t, "Put of "+name, func(ctx context.Context) error { return x.write(ctx, name, content) })
}

func (x *shelf) delete(name string) {
	x.t.Helper()
	x.subject.succeed(x.t, "Delete of "+name, func(ctx context.Context) error { return x.broker.Store.Delete(ctx, x.dir+name) })
}

// list takes whole keys.
func (x *shelf) list(prefix, after string, limit int) (objects []module.Object) {
	x.t.Helper()
	x.subject.succeed(x.t, "List", func(ctx context.Context) (err error) {
		objects, err = x.broker.Store.List(ctx, prefix, after, limit)
		return err
	})
	return objects
}

func (x *shelf) wantRange(name string, offset, length int64, want []byte) {
	x.t.Helper()
	var got []byte
	x.subject.succeed(x.t, "Get of "+name, func(ctx context.Context) (err error) {
		got, err = x.read(ctx, name, offset, length)
		return err
	})
	if !bytes.Equal(got, want) {
		x.t.Errorf("Get(%s, %d, %d) gave the wrong bytes: %d, where %d were due", name, offset, length, len(got), len(want))
	}
}

func (x *shelf) want(name string, content []byte) {
	x.t.Helper()
	x.wantRange(name, 0, math.MaxInt64, content)
}

func (x *shelf) wantMissing(name string) {
	x.t.Helper()
	for _, length := range []int64{10, 0} {
		err := x.subject.attempt(x.t, "Get of "+name, func(ctx context.Context) error {
			body, err := x.broker.Store.Get(ctx, x.dir+name, 0, length)
			if err == nil {
				body.Close()
			}
			return err
		})
		if !errors.Is(err, module.ErrNoObject) {
			x.t.Errorf("Get(%s, 0, %d) returned %v, not ErrNoObject", name, length, err)
		}
	}
}
