package dispatch

import (
	"cmp"
	"slices"

	"github.com/galgo-mq/galgo/sdk/wire"
)

func unavailable(*Request) error { return wire.StatusFeatureUnavailable }

func status(r *Request) error {
	r.yield()
	return r.respond(new(r.client.Node.Status()))
}

func reload(r *Request) error {
	r.yield()
	report, err := r.client.Node.Reload(r.life, r.client.origin.Instance)
	if err != nil {
		return err
	}
	return r.respond(&report)
}

func snapshot(r *Request, body *wire.Snapshot) error {
	r.yield()
	archive, err := r.client.Node.Snapshot(body)
	r.out = append(r.out, archive...)
	return err
}

func stats(r *Request) error {
	r.yield()
	stats := wire.Stats{
		Streams: uint32(r.view.Streams.Len()), Partitions: uint32(r.view.PartitionCount), Groups: uint32(r.view.GroupCount),
		Clients: uint32(len(r.client.listedClients())),
	}
	for measured := range r.measureTopics(r.view.Topics()) {
		stats.Topics++
		stats.Messages += measured.Messages
		stats.MessageBytes += measured.Bytes
		for _, partition := range measured.Partitions {
			stats.Segments += partition.Segments
		}
	}
	r.client.Node.Stats(&stats)
	return r.respond(&stats)
}

func getMe(r *Request) error { return r.respond(r.client.describe()) }

func getClient(r *Request, ref *wire.ClientRef) error {
	if client := r.client.client(ref.ID); client != nil {
		return r.respond(client.describe())
	}
	return nil
}

func listClients(r *Request) error {
	var list wire.ClientList
	for _, client := range r.client.listedClients() {
		list = append(list, client.describe().Client)
	}
	return r.respond(&list)
}

// listedClients leaves out HTTP's callers, who have no connection of their own to show.
func (d *Dispatcher) listedClients() []*Client {
	return slices.DeleteFunc(d.allClients(), func(c *Client) bool { return c.origin.Transport == "http" })
}

// transportNumbers has the protocol's four. Any other transport passes as TCP.
var transportNumbers = map[string]uint8{"tcp": 1, "quic": 2, "http": 3, "ws": 4}

func (c *Client) describe() *wire.ClientDetails {
	details := &wire.ClientDetails{Client: wire.Client{ID: c.id, UserID: wire.NoUser, Transport: cmp.Or(transportNumbers[c.origin.Transport], 1)}}
	if c.origin.Remote != nil {
		details.Address = c.origin.Remote.String()
	}
	if session := c.session.Load(); session != nil && session.Ended() == 0 {
		details.UserID = session.Principal().UserID
		for _, joined := range c.Store.Catalog.GroupsOf(session) {
			details.Groups = append(details.Groups, wire.Membership{Stream: joined.Stream, Topic: joined.Topic, Group: joined.Group})
		}
		details.GroupCount = uint32(len(details.Groups))
	}
	return details
}
