package plugin

import (
	"context"
	"io"
	"net"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/plugin/bridge"
	"github.com/galgo-mq/galgo/sdk/plugin/pluginv1"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// maxOpenings keeps the streams being opened within the backlog of the broker's socket.
const maxOpenings = 64

// host is the broker's [module.Host], from another process.
type host struct {
	broker       pluginv1.HostClient
	streamSocket string
	openings     chan struct{}
	logger       hclog.Logger
	metrics      *metrics
	// life ends when Stop has run out of time, and breaks off what is left.
	life    context.Context
	abandon context.CancelFunc
}

func newHost(request *pluginv1.StartRequest, logger hclog.Logger) (*host, error) {
	conn, err := bridge.Dial(request.HostSocket)
	if err != nil {
		return nil, err
	}
	h := &host{broker: pluginv1.NewHostClient(conn), streamSocket: request.StreamSocket, openings: make(chan struct{}, maxOpenings), logger: logger}
	h.life, h.abandon = context.WithCancel(context.Background())
	h.metrics = newMetrics(h.life, h.broker)
	return h, nil
}

func (h *host) Logger() hclog.Logger     { return h.logger }
func (h *host) Metrics() module.Metrics  { return h.metrics }
func (h *host) State() module.StateStore { return state{h.broker} }

// Mounts has none, as a handler cannot be called across processes.
func (*host) Mounts() []module.Mount { return nil }

func (*host) CountSocket() (release func(), err error) { return func() {}, nil }

// note is for the calls that cannot fail in a compiled-in module.
func (h *host) note(err error) {
	if err != nil && h.life.Err() == nil {
		h.logger.Error("could not reach the broker", "error", err)
	}
}

func (h *host) ReportHealth(problem error) {
	request := &pluginv1.ReportHealthRequest{}
	if problem != nil {
		request.Problem = bridge.Text(problem.Error())
	}
	_, err := h.broker.ReportHealth(h.life, request)
	h.note(err)
}

func (h *host) Dir() (string, error) {
	response, err := h.broker.GetDir(h.life, &pluginv1.GetDirRequest{})
	return response.GetPath(), err
}

func (h *host) ListenAddress(configured string) string {
	response, err := h.broker.ListenAddress(h.life, &pluginv1.ListenAddressRequest{Configured: configured})
	if h.note(err); err != nil {
		return configured
	}
	return response.Address
}

func (h *host) Listening(scheme string, addr net.Addr) {
	_, err := h.broker.Listening(h.life, &pluginv1.ListeningRequest{Scheme: scheme, Address: bridge.EncodeAddress(addr)})
	h.note(err)
}

func (h *host) Grant(ctx context.Context, stream, topic string, rights wire.Rights) (module.Grant, error) {
	response, err := h.broker.ResolveGrant(ctx, &pluginv1.ResolveGrantRequest{Stream: stream, Topic: topic, Rights: uint32(rights)})
	return bridge.DecodeGrant(response.GetGrant()), err
}

func (h *host) NotReady(ctx context.Context) ([]string, error) {
	response, err := h.broker.NotReady(ctx, &pluginv1.NotReadyRequest{})
	return response.GetReasons(), err
}

func (h *host) WriteMetrics(ctx context.Context, w io.Writer) error {
	h.metrics.flush(ctx)
	response, err := h.broker.GetMetrics(ctx, &pluginv1.GetMetricsRequest{})
	if err == nil {
		_, err = w.Write(response.Text)
	}
	return err
}

type state struct{ broker pluginv1.HostClient }

func (s state) Get(ctx context.Context, key string) (module.Entry, error) {
	response, err := s.broker.GetState(ctx, &pluginv1.GetStateRequest{Key: key})
	return bridge.DecodeEntry(response.GetEntry()), err
}

func (s state) List(ctx context.Context, prefix string) ([]module.Entry, error) {
	response, err := s.broker.ListState(ctx, &pluginv1.ListStateRequest{Prefix: prefix})
	return bridge.Map(response.GetEntries(), bridge.DecodeEntry), err
}

func (s state) Commit(ctx context.Context, change module.Change) (uint64, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	request := bridge.EncodeChange(change)
	request.Receipt = receiptIn(ctx)
	// A commit that has begun goes through, so its caller must learn the outcome.
	response, err := s.broker.CommitState(context.WithoutCancel(ctx), request)
	return response.GetVersion(), err
}

func (s state) Watch(ctx context.Context) <-chan struct{} {
	changed := make(chan struct{}, 1)
	call, err := s.broker.WatchState(ctx, &pluginv1.WatchStateRequest{})
	if _, err = first(call, err); err != nil {
		return changed // ctx is done, or the broker is about to end this process
	}
	go func() {
		for _, err := call.Recv(); err == nil; _, err = call.Recv() {
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	}()
	return changed
}

// first returns the first message of a streaming call, or what kept it from coming.
func first[M any](call interface{ Recv() (*M, error) }, err error) (message *M, _ error) {
	if err == nil {
		message, err = call.Recv()
	}
	return message, bridge.DecodeError(err)
}
