package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/galgo-mq/galgo/internal/bench/load"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	maxClients = 1000 // the partitions that one request may create
	maxRounds  = 1000
	// maxBatchBytes leaves a frame room for its other fields.
	maxBatchBytes = wire.MaxRequestSize - 1024
)

// Listener is a transport's instance, which needs no settings but `listen` and `tls`.
type Listener struct {
	Module, Scheme string
	TLS            bool
	// Plugin runs it in a child process.
	Plugin bool
}

// pluginSuffix tells a plugin's name from that of the same transport in process.
const pluginSuffix = "-plugin"

func (l Listener) name() string {
	if l.Plugin {
		return l.Scheme + pluginSuffix
	}
	return l.Scheme
}

// Plan is a whole benchmark.
type Plan struct {
	Loads  []load.Shape
	Rounds int
	// A round's writing ends at Duration, or at Volume bytes with their headers.
	Duration time.Duration
	Volume   int64
	Floor    bool
	// Connect reaches the running broker at Addr. If nil, one is started.
	Connect func(context.Context) (*client.Client, error)
	Addr    string
	// Listeners are those of the broker that is started. Each is measured.
	Listeners  []Listener
	Transports []client.Transport
	// Dir is where the servers' temporary directory goes; empty for the system's.
	Dir string
	// ServerCPUs confines the servers, unless it is nil. This process is then on ClientCPUs.
	ServerCPUs, ClientCPUs []int
}

// Validate words a mistake in terms of the command's flags.
func (p *Plan) Validate() error {
	switch {
	case p.Rounds < 1 || p.Rounds > maxRounds:
		return fmt.Errorf("--rounds is 1 to %d", maxRounds)
	case p.Duration <= 0:
		return errors.New("--duration must be above zero")
	}
	for _, l := range p.Loads {
		switch {
		case l.Clients < 1 || l.Clients > maxClients:
			return fmt.Errorf("--clients is 1 to %d", maxClients)
		case l.Batch < 1:
			return errors.New("--batch is at least 1")
		case l.Size > wire.MaxPayloadSize || l.Batch > maxBatchBytes || l.BatchBytes() > maxBatchBytes:
			return errors.New("a batch must fit in a frame of 64 MiB, and a payload in 64 MB: lower --batch or --size")
		case p.batchesEach(l) < 1:
			return fmt.Errorf("--volume must be at least %d, for two batches from each client", 2*l.BatchBytes()*int64(l.Clients))
		}
	}
	return nil
}

// batchesEach is the most that a client sends in a round, after its unmeasured first.
func (p *Plan) batchesEach(l load.Shape) int64 { return l.BatchesEach(p.Volume) - 1 }
