package plugins

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/plugin/bridge"
	"github.com/galgo-mq/galgo/sdk/plugin/pluginv1"
)

// process is a program that has shaken hands, and is a module of the kind that was asked for.
type process struct {
	*child
	program Program
	root    socketDir
	// dir, within root, has the sockets.
	dir      string
	conn     *grpc.ClientConn
	plugin   pluginv1.PluginClient
	summary  string
	settings module.Settings
}

var errDismissed = errors.New("was stopped")

// launch leaves nothing behind if it fails.
func launch(ctx context.Context, program Program, logger hclog.Logger) (*process, error) {
	cmd, err := program.command()
	if err != nil {
		return nil, err
	}
	p := &process{program: program, child: &child{cmd: cmd, log: &log{logger: logger}, greeted: make(chan struct{}), exited: make(chan struct{})}}
	p.confide(nil)
	if p.root, err = newSocketDir(); err != nil {
		return nil, err
	}
	if err = p.shakeHands(ctx); err == nil {
		err = p.identify(ctx)
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *process) shakeHands(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limits.Handshake, fmt.Errorf("did not shake hands within %v", limits.Handshake))
	defer cancel()
	watched := &watchedChild{child: p.child, ctx: ctx, disarm: func() bool { return false }}
	defer func() { watched.disarm() }()
	address, err := goplugin.NewClient(&goplugin.ClientConfig{
		HandshakeConfig: bridge.Handshake, Plugins: goplugin.PluginSet{}, AllowedProtocols: []goplugin.Protocol{goplugin.ProtocolGRPC},
		SkipHostEnv: true, UnixSocketConfig: &goplugin.UnixSocketConfig{TempDir: p.root.path}, Logger: hclog.NewNullLogger(),
		StartTimeout: limits.Handshake + 2*outputGrace, // ctx comes first
		RunnerFunc: func(_ hclog.Logger, prepared *exec.Cmd, dir string) (runner.Runner, error) {
			p.dir, p.cmd.Env = dir, append(p.cmd.Env, prepared.Env...)
			return watched, nil
		},
	}).Start()
	if err != nil {
		return p.explainHandshake(err)
	}
	if p.conn, err = bridge.Dial(address.String(), grpc.WithChainUnaryInterceptor(p.hideInError)); err == nil {
		p.plugin = pluginv1.NewPluginClient(p.conn)
	}
	return err
}

// watchedChild is killed when ctx ends, as go-plugin takes none.
type watchedChild struct {
	*child
	ctx    context.Context
	disarm func() bool
}

func (w *watchedChild) Start(ctx context.Context) error {
	err := w.child.Start(ctx)
	if err == nil {
		w.disarm = context.AfterFunc(w.ctx, func() { w.kill(context.Cause(w.ctx)) })
	}
	return err
}

func (p *process) explainHandshake(err error) error {
	switch {
	case p.cmd.Process != nil:
	case errors.Is(err, syscall.ENOEXEC):
		return fmt.Errorf("%v is not a program for this system, nor a script with a #! line", p.program)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%v needs an interpreter or a loader that does not exist", p.program)
	default:
		return fmt.Errorf("%v cannot be run: %w", p.program, err)
	}
	<-p.greeted
	if p.greeting == "" {
		p.awaitExit()
		p.kill(errors.New("gave no handshake"))
		<-p.exited
		return fmt.Errorf("%v %w; is it a Galgo plugin?", p.program, p.epitaph())
	}
	fields := strings.Split(strings.TrimSpace(p.greeting), "|")
	if len(fields) < 4 {
		return fmt.Errorf("%v is not a Galgo plugin: its first line of output is %.80q, and no handshake", p.program, p.log.hide(p.greeting))
	}
	if version, bad := strconv.ParseUint(fields[1], 10, 32); bad == nil && uint(version) != bridge.Handshake.ProtocolVersion {
		return fmt.Errorf("%v speaks version %d of the plugin contract, and this broker version %d", p.program, version, bridge.Handshake.ProtocolVersion)
	}
	reason, _, _ := strings.Cut(err.Error(), "\n")
	return fmt.Errorf("%v gave the faulty handshake %.120q: %s", p.program, p.log.hide(p.greeting), p.log.hide(reason))
}

func (p *process) identify(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, limits.Handshake)
	defer cancel()
	described, err := p.plugin.Describe(ctx, &pluginv1.DescribeRequest{})
	if errors.Is(err, errors.ErrUnsupported) {
		return fmt.Errorf("%v is a plugin, but not for Galgo", p.program)
	} else if err != nil {
		return fmt.Errorf("could not ask %v what it is: %w", p.program, p.explain(err))
	}
	if described.Kind != string(p.program.Kind) {
		return fmt.Errorf("%v is no %s module; its block is %.40s %.80q", p.program, p.program.Kind, described.Kind, described.Name)
	}
	p.summary, p.settings = described.Summary, bridge.Map(described.Settings, bridge.DecodeSetting)
	if _, err := module.Describe(module.Described(p.settings, nil)); err != nil {
		return fmt.Errorf("%v describes its settings wrongly: %w", p.program, err)
	}
	return nil
}

// awaitExit gives a process that has closed its end a moment to be reaped.
func (c *child) awaitExit() bool {
	select {
	case <-c.exited:
		return true
	case <-time.After(2 * outputGrace):
		return false
	}
}

// explain replaces the error of a call that lost its process with how that ended.
func (p *process) explain(err error) error {
	if errors.Is(err, bridge.ErrUnreachable) && p.awaitExit() {
		return fmt.Errorf("%v %w", p.program, p.epitaph())
	}
	return err
}

// close kills the process group, and removes its sockets.
func (p *process) close() {
	if p.cmd.Process != nil {
		p.kill(errDismissed)
		<-p.exited
	}
	if p.conn != nil {
		p.conn.Close()
	}
	p.root.remove()
}
