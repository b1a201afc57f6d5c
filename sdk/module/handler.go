package module

import "net/http"

// Handler serves part of the HTTP listeners' paths. It is always compiled in.
//
// Its requests have passed no login. To act for a user, it opens a session with
// that user's credential. Their paths are whole, with the prefix, and their
// contexts end when the listener stops.
type Handler interface {
	Module
	http.Handler
	// Prefix returns the one path segment that it serves, with all below it, such
	// as "/ui", or "" for none. It is asked once, before Start.
	Prefix() string
}

// Mount is a [Handler] as a transport sees it.
type Mount struct {
	// ID names the instance, such as "handler.console".
	ID     string
	Prefix string
	http.Handler
}
