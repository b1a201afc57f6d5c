package dispatch_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"slices"
	"testing"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// withEveryTransport is overEachTransport with one broker, as a start and a new user each cost a hash.
func withEveryTransport(t *testing.T) (*brokertest.Broker, map[string]peer.Dialer) {
	var b *brokertest.Broker
	var options []brokertest.Option
	dialers := map[string]peer.Dialer{}
	for _, transport := range transports {
		if transport.dial != nil {
			options = append(options, transport.option)
			dialers[transport.name] = func(ctx context.Context, _ string) (net.Conn, error) {
				return transport.dial(ctx, b.AddrOf(transport.instance))
			}
		}
	}
	b = brokertest.Start(t, options...)
	return b, dialers
}

func TestEveryTransportDeniesEveryCommandToAUserWithoutRights(t *testing.T) {
	b, dialers := withEveryTransport(t)
	admin, _ := withTested(t, b, wire.V012)
	admin.withTopic(1)
	for name, dial := range dialers {
		t.Run(name, func(t *testing.T) {
			inBothDialects(t, func(t *testing.T, dialect wire.Dialect) {
				admin, tested := root(t, b, wire.V012), peer.Dial(t, dial, dialect).Login("tested", "secret")
				wantDenied := func(when string) {
					for _, row := range rowsOf(dialect) {
						if !row.anyLogin {
							equal(t, fmt.Sprint("command ", row.command, when), row.run(tested), wire.StatusUnauthorized)
						}
					}
				}
				wantDenied(" without rights")
				admin.permit(&wire.Permissions{Global: wire.AllRights})
				user{tested}.routed().send(0, "allowed")
				admin.permit(nil)
				wantDenied(" just after a revocation")
			})
		})
	}
	equal(t, "messages", admin.all(0), slices.Repeat(words("allowed"), len(dialers)*len(dialects)))
}

func TestEveryTransportRefusesAFrameOverItsBoundByTheHeader(t *testing.T) {
	const beforeLogin = 16 << 10
	_, dialers := withEveryTransport(t)
	for name, dial := range dialers {
		t.Run(name, func(t *testing.T) {
			promising := func(p *peer.Peer, size uint32) []byte {
				header := p.Frame(wire.CommandSend, nil)
				binary.LittleEndian.PutUint32(header[48:], size)
				return header
			}
			stranger, known := peer.Dial(t, dial, wire.V012), peer.Dial(t, dial, wire.V012).Login(brokertest.Username, brokertest.Password)
			equal(t, "before a login", stranger.Exchange(promising(stranger, beforeLogin+1)).Eviction, wire.EvictNoSession)
			equal(t, "after one", known.Exchange(promising(known, wire.MaxRequestSize+1)).Status, wire.StatusInvalidFormat)
			for _, p := range []*peer.Peer{stranger, known} {
				// There a frame ends only its own stream.
				if _, hasStreams := p.Conn.(streamEach); !hasStreams {
					equal(t, "closed", p.Next().Closed, true)
				}
			}
		})
	}
}
