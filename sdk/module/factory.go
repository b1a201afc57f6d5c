// Package module is the contract between a Galgo broker and its modules.
//
// A module is described by a [Factory], a plain value that is handed to the
// broker; nothing registers itself on import. The broker takes each module
// through defaults, decode, validate, construct, start and stop. Transports
// start last and stop first, and a failed start stops what had started.
//
// A module owns its own state. All it may ask of the broker is on [Host].
package module

import (
	"context"
	"fmt"
	"slices"

	"github.com/galgo-mq/galgo/sdk/client"
)

// Kind is the job that a module does. It is the type of its block in a
// configuration file.
type Kind string

// The kinds of module.
const (
	KindTransport Kind = "transport"
	KindAuth      Kind = "auth"
	KindTiering   Kind = "tiering"
	KindCluster   Kind = "cluster"
	KindHandler   Kind = "handler"
)

// Module is the lifecycle that every kind shares.
type Module interface {
	// Start returns once the module is serving. ctx bounds only the start.
	Start(ctx context.Context) error
	// Stop ends the module's goroutines and frees what it holds. It is safe
	// before Start, after a failed Start, and when repeated.
	Stop(ctx context.Context) error
}

// Factory describes a module and constructs instances of it.
type Factory struct {
	kind      Kind
	name      string
	summary   string
	defaults  func() Config
	construct func(Host, Config) (Module, error)
	clients   []client.Transport
}

// NewTransport describes a module that accepts clients and brings them to the
// broker with [Host.ServeStream] or [Host.OpenSession].
//
// defaults returns a new pointer to the module's [Config] struct each time.
// construct does no I/O; that belongs in Start.
func NewTransport[C Config](name, summary string, defaults func() C, construct func(Host, C) (Module, error)) Factory {
	return newFactory(KindTransport, name, summary, defaults, construct)
}

// NewAuth describes a module that turns credentials into principals. Its
// arguments are those of [NewTransport].
func NewAuth[C Config](name, summary string, defaults func() C, construct func(Host, C) (Authenticator, error)) Factory {
	return newFactory(KindAuth, name, summary, defaults, construct)
}

// NewTiering describes an object store that sealed segments are moved to. Its
// arguments are those of [NewTransport].
func NewTiering[C Config](name, summary string, defaults func() C, construct func(Host, C) (ObjectStore, error)) Factory {
	return newFactory(KindTiering, name, summary, defaults, construct)
}

// NewHandler describes a module that the HTTP transport mounts at a path. Its
// arguments are those of [NewTransport].
func NewHandler[C Config](name, summary string, defaults func() C, construct func(Host, C) (Handler, error)) Factory {
	return newFactory(KindHandler, name, summary, defaults, construct)
}

// NewCluster describes a module that replicates the broker's logs. The rest of
// that contract is internal, so only Galgo's own modules can keep it.
func NewCluster[C Config](name, summary string, defaults func() C, construct func(Host, C) (Module, error)) Factory {
	return newFactory(KindCluster, name, summary, defaults, construct)
}

func newFactory[C Config, M Module](kind Kind, name, summary string, defaults func() C, construct func(Host, C) (M, error)) Factory {
	return Factory{
		kind:     kind,
		name:     name,
		summary:  summary,
		defaults: func() Config { return defaults() },
		construct: func(host Host, settings Config) (Module, error) {
			typed, ok := settings.(C)
			if !ok {
				return nil, fmt.Errorf("%s.%s takes settings of type %T, not %T", kind, name, typed, settings)
			}
			return construct(host, typed)
		},
	}
}

// WithClient returns the factory with the client's side of its transport, which
// the commands of a build that has the factory then use for its schemes.
func (f Factory) WithClient(transport client.Transport) Factory {
	f.clients = append(slices.Clip(f.clients), transport)
	return f
}

// Clients returns what [Factory.WithClient] has added.
func (f Factory) Clients() []client.Transport { return slices.Clone(f.clients) }

// Kind returns the job that the module does.
func (f Factory) Kind() Kind { return f.kind }

// Name returns the first label of the module's block, such as "tcp".
func (f Factory) Name() string { return f.name }

// ID returns the kind and the name, such as "transport.tcp".
func (f Factory) ID() string { return string(f.kind) + "." + f.name }

// Summary returns one line that says what the module is for.
func (f Factory) Summary() string { return f.summary }

// Defaults returns a new copy of the module's default settings.
func (f Factory) Defaults() Config { return f.defaults() }

// New constructs an instance from settings that have passed validation.
func (f Factory) New(host Host, settings Config) (Module, error) { return f.construct(host, settings) }
