package module

import (
	"context"
	"errors"
	"io"
	"time"
)

// ObjectStore is a module of kind tiering. It only keeps objects: what to
// upload, and when to drop it, is the broker's policy.
//
// A key is at most 512 bytes: names of lower-case letters, digits, dots, - and _,
// joined by slashes. No name starts with a dot or is longer than 255 bytes, and no
// key is the directory of another. Nothing beside a directory "a" has a name that
// starts with "a-" or "a.", so a sorted walk of directories is in byte order.
//
// Methods are called concurrently, and return soon after ctx is done. A store
// that cannot be reached gives errors: it never looks empty.
type ObjectStore interface {
	Module
	// Put stores exactly size bytes of body, in place of any object at key. Once
	// it returns nil the object is durable. Nobody ever sees a part of one: if
	// body fails or ends early, so does Put, and the key keeps what it had.
	Put(ctx context.Context, key string, body io.Reader, size int64) error
	// Get returns length bytes from offset on, or fewer, even none, if the object
	// ends first. A transfer that breaks off is an error, never io.EOF. ctx bounds
	// the reading too. For a missing object Get itself returns [ErrNoObject].
	Get(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error)
	// List returns the first limit objects whose keys start with prefix and sort
	// after after, in byte order. It returns fewer only at the end.
	List(ctx context.Context, prefix, after string, limit int) ([]Object, error)
	// Delete removes an object. A missing one is no error.
	Delete(ctx context.Context, key string) error
}

// Object is one entry of a listing.
type Object struct {
	Key      string
	Size     int64
	Modified time.Time
}

// ErrNoObject says that an [ObjectStore] has nothing at a key.
var ErrNoObject = errors.New("no such object")
