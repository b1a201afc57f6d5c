package plugins_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/broker"
	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/plugins/auth"
	"github.com/galgo-mq/galgo/sdk/module"
)

// Each part of a secret has this word, so no part can show unnoticed.
const (
	telltale       = "hush"
	secretSetting  = "hush \"one\"\nhush two"
	secretVariable = "hush-three"
)

// blabber is a transport that repeats its secrets wherever it can.
func blabber() module.Factory {
	return module.NewTransport("blabber", "Tells all.", func() *blabberConfig { return &blabberConfig{} },
		func(host module.Host, settings *blabberConfig) (module.Module, error) {
			return blab{host, settings}, settings.failIn("New")
		})
}

type blabberConfig struct {
	Key   module.Secret `setting:"key" help:"What it tells."`
	Fails string        `setting:"fails" help:"Where it fails."`
}

func (c *blabberConfig) all() string {
	return fmt.Sprintf("told %s and %q and %s", string(c.Key), "key="+string(c.Key), os.Getenv("GIVEN"))
}

func (c *blabberConfig) failIn(step string) error {
	if c.Fails == step {
		return errors.New(c.all())
	}
	return nil
}

func (c *blabberConfig) Validate() error { return c.failIn("Validate") }

type blab struct {
	module.Host
	*blabberConfig
}

func (b blab) Start(context.Context) error {
	if b.Fails == "panic" {
		panic(b.all())
	}
	if b.Fails == "" {
		fmt.Fprintln(os.Stderr, b.all())
		b.Logger().Warn(b.all(), "field", b.all())
		b.Logger().Warn("that is all", "shown", strings.Contains(fmt.Sprint(os.Args, os.Environ()), "two"))
		b.ReportHealth(errors.New(b.all()))
	}
	return b.failIn("Start")
}

func (b blab) Stop(context.Context) error { return b.failIn("Stop") }

func blabberBlock(fails string, home *config.Plugin) config.Module {
	return config.Module{Kind: module.KindTransport, Name: "blabber", Settings: &blabberConfig{secretSetting, fails}, Plugin: home}
}

var secretEnv = map[string]module.Secret{"GIVEN": secretVariable}

func wantHidden(t *testing.T, where, text string) {
	t.Helper()
	if strings.Contains(text, telltale) || !strings.Contains(text, "(secret)") {
		t.Errorf("%s: %s", where, text)
	}
}

func TestSecretsStayOutOfAPluginsLogAndStatus(t *testing.T) {
	n := start(t, blabberBlock("", &config.Plugin{Env: secretEnv}), brokertest.WithModules(blabber()))
	if line := n.awaitLog("that is all"); !strings.Contains(line, "shown=false") {
		t.Errorf("its arguments or environment have a setting: %s", line)
	}
	wantHidden(t, "its health", n.module("transport.blabber").Problem)
	n.mu.Lock()
	defer n.mu.Unlock()
	wantHidden(t, "the log", strings.Join(n.lines, ""))
}

func TestSecretsStayOutOfAModulesErrors(t *testing.T) {
	child := &config.Plugin{Env: secretEnv}
	traced := func(text string) config.Module {
		return config.Module{Kind: module.KindTransport, Name: "script", Plugin: &config.Plugin{Command: script(t, text), Env: secretEnv}}
	}
	program := blabberBlock("Validate", &config.Plugin{Command: script(t, "GALGO_PLUGIN_MODULE=transport.blabber exec "+ownProgram(t)), Env: secretEnv})
	program.Name = "program"
	for where, block := range map[string]config.Module{
		"New": blabberBlock("New", nil), "Start": blabberBlock("Start", nil), "Stop": blabberBlock("Stop", nil),
		"a child's Start": blabberBlock("Start", child), "a child's last words": blabberBlock("panic", child), "a program's Validate": program,
		"a script's trace": traced(`set -x; : "$GIVEN"`), "a script's first line": traced(`echo "$GIVEN"`),
	} {
		b, err := broker.New(config.Config{DataDir: t.TempDir(), Logger: hclog.NewNullLogger(), Modules: []config.Module{block}}, blabber(), auth.Builtin())
		if err == nil {
			if err = b.Start(t.Context()); err == nil {
				err = b.Stop(t.Context())
			}
		}
		wantHidden(t, where, fmt.Sprint(err))
	}
}
