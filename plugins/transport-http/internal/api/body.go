package api

import (
	"errors"
	"io"
	"mime"
	"net/http"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
	"github.com/galgo-mq/galgo/plugins/transport-http/internal/guard"
	"github.com/galgo-mq/galgo/plugins/transport-http/internal/shape"
)

const (
	// Bodies that hold no messages are small, and those of logins may come from anyone.
	maxAdminBody = 1 << 20
	maxLoginBody = guard.Stride
)

// memoryBudget is that of a listener's bodies, and again of its replies.
func memoryBudget() int64 { return min(128<<20, debug.SetMemoryLimit(-1)/8) }

// bodyBudget bounds the memory of bodies beyond their first stride. They take it
// as they grow, so a header's word alone holds none. Once it is spent, they go on
// one at a time, so they cannot wait for each other for ever.
type bodyBudget struct {
	bytes, overdraft *semaphore.Weighted
}

func newBodyBudget(size int64) bodyBudget {
	return bodyBudget{semaphore.NewWeighted(size), semaphore.NewWeighted(1)}
}

// afford makes room for n more bytes, to a body's total. It must leave as much
// free, so that large bodies that stall leave room for smaller ones.
func (c *call) afford(n, total int64) error {
	if c.overdrawn {
		return nil
	}
	if c.bodies.bytes.TryAcquire(n + total) {
		c.bodies.bytes.Release(total)
		c.atFinish(func() { c.bodies.bytes.Release(n) })
		return nil
	}
	ctx, cancel := c.within(c.StallTimeout)
	defer cancel()
	if c.bodies.overdraft.Acquire(ctx, 1) != nil {
		return fault.Busy("other large request bodies have held this listener's memory for %v; nothing was done", c.StallTimeout)
	}
	c.overdrawn = true
	c.atFinish(func() { c.bodies.overdraft.Release(1) })
	return nil
}

func (c *call) expectBody() {
	_ = http.NewResponseController(c.w).SetReadDeadline(time.Now().Add(c.StallTimeout)) // if it is closed, the read says so
}

// contentType returns the body's media type, in lower case, and its charset.
func (c *call) contentType() (mediaType, charset string) {
	mediaType, parameters, _ := mime.ParseMediaType(c.r.Header.Get("Content-Type"))
	return mediaType, parameters["charset"]
}

func isJSON(mediaType string) bool {
	return mediaType == jsonType || strings.HasPrefix(mediaType, "application/") && strings.HasSuffix(mediaType, "+json")
}

func (c *call) wrongType(wanted string) error {
	return fault.HTTP(http.StatusUnsupportedMediaType, "Content-Type must be %s, not %.100q", wanted, c.r.Header.Get("Content-Type"))
}

// readJSON returns the text of a body that holds no messages.
func (c *call) readJSON() ([]byte, error) {
	mediaType, charset := c.contentType()
	if !isJSON(mediaType) {
		return nil, c.wrongType(jsonType)
	}
	limit := int64(maxAdminBody)
	if c.route.Public {
		limit = maxLoginBody
	}
	body, err := c.readBody(min(limit, c.MaxBodySize))
	if err != nil {
		return nil, err
	}
	return shape.UTF8(body, charset)
}

func (c *call) readBody(limit int64) (body []byte, err error) {
	if coding := c.r.Header.Get("Content-Encoding"); coding != "" && !strings.EqualFold(coding, "identity") {
		return nil, fault.HTTP(http.StatusUnsupportedMediaType, "Content-Encoding %.40q is not supported; send the body uncompressed", coding)
	}
	if c.r.ContentLength > limit {
		return nil, c.tooLarge(limit)
	}
	// One byte of spare room finds the end, or shows that there is too much.
	most := limit + 1
	if c.r.ContentLength >= 0 {
		most = c.r.ContentLength + 1
	}
	body = make([]byte, 0, min(most, guard.Stride+1))
	for due := 0; err == nil; {
		if int64(len(body)) > limit {
			return nil, c.tooLarge(limit)
		}
		if len(body) == cap(body) {
			size := min(most, 4*int64(len(body)))
			if err = c.afford(size-int64(len(body)), size); err != nil {
				return nil, err
			}
			body, due = append(make([]byte, 0, size), body...), 0
		}
		if len(body) >= due {
			due = len(body) + guard.Stride
			c.expectBody()
		}
		var n int
		n, err = c.r.Body.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
	}
	switch {
	case int64(len(body)) > limit:
		return nil, c.tooLarge(limit)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, fault.HTTP(http.StatusRequestTimeout, "the body stalled after %d bytes: each 64 KiB must arrive within %v (stall_timeout)", len(body), c.StallTimeout)
	case !errors.Is(err, io.EOF):
		return nil, fault.HTTP(http.StatusBadRequest, "the body broke off after %d bytes: %v", len(body), err)
	}
	_ = http.NewResponseController(c.w).SetReadDeadline(time.Time{})
	return body, nil
}

func (c *call) tooLarge(limit int64) error {
	c.w.Header().Set("Connection", "close")
	if limit == c.MaxBodySize {
		return fault.HTTP(http.StatusRequestEntityTooLarge, "the body exceeds %d bytes (max_body_size)", limit)
	}
	return fault.HTTP(http.StatusRequestEntityTooLarge, "the body exceeds %d bytes, the most for this route", limit)
}
