package admincmd

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/arg"
	"github.com/galgo-mq/galgo/cmd/cli/internal/inventory"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const rightsHelp = `

The words are those of a grant in a file for ` + "`galgo apply`" + `. Without "on", the
rights are for the whole broker. To manage a thing includes reading it.

  manage_servers, read_servers   status, clients, reloads; only on the broker
  manage_users, read_users       only on the broker
  manage_streams, read_streams   also on a stream
  manage_topics, read_topics     also on a stream or a topic
  poll_messages, send_messages   also on a stream or a topic

A consumer needs read_topics, and a producer read_topics and send_messages.`

// grantView has no stream for the whole broker, and no topic for a whole stream.
type grantView struct {
	User   string   `json:"user"`
	Stream string   `json:"stream,omitempty"`
	Topic  string   `json:"topic,omitempty"`
	Rights []string `json:"rights"`
	text   string
}

func namesOf(rights wire.Rights) []string {
	return strings.Fields(module.NamedGrant{Rights: rights}.String())
}

func (c *call) viewsOfGrants(now *inventory.Inventory, user wire.UserDetails) ([]grantView, error) {
	grants, err := now.Named(c.ctx, user.Permissions)
	return viewsOf(grants.Places(), func(place config.Place) grantView {
		return grantView{user.Name, place.Stream, place.Topic, namesOf(grants[place]), grants.On(place).String()}
	}), err
}

func grantList() action {
	return action{
		use: "list [USER]", short: "List the rights of all users, or of one", prints: true,
		example: `  galgo grant list
  galgo grant list billing --json`,
		run: func(c *call) (err error) {
			users := []wire.User{{Name: c.optional(0)}}
			if len(c.args) == 0 {
				if users, err = c.users(); err != nil {
					return err
				}
			}
			views, now := []grantView{}, inventory.New(c.broker)
			for _, listed := range users {
				user, err := c.user(listed.Name)
				if err != nil && (len(c.args) > 0 || !isGone(err)) {
					return err
				}
				grants, err := c.viewsOfGrants(now, user)
				if err != nil {
					return err
				}
				views = append(views, grants...)
			}
			return show(c, views, func(t *kit.Table) {
				t.Row("USER", "ON", "RIGHTS")
				for _, g := range views {
					t.Row(g.User, config.Place{Stream: g.Stream, Topic: g.Topic}, strings.Join(g.Rights, ","))
				}
			})
		},
	}
}

// rightsOver returns where permissions keep the rights over a place, which it adds if need be.
// It works by ids, so that grants on what the caller cannot see stay as they are.
func (c *call) rightsOver(now *inventory.Inventory, permissions *wire.Permissions, place config.Place) (*wire.Rights, error) {
	if place.Stream == "" {
		return &permissions.Global, nil
	}
	stream, topic, err := now.Locate(c.ctx, place)
	if err != nil {
		return nil, err
	} else if stream == nil {
		return nil, kit.Failf(kit.ExitNotFound, "there is no %s to have rights on; `galgo topic list` shows what there is", kit.Safe(place.String()))
	}
	i := slices.IndexFunc(permissions.Streams, func(s wire.StreamPermissions) bool { return s.ID == stream.ID })
	if i < 0 {
		i, permissions.Streams = len(permissions.Streams), append(permissions.Streams, wire.StreamPermissions{ID: stream.ID})
	}
	onStream := &permissions.Streams[i]
	if topic == nil {
		return &onStream.Rights, nil
	}
	if i = slices.IndexFunc(onStream.Topics, func(t wire.TopicPermissions) bool { return t.ID == topic.ID }); i < 0 {
		i, onStream.Topics = len(onStream.Topics), append(onStream.Topics, wire.TopicPermissions{ID: topic.ID})
	}
	return &onStream.Topics[i].Rights, nil
}

