package plugin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/plugin/bridge"
	"github.com/galgo-mq/galgo/sdk/plugin/pluginv1"
)

const signalGrace = 3 * time.Second

// runner takes the process's one instance through its lifecycle.
type runner struct {
	pluginv1.UnimplementedPluginServer
	factory        module.Factory
	logger         hclog.Logger
	afterHandshake func()
	stopping       atomic.Bool
	current        atomic.Pointer[instance]
}

type instance struct {
	module.Module
	host *host
}

func (r *runner) Describe(context.Context, *pluginv1.DescribeRequest) (*pluginv1.DescribeResponse, error) {
	r.afterHandshake()
	settings, err := module.Describe(r.factory.Defaults())
	return &pluginv1.DescribeResponse{
		Kind: string(r.factory.Kind()), Name: r.factory.Name(), Summary: r.factory.Summary(), Settings: bridge.Map(settings, bridge.EncodeSetting),
	}, err
}

func (r *runner) settings(values []*pluginv1.Value) (module.Config, error) {
	settings := r.factory.Defaults()
	if err := module.Fill(settings, bridge.DecodeValues(values)); err != nil {
		return nil, err
	}
	return settings, settings.Validate()
}

func (r *runner) Validate(_ context.Context, request *pluginv1.ValidateRequest) (*pluginv1.ValidateResponse, error) {
	response := &pluginv1.ValidateResponse{}
	settings, err := r.settings(request.Values)
	if err == nil && r.factory.Kind() == module.KindAuth {
		response.ManagesUsers, err = bridge.ManagesUsers(r.factory, settings)
	}
	response.Mistakes = bridge.EncodeMistakes(err)
	return response, nil
}

func (r *runner) Start(ctx context.Context, request *pluginv1.StartRequest) (*pluginv1.StartResponse, error) {
	r.logger.SetLevel(hclog.LevelFromString(request.LogLevel))
	settings, err := r.settings(request.Values)
	if err != nil {
		return nil, err
	}
	started := &instance{}
	if started.host, err = newHost(request, r.logger); err != nil {
		return nil, err
	}
	if started.Module, err = r.factory.New(started.host, settings); err != nil {
		return nil, err
	}
	if !r.current.CompareAndSwap(nil, started) {
		return nil, errors.New("a plugin process starts only once")
	}
	defer started.host.metrics.flush(ctx)
	return &pluginv1.StartResponse{}, started.Start(ctx)
}

func (r *runner) Ping(_ context.Context, request *pluginv1.PingRequest) (*pluginv1.PingResponse, error) {
	r.logger.SetLevel(hclog.LevelFromString(request.LogLevel))
	return &pluginv1.PingResponse{}, nil
}

func (r *runner) Stop(ctx context.Context, request *pluginv1.StopRequest) (*pluginv1.StopResponse, error) {
	r.stopping.Store(true)
	running := r.current.Load()
	if running == nil {
		return &pluginv1.StopResponse{}, nil
	}
	if request.Hurry {
		running.host.abandon()
		return &pluginv1.StopResponse{}, nil
	}
	defer running.host.metrics.flush(ctx)
	return &pluginv1.StopResponse{}, running.Stop(running.host.life)
}

// outlastSignal lets the broker drain the module when a service manager signals
// both at once. A SIGTERM for this process alone still ends it.
func (r *runner) outlastSignal(terminated <-chan os.Signal) {
	<-terminated
	time.Sleep(signalGrace)
	if !r.stopping.Load() {
		fail("ended by SIGTERM")
	}
}

// serve calls the running instance, which must be an M.
func serve[M module.Module, Response any](r *runner, call func(M) (*Response, error)) (*Response, error) {
	running := r.current.Load()
	if running == nil {
		return nil, errors.New("the module has not been started")
	}
	typed, is := running.Module.(M)
	if !is {
		return nil, fmt.Errorf("%s does not serve this call", r.factory.ID())
	}
	return call(typed)
}
