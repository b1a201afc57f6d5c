// Package console tests the web console in headless Chromium, behind the interop
// build tag. It is a Go module of its own, so that Galgo's users do not depend on
// the library that drives the browser.
package console
