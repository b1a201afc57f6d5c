package broker

import "github.com/galgo-mq/galgo/broker/internal/relay"

func (b *Broker) PeerServer() *relay.Server { return &b.cluster.Server }
