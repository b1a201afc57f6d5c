//go:build interop

package console

import (
	"testing"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/plugins/console"
	httpapi "github.com/galgo-mq/galgo/plugins/transport-http"
	"github.com/galgo-mq/galgo/sdk/client"
)

// The cells of the message browser.
const (
	offsets  = ".messages td:first-child"
	payloads = ".messages td.fill"
)

// shop is a broker with the topic shop/orders, of two partitions, and a tab at its login.
type shop struct {
	*tab
	root *client.Client
}

func openShop(t *testing.T, changes ...func(*httpapi.Config)) shop {
	listener := httpapi.Factory().Defaults().(*httpapi.Config)
	listener.Listen = "127.0.0.1:0"
	for _, change := range changes {
		change(listener)
	}
	b := brokertest.Start(t, brokertest.Run(httpapi.Factory(), listener), brokertest.WithModules(console.Factory()))
	root := b.Client()
	_, err := root.CreateStream(t.Context(), "shop")
	check(t, err)
	_, err = root.CreateTopic(t.Context(), "shop", "orders", 2, nil)
	check(t, err)
	return shop{openTab(t, "http://"+b.AddrOf("transport.http")+"/ui"), root}
}

func (s shop) asRoot(path string) {
	s.t.Helper()
	s.visit(path)
	s.logIn(brokertest.Username, brokertest.Password)
	s.shows(".user", brokertest.Username)
}

func (s shop) store(partition uint32, records ...client.Record) {
	s.t.Helper()
	var batch client.Batch
	for _, record := range records {
		check(s.t, batch.Append(record))
	}
	_, err := s.root.Partition("shop", "orders", partition).Send(s.t.Context(), &batch)
	check(s.t, err)
}

func (s shop) send(partition uint32, texts ...string) {
	s.t.Helper()
	var records []client.Record
	for _, text := range texts {
		records = append(records, client.Record{Payload: []byte(text)})
	}
	s.store(partition, records...)
}
