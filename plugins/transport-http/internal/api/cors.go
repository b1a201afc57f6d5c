package api

import (
	"net/http"
	"slices"
	"strings"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
)

func (a *API) listsOrigin(origin string) bool {
	return slices.ContainsFunc(a.AllowedOrigins, func(allowed string) bool { return strings.EqualFold(allowed, origin) })
}

// crossOrigin sets the headers that let a page read the reply, and answers a preflight.
func (c *call) crossOrigin() (answered bool, err error) {
	header, origin := c.w.Header(), c.r.Header.Get("Origin")
	allowed := "*"
	if !c.listsOrigin(allowed) {
		header.Set("Vary", "Origin")
		allowed = origin
	}
	preflight := c.r.Method == http.MethodOptions && c.r.Header.Get("Access-Control-Request-Method") != ""
	if !c.listsOrigin(allowed) {
		if preflight {
			err = fault.HTTP(http.StatusForbidden, "the origin %.200q is not in allowed_origins", origin)
		}
		return false, err
	}
	header.Set("Access-Control-Allow-Origin", allowed)
	header.Set("Access-Control-Expose-Headers", "iggy-view, iggy-durability, retry-after")
	if preflight {
		header.Set("Access-Control-Allow-Methods", "GET, POST, PUT, DELETE")
		header.Set("Access-Control-Allow-Headers", "authorization, content-type, idempotency-key")
		header.Set("Access-Control-Max-Age", "600")
		c.write(http.StatusOK, file{})
	}
	return preflight, nil
}

// checkOriginOfCertificate stops other sites' pages from acting as a visitor. A
// browser shows its certificate unasked, and a text POST needs no preflight.
func (c *call) checkOriginOfCertificate() error {
	origin, site := c.r.Header.Get("Origin"), c.r.Header.Get("Sec-Fetch-Site")
	foreign := site == "cross-site" || site == "same-site" || origin != "" && !strings.EqualFold(origin, "https://"+c.r.Host)
	if foreign && (origin == "*" || !c.listsOrigin(origin)) {
		return fault.HTTP(http.StatusForbidden, "a page of another origin needs a bearer token; a client certificate alone counts only for origins named in allowed_origins")
	}
	return nil
}
