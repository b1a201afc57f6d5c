package rig

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/galgo-mq/galgo/core"
)

// ErrNoObject means that a read needs an object that is not there.
var ErrNoObject = errors.New("no such object")

// Object is one upload.
type Object struct {
	Name string
	Key  core.Key
	// First is the index of the segment's first record.
	First   uint64
	Content []byte
}

// Objects is an object store, and the [core.Archive] that reads it.
type Objects struct {
	Stored []Object
	// Serve, unless nil, may fail a get or change what it returns.
	Serve func(content []byte) ([]byte, error)

	uploads int
}

// Upload stores the oldest sealed segment of a plan that has no copy, or the
// one that many after it. It returns nil if there is none.
func (o *Objects) Upload(plan *core.Plan, skip int) (*core.Upload, error) {
	for span := range plan.View.LocalSpans(plan.Start) {
		if span.Copy != nil || span.Active {
			continue
		}
		if skip--; skip >= 0 {
			continue
		}
		o.uploads++
		name := fmt.Sprintf("object-%d", o.uploads)
		upload, err := plan.View.Upload(span.FirstIndex, name)
		if err != nil {
			return nil, err
		}
		defer upload.Close()
		content := make([]byte, upload.Size())
		if _, err := io.ReadFull(upload, content); err != nil {
			return nil, err
		}
		o.Stored = append(o.Stored, Object{name, plan.Key, span.FirstIndex, content})
		return upload, nil
	}
	return nil, nil
}

// Abandoned returns the names of a partition's objects that a view of it gives up.
func (o *Objects) Abandoned(settled *core.Settle) (names []string) {
	for _, object := range o.Stored {
		if object.Key == settled.Key && settled.View.IsAbandoned(settled.Start, object.First, object.Name) {
			names = append(names, object.Name)
		}
	}
	return names
}

// Delete removes objects.
func (o *Objects) Delete(names ...string) {
	o.Stored = slices.DeleteFunc(o.Stored, func(object Object) bool { return slices.Contains(names, object.Name) })
}

// Content returns nil for a missing object.
func (o *Objects) Content(name string) []byte {
	if i := slices.IndexFunc(o.Stored, func(object Object) bool { return object.Name == name }); i >= 0 {
		return o.Stored[i].Content
	}
	return nil
}

// Open implements [core.Archive].
func (o *Objects) Open(segments []core.Remote) (source io.ReaderAt, table *core.Table, err error) {
	remote := &segments[0]
	content := o.Content(remote.Object)
	if content == nil {
		return nil, nil, ErrNoObject
	}
	if o.Serve != nil {
		if content, err = o.Serve(content); err != nil {
			return nil, nil, err
		}
	}
	size := min(remote.Size(), int64(len(content)))
	if table, err = remote.ParseTable(content[size:]); err != nil {
		return nil, nil, err
	}
	return bytes.NewReader(content[:size]), table, table.Verify(0, content[:size])
}
