package host

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// facade is the part of an Instance that its module sees.
type facade struct{ instance *Instance }

func (f facade) Logger() hclog.Logger     { return f.instance.logger }
func (f facade) State() module.StateStore { return &f.instance.state }

func (f facade) Metrics() module.Metrics {
	return f.instance.services.Metrics.ForModule(f.instance.Config.Kind, f.instance.Config.ID())
}

func (f facade) ReportHealth(err error) {
	f.instance.mu.Lock()
	defer f.instance.mu.Unlock()
	f.instance.problem = err
}

func (f facade) Dir() (string, error) {
	root := f.instance.services.DataDir
	dir := filepath.Join(root, "modules", f.instance.Config.ID())
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return dir, errors.Join(vfs.OS{}.SyncDir(filepath.Dir(dir)), vfs.OS{}.SyncDir(root))
}

// ListenAddress has no error to return. So for an instance that the roster lacks,
// it gives an address that nothing can listen at, and Start says why.
func (f facade) ListenAddress(configured string) string {
	i := f.instance
	if i.services.ListenAddress == nil || i.Config.Kind != module.KindTransport {
		return configured
	}
	address, err := i.services.ListenAddress(i.Config)
	if err != nil {
		i.unlisted.Store(&err)
		return "127.0.0.1:65536"
	}
	return address
}

func (f facade) Listening(scheme string, addr net.Addr) {
	f.instance.mu.Lock()
	defer f.instance.mu.Unlock()
	f.instance.listeners = append(f.instance.listeners, listener{scheme, addr})
}

func (f facade) CountSocket() (release func(), err error) {
	return f.instance.services.Dispatcher.CountSocket()
}

func (f facade) Grant(ctx context.Context, stream, topic string, rights wire.Rights) (module.Grant, error) {
	opened, err := f.instance.state.store(ctx)
	if err != nil {
		return module.Grant{}, err
	}
	onStream := opened.Catalog.View().Streams.Find(wire.Identifier{Name: stream})
	if onStream == nil || stream == "" {
		return module.Grant{}, wire.StatusStreamNotFound
	}
	grant := module.Grant{Stream: onStream.Incarnation, Rights: rights}
	if topic == "" {
		return grant, nil
	}
	onTopic := onStream.Topics.Find(wire.Identifier{Name: topic})
	if onTopic == nil {
		return module.Grant{}, wire.StatusTopicNotFound
	}
	grant.Topic = onTopic.TopicIncarnation
	return grant, nil
}

func (f facade) Mounts() []module.Mount { return slices.Clone(f.instance.services.Mounts) }

func (f facade) NotReady(context.Context) ([]string, error) {
	return f.instance.services.NotReady(), nil
}

func (f facade) WriteMetrics(_ context.Context, w io.Writer) error {
	return f.instance.services.Metrics.Write(w, true)
}
