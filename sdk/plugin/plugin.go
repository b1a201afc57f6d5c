// Package plugin runs a module in a process of its own. This is a whole plugin program:
//
//	func main() { plugin.Serve(syslog.Factory()) }
//
// The module's code is the same as when it is compiled in. A process runs one
// instance, which gRPC's goroutines call concurrently. The contract between the
// two processes is in the .proto files under proto/, for use from any language.
package plugin

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/plugin/bridge"
	"github.com/galgo-mq/galgo/sdk/plugin/pluginv1"
)

// Serve serves a transport, auth or tiering module to the broker that ran this
// program. It never returns.
func Serve(factory module.Factory) {
	if os.Getenv(bridge.Handshake.MagicCookieKey) != bridge.Handshake.MagicCookieValue {
		fail("This program is a plugin, which a Galgo broker runs. Name it in the broker's configuration:\n\n"+
			"%s %q {\n  plugin {\n    command = %q\n  }\n}", factory.Kind(), factory.Name(), os.Args[0])
	}
	go dieWithBroker()

	stdout, stderr := os.Stdout, os.Stderr
	logger := hclog.New(&hclog.LoggerOptions{Output: stderr, JSONFormat: true, DisableTime: true})
	served := &services{runner: &runner{
		factory: factory, logger: logger,
		afterHandshake: sync.OnceFunc(func() {
			// go-plugin has swapped them for pipes of its own, which this broker does not read.
			os.Stdout, os.Stderr = stdout, stderr
			// A program that the module runs must not take itself for a plugin.
			os.Unsetenv(bridge.Handshake.MagicCookieKey)
			os.Unsetenv(bridge.ModuleVariable)
		}),
	}}
	// A reload that is signalled by name, or to a whole service, reaches this process too.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	go served.runner.outlastSignal(terminated)
	goplugin.Serve(&goplugin.ServeConfig{
		HandshakeConfig: bridge.Handshake, Plugins: goplugin.PluginSet{"module": served}, GRPCServer: bridge.NewServer, Logger: logger,
	})
	os.Exit(1)
}

// ServeIfChild lets a program that embeds a broker run its compiled-in modules
// in child processes, as `plugin {}` asks. The broker runs the program again, and
// in that child ServeIfChild serves one of factories and never returns.
// Otherwise it does nothing. Call it first in main or TestMain; cli.Run does.
func ServeIfChild(factories ...module.Factory) {
	id := os.Getenv(bridge.ModuleVariable)
	for _, factory := range factories {
		if bridge.Offered.Store(factory.ID(), nil); factory.ID() == id {
			Serve(factory)
		}
	}
	if id != "" {
		fail("%s is not among the factories that this program gives plugin.ServeIfChild", id)
	}
}

func fail(format string, args ...any) {
	fmt.Fprintf(os.Stderr, format+"\n", args...)
	os.Exit(1)
}

// dieWithBroker ends the process group when the lifeline does. Linux needs no such help.
func dieWithBroker() {
	var stat syscall.Stat_t
	if syscall.Fstat(bridge.Lifeline, &stat) != nil || stat.Mode&syscall.S_IFMT != syscall.S_IFIFO {
		return // a wrapper has closed it
	}
	if _, err := io.Copy(io.Discard, os.NewFile(bridge.Lifeline, "lifeline")); err == nil {
		_ = syscall.Kill(0, syscall.SIGKILL)
	}
}

// services is the module as go-plugin sees it.
type services struct {
	goplugin.NetRPCUnsupportedPlugin
	runner *runner
}

func (s *services) GRPCServer(_ *goplugin.GRPCBroker, server *grpc.Server) error {
	pluginv1.RegisterPluginServer(server, s.runner)
	switch s.runner.factory.Kind() {
	case module.KindTransport:
	case module.KindAuth:
		pluginv1.RegisterAuthenticatorServer(server, authenticator{runner: s.runner})
		pluginv1.RegisterUserManagerServer(server, userManager{runner: s.runner})
	case module.KindTiering:
		pluginv1.RegisterObjectStoreServer(server, objectStore{runner: s.runner})
	default:
		return fmt.Errorf("a %s module can only be compiled in", s.runner.factory.Kind())
	}
	return nil
}

// GRPCClient is never called: the broker makes its own.
func (*services) GRPCClient(context.Context, *goplugin.GRPCBroker, *grpc.ClientConn) (any, error) {
	return nil, nil
}
