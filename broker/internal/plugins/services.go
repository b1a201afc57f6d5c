package plugins

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"sync"

	"google.golang.org/grpc"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/plugin/bridge"
	"github.com/galgo-mq/galgo/sdk/plugin/pluginv1"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	hostSocket, streamSocket = "host", "streams"
	// What one process may register.
	maxMetrics, maxListeners = 1024, 64
)

// services is an instance's [module.Host], served to one process.
type services struct {
	pluginv1.UnimplementedHostServer
	host       module.Host
	hostSocket string
	server     *grpc.Server
	streams    *net.UnixListener
	life       context.Context
	end        context.CancelFunc
	running    sync.WaitGroup

	receipts    table[*receipt]
	sessions    table[module.Session]
	connections table[module.Connection]
	open        table[*stream]

	mu        sync.Mutex
	metrics   map[string]*metric
	listeners int
	// problem is passed on once the process is live, so that one that cannot start stays reported.
	problem error
	live    bool
}

func serve(host module.Host, dir string) (*services, error) {
	s := &services{host: host, hostSocket: filepath.Join(dir, hostSocket), metrics: map[string]*metric{}}
	calls, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: s.hostSocket})
	if err != nil {
		return nil, err
	}
	if s.streams, err = net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: filepath.Join(dir, streamSocket)}); err != nil {
		calls.Close()
		return nil, err
	}
	s.life, s.end = context.WithCancel(context.Background())
	s.server = bridge.NewServer(nil)
	pluginv1.RegisterHostServer(s.server, s)
	s.running.Go(func() { _ = s.server.Serve(calls) }) // it outlasts a lack of descriptors
	s.running.Go(s.acceptStreams)
	return s, nil
}

// close breaks off the process's streams, and waits for them.
func (s *services) close() {
	s.end()
	s.streams.Close()
	s.server.Stop()
	s.running.Wait()
}

func (s *services) goLive() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.live = true
	s.host.ReportHealth(s.problem)
}

func (s *services) ReportHealth(_ context.Context, r *pluginv1.ReportHealthRequest) (*pluginv1.ReportHealthResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.problem = nil; r.Problem != "" {
		s.problem = fmt.Errorf("%.4096s", r.Problem)
	}
	if s.live {
		s.host.ReportHealth(s.problem)
	}
	return &pluginv1.ReportHealthResponse{}, nil
}

func (s *services) GetDir(context.Context, *pluginv1.GetDirRequest) (*pluginv1.GetDirResponse, error) {
	path, err := s.host.Dir()
	return &pluginv1.GetDirResponse{Path: path}, err
}

func (s *services) NotReady(ctx context.Context, _ *pluginv1.NotReadyRequest) (*pluginv1.NotReadyResponse, error) {
	reasons, err := s.host.NotReady(ctx)
	return &pluginv1.NotReadyResponse{Reasons: reasons}, err
}

func (s *services) ResolveGrant(ctx context.Context, r *pluginv1.ResolveGrantRequest) (*pluginv1.ResolveGrantResponse, error) {
	grant, err := s.host.Grant(ctx, r.Stream, r.Topic, wire.Rights(r.Rights))
	return &pluginv1.ResolveGrantResponse{Grant: bridge.EncodeGrant(grant)}, err
}

func (s *services) ListenAddress(_ context.Context, r *pluginv1.ListenAddressRequest) (*pluginv1.ListenAddressResponse, error) {
	return &pluginv1.ListenAddressResponse{Address: s.host.ListenAddress(r.Configured)}, nil
}

func (s *services) Listening(_ context.Context, r *pluginv1.ListeningRequest) (*pluginv1.ListeningResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.Address == nil {
		return nil, errors.New("the address is missing")
	}
	if s.listeners++; s.listeners > maxListeners {
		return nil, fmt.Errorf("a plugin may announce at most %d listeners", maxListeners)
	}
	s.host.Listening(r.Scheme, bridge.DecodeAddress(r.Address))
	return &pluginv1.ListeningResponse{}, nil
}

// metric is a counter or a gauge.
type metric struct {
	counter module.Counter
	gauge   module.Gauge
	// counted is what this process has added, so a counter keeps growing across restarts.
	counted float64
}

func (s *services) RegisterMetric(_ context.Context, r *pluginv1.RegisterMetricRequest) (_ *pluginv1.RegisterMetricResponse, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	added, known := &metric{}, s.metrics[r.Name] != nil
	switch {
	case !known && len(s.metrics) >= maxMetrics:
		err = fmt.Errorf("a plugin may register at most %d metrics", maxMetrics)
	case r.Gauge:
		added.gauge, err = s.host.Metrics().Gauge(r.Name, r.Help)
	default:
		added.counter, err = s.host.Metrics().Counter(r.Name, r.Help)
	}
	if err == nil && !known {
		s.metrics[r.Name] = added
	}
	return &pluginv1.RegisterMetricResponse{}, err
}

func (s *services) UpdateMetrics(_ context.Context, r *pluginv1.UpdateMetricsRequest) (_ *pluginv1.UpdateMetricsResponse, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, value := range r.Values {
		switch m := s.metrics[name]; {
		case m == nil:
			err = fmt.Errorf("the metric %.80q is not registered", name)
		case m.gauge != nil:
			m.gauge.Set(value)
		case value > m.counted:
			m.counter.Add(value - m.counted)
			m.counted = value
		}
	}
	return &pluginv1.UpdateMetricsResponse{}, err
}

// zeroGauges is for a process that died with its connections counted.
func (s *services) zeroGauges() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.metrics {
		if m.gauge != nil {
			m.gauge.Set(0)
		}
	}
}

func (s *services) GetMetrics(ctx context.Context, _ *pluginv1.GetMetricsRequest) (*pluginv1.GetMetricsResponse, error) {
	var text bytes.Buffer
	err := s.host.WriteMetrics(ctx, &text)
	return &pluginv1.GetMetricsResponse{Text: text.Bytes()}, err
}
