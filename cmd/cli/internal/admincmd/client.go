package admincmd

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/galgo-mq/galgo/cmd/cli/internal/arg"
	"github.com/galgo-mq/galgo/cmd/cli/internal/inventory"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/sdk/wire"
)

type clientView struct {
	ID uint32 `json:"id"`
	// User is empty before a login, and #ID if the caller may not read its name.
	User       string `json:"user"`
	Transport  string `json:"transport"`
	Address    string `json:"address"`
	GroupCount uint32 `json:"group_count"`
	// Groups is only in that of one client.
	Groups []membershipView `json:"groups,omitzero"`
}

type membershipView struct {
	Stream string `json:"stream"`
	Topic  string `json:"topic"`
	Group  string `json:"group"`
}

var transportNames = map[uint8]string{1: "tcp", 2: "quic", 3: "http", 4: "ws"}

// nameByID gives #ID for what the list lacks, since names take rights of their own.
func nameByID[T any](list []T, id uint32, describe func(T) (uint32, string)) string {
	for _, item := range list {
		if own, name := describe(item); own == id {
			return name
		}
	}
	return fmt.Sprint("#", id)
}

func (c *call) viewsOfClients(clients ...wire.Client) []clientView {
	users, _ := c.broker.Users(c.ctx)
	return viewsOf(clients, func(client wire.Client) clientView {
		view := clientView{ID: client.ID, Transport: transportNames[client.Transport], Address: client.Address, GroupCount: client.GroupCount}
		if client.UserID != wire.NoUser {
			view.User = nameByID(users, client.UserID, func(u wire.User) (uint32, string) { return u.ID, u.Name })
		}
		return view
	})
}

func (c *call) viewsOfMemberships(memberships []wire.Membership) []membershipView {
	now := inventory.New(c.broker)
	return viewsOf(memberships, func(m wire.Membership) (view membershipView) {
		streams, _ := now.Streams(c.ctx)
		view.Stream = nameByID(streams, m.Stream, func(s wire.Stream) (uint32, string) { return s.ID, s.Name })
		topics, _ := now.Topics(c.ctx, view.Stream)
		view.Topic = nameByID(topics, m.Topic, func(t wire.Topic) (uint32, string) { return t.ID, t.Name })
		groups, _ := c.broker.Groups(c.ctx, view.Stream, view.Topic)
		view.Group = nameByID(groups, m.Group, func(g wire.Group) (uint32, string) { return g.ID, g.Name })
		return view
	})
}

func clientList() action {
	return action{
		use: "list", short: "List the connections to the node that answers", prints: true,
		example: `  galgo client list
  galgo client list --addr 10.0.0.2:8090`,
		run: func(c *call) error {
			clients, err := c.broker.Clients(c.ctx)
			if err != nil {
				return err
			}
			slices.SortFunc(clients, func(a, b wire.Client) int { return cmp.Compare(a.ID, b.ID) })
			views := c.viewsOfClients(clients...)
			return show(c, views, func(t *kit.Table) {
				t.Row("CLIENT", "USER", "TRANSPORT", "ADDRESS", "GROUPS")
				for _, v := range views {
					t.Row(v.ID, v.User, v.Transport, v.Address, v.GroupCount)
				}
			})
		},
	}
}

func clientShow() action {
	var id uint64
	return action{
		use: "show CLIENT", short: "Show a connection and its groups", prints: true,
		example: "  galgo client show 17",
		check: func(c *call) (err error) {
			if id, err = strconv.ParseUint(c.args[0], 10, 32); err != nil {
				return kit.Usagef("CLIENT is a number from `galgo client list`, not %q", c.args[0])
			}
			return nil
		},
		run: func(c *call) error {
			details, err := c.broker.ClientByID(c.ctx, uint32(id))
			if err != nil {
				return err
			}
			view := c.viewsOfClients(details.Client)[0]
			view.Groups = c.viewsOfMemberships(details.Groups)
			return show(c, view, func(t *kit.Table) {
				t.Row("client", view.ID)
				t.Row("user", view.User)
				t.Row("transport", view.Transport)
				t.Row("address", view.Address)
				for _, m := range view.Groups {
					t.Row("group", fmt.Sprintf("%s of %s", m.Group, arg.Topic{Stream: m.Stream, Name: m.Topic}))
				}
			})
		},
	}
}