// changingRights saves what change makes of the user's rights over the grant's place.
func changingRights(a action, change func(c *call, held *wire.Rights, grant module.NamedGrant) error, report func(*call, module.NamedGrant, inventory.Grants)) action {
	var grant module.NamedGrant
	a.flags = func(cmd *cobra.Command, connection *kit.Connection) {
		cmd.Use += " [on STREAM[/TOPIC]]"
		cmd.ValidArgsFunction = completeGrant(connection)
	}
	a.check = func(c *call) (err error) {
		if grant, err = module.ParseGrant(strings.Join(c.args[1:], " ")); err != nil {
			return kit.Usagef("%w", err)
		}
		return nil
	}
	a.run = func(c *call) error {
		user, err := c.user(c.args[0])
		if err != nil {
			return err
		}
		if user.Permissions == nil {
			user.Permissions = &wire.Permissions{}
		}
		now := inventory.New(c.broker)
		held, err := c.rightsOver(now, user.Permissions, inventory.PlaceOf(grant))
		if err != nil {
			return err
		}
		if err := change(c, held, grant); err != nil {
			return err
		}
		dropEmpty(user.Permissions)
		after, err := now.Named(c.ctx, user.Permissions)
		if err != nil {
			return err
		}
		if err = c.broker.SetPermissions(c.ctx, user.Name, user.Permissions); err == nil {
			report(c, grant, after)
		}
		return err
	}
	return a
}

// dropEmpty matters because an entry for a stream lets its holder list that stream.
func dropEmpty(permissions *wire.Permissions) {
	for i, stream := range permissions.Streams {
		permissions.Streams[i].Topics = slices.DeleteFunc(stream.Topics, func(t wire.TopicPermissions) bool { return t.Rights == 0 })
	}
	permissions.Streams = slices.DeleteFunc(permissions.Streams, func(s wire.StreamPermissions) bool { return s.Rights == 0 && len(s.Topics) == 0 })
}

func completeGrant(connection *kit.Connection) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		complete := kit.CompleteWords()
		switch {
		case len(args) == 0:
			complete = connection.Complete(arg.Users)
		case len(args) == 1:
			complete = kit.CompleteWords(namesOf(wire.AllRights)...)
		case args[len(args)-1] == "on":
			complete = connection.Complete(arg.Topics)
		case !slices.Contains(args, "on"):
			complete = kit.CompleteWords(append(namesOf(wire.AllRights), "on")...)
		}
		return complete(cmd, args, typed)
	}
}

func grantAdd() action {
	return changingRights(action{
		use: "add USER RIGHT...", short: "Give a user rights", long: "Give a user rights, which its open sessions get at once." + rightsHelp,
		example: `  galgo grant add billing read_topics send_messages on shop/orders
  galgo grant add analyst read_streams on shop
  galgo grant add monitor read_servers`,
	}, func(_ *call, held *wire.Rights, grant module.NamedGrant) error {
		*held |= grant.Rights
		return nil
	}, func(c *call, grant module.NamedGrant, _ inventory.Grants) { c.say("gave %s %s", c.args[0], grant) })
}

func grantRemove() action {
	return changingRights(action{
		use: "remove USER RIGHT...", short: "Take rights from a user", long: "Take rights from a user, and from its open sessions at once." + rightsHelp,
		example: "  galgo grant remove billing send_messages on shop/orders",
	}, func(c *call, held *wire.Rights, grant module.NamedGrant) error {
		// Success would suggest that an access had ended.
		if lacked := grant.Rights &^ *held; lacked != 0 {
			return kit.Failf(kit.ExitNotFound, "%s has no grant %q, so nothing was changed; `galgo grant list %s` shows those that it has",
				c.args[0], module.NamedGrant{Stream: grant.Stream, Topic: grant.Topic, Rights: lacked}, kit.ShellWord(c.args[0]))
		}
		*held &^= grant.Rights
		return nil
	}, func(c *call, grant module.NamedGrant, left inventory.Grants) {
		c.say("took %s from %s", grant, c.args[0])
		// Rights include one another, so any of these may still give the same access.
		for _, place := range slices.Compact([]config.Place{{}, {Stream: grant.Stream}, inventory.PlaceOf(grant)}) {
			if left[place] != 0 {
				c.say("it still has %s", left.On(place))
			}
		}
	})
}
