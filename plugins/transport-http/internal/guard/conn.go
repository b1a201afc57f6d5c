package guard

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
)

type conn struct {
	net.Conn
	limits *Limits
	close  func() error
	busy   atomic.Bool
	// timedOut is about the latest read.
	timedOut atomic.Bool
}

func (c *conn) Close() error { return c.close() }

// CloseWrite lets net/http get a refusal through to a client that is still sending.
func (c *conn) CloseWrite() error {
	if half, can := c.Conn.(interface{ CloseWrite() error }); can {
		return half.CloseWrite()
	}
	return nil
}

func (c *conn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	c.timedOut.Store(errors.Is(err, os.ErrDeadlineExceeded))
	return n, err
}

// net/http has no hook for a request that it will not pass on. It answers in one
// write, as text or with no body, where each error of the API's is JSON.
var ownRefusal = regexp.MustCompile(`^HTTP/1\.1 ([45]\d\d) [^:\r]*(?:: ([^\r]*))?\r\n(?:` +
	`Content-Type: text/plain; charset=utf-8\r\nConnection: close\r\n\r\n|` +
	`Connection: close\r\nDate: [^\r]*\r\nContent-Length: 0\r\n\r\n$)`)

func (c *conn) Write(b []byte) (int, error) {
	const opening, longest = len("HTTP/1.1 "), 512
	if len(b) <= opening || len(b) > longest || b[opening] != '4' && b[opening] != '5' {
		return c.write(b)
	}
	match := ownRefusal.FindSubmatch(b)
	if match == nil {
		return c.write(b)
	}
	status, _ := strconv.Atoi(string(match[1]))
	refusal := c.explain(status, string(match[2]))
	body := refusal.JSON()
	_, err := c.write(fmt.Appendf(nil, "HTTP/1.1 %d %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s",
		refusal.Status, http.StatusText(refusal.Status), len(body), body))
	return len(b), err
}

func (c *conn) explain(status int, detail string) *fault.Error {
	switch {
	case status == http.StatusRequestHeaderFieldsTooLarge:
		return fault.HTTP(status, "the request's line and headers exceed %d bytes", MaxHeaderBytes)
	case status == http.StatusNotImplemented:
		return fault.HTTP(status, "the only Transfer-Encoding is chunked")
	case status == http.StatusExpectationFailed:
		return fault.HTTP(status, "the only Expect is 100-continue")
	case c.timedOut.Load() && detail == "":
		return fault.HTTP(http.StatusRequestTimeout, "the headers did not arrive within %v (header_timeout)", c.limits.HeaderTimeout)
	}
	return fault.HTTP(status, "not a valid HTTP/1.1 request: %s", cmp.Or(detail, "check its headers, and percent-encode any space or % in the path"))
}

func (c *conn) write(b []byte) (written int, err error) {
	for written < len(b) && err == nil {
		if err = c.SetWriteDeadline(time.Now().Add(c.limits.StallTimeout)); err != nil {
			break
		}
		var n int
		n, err = c.Conn.Write(b[written:min(written+Stride, len(b))])
		written += n
	}
	return written, err
}
