package api

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/galgo-mq/galgo/sdk/module"
)

// Mount gives handler modules their paths. It must come before any request.
func (a *API) Mount(mounts []module.Mount) error {
	for _, mount := range mounts {
		for _, r := range a.routes {
			if isBelow(r.Path, mount.Prefix) {
				return fmt.Errorf("%s cannot serve %s, which is the HTTP API's; give it another path", mount.ID, mount.Prefix)
			}
		}
	}
	a.mounts = mounts
	return nil
}

func isBelow(path, prefix string) bool {
	rest, has := strings.CutPrefix(path, prefix)
	return has && (rest == "" || rest[0] == '/')
}

// serveMount says whether the request was a handler module's.
func (c *call) serveMount() bool {
	path := c.r.URL.EscapedPath()
	for _, mount := range c.mounts {
		if isBelow(path, mount.Prefix) {
			ctx, cancel := context.WithCancel(c.r.Context())
			defer cancel()
			defer context.AfterFunc(c.stopping, cancel)()
			r := c.r.WithContext(ctx)
			r.Body = http.MaxBytesReader(c.w, r.Body, c.MaxBodySize)
			mount.ServeHTTP(c.w, r)
			return true
		}
	}
	// A person who opens the bare address is better off with a page than with an error.
	if path == "/" && len(c.mounts) > 0 && c.r.Method == http.MethodGet && strings.Contains(c.r.Header.Get("Accept"), "text/html") {
		c.w.Header().Set("Location", "."+c.mounts[0].Prefix)
		c.write(http.StatusFound, file{})
		return true
	}
	return false
}
