// Package console is the broker's web page. It serves only files: the page gets
// all that it shows from the HTTP API, with the token of whoever logs in.
package console

import (
	"context"
	"errors"
	"regexp"

	"github.com/galgo-mq/galgo/sdk/module"
)

// Factory returns the module of `handler "console"` blocks.
func Factory() module.Factory {
	return module.NewHandler("console", "Serves the web console on the HTTP listeners.",
		func() *Config { return &Config{Enabled: true, Path: "/ui"} },
		func(_ module.Host, settings *Config) (module.Handler, error) {
			return &console{settings: settings}, nil
		})
}

// Config holds the settings of a `handler "console"` block. Start from
// Factory().Defaults(), as the zero value is not valid.
type Config struct {
	Enabled bool   `setting:"enabled" help:"Whether to serve it."`
	Path    string `setting:"path" help:"Where to serve it: a slash and one word."`
}

var validPath = regexp.MustCompile(`^/[A-Za-z0-9_-]{1,63}$`)

// Validate checks the settings.
func (c *Config) Validate() error {
	if !validPath.MatchString(c.Path) {
		return &module.SettingError{Key: "path", Err: errors.New(`must be a slash and 1 to 63 letters, digits, - or _, such as "/ui"`)}
	}
	return nil
}

type console struct {
	settings *Config
	files    map[string]file
}

func (c *console) Prefix() string {
	if !c.settings.Enabled {
		return ""
	}
	return c.settings.Path
}

func (c *console) Start(context.Context) (err error) {
	c.files, err = loadFiles()
	return err
}

func (*console) Stop(context.Context) error { return nil }
