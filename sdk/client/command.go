package client

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// command is a read or a write of the catalog.
type command struct {
	action      string
	code        wire.Command
	body, reply wire.Body // either may be nil
	// invalid is what is wrong with the caller's arguments.
	invalid error
	// ifEmpty is what an empty reply stands for.
	ifEmpty error
	// noReceipt and wait are as in a request.
	noReceipt bool
	wait      time.Duration
}

// check keeps the first thing that is wrong with the arguments.
func (cmd *command) check(err error) {
	if cmd.invalid == nil {
		cmd.invalid = err
	}
}

func (cmd *command) textOptions(options map[string]string) (list []wire.Option) {
	for _, key := range slices.Sorted(maps.Keys(options)) {
		if !isName(key) || !isName(options[key]) {
			cmd.check(fmt.Errorf("option %q needs a key and a value of 1 to 255 bytes: %w", key, wire.StatusInvalidOptionValue))
		}
		list = append(list, oneOption(key, options[key])...)
	}
	return list
}

func oneOption(key, value string) []wire.Option {
	return []wire.Option{{Key: key, Value: wire.TextValue(value)}}
}

func streamCommand(action string, code wire.Command, stream string, reply wire.Body) command {
	return command{action: action + " " + stream, code: code, body: &wire.Identifier{Name: stream}, reply: reply, invalid: checkName("stream", stream)}
}

func topicCommand(action string, code wire.Command, stream, topic string, reply wire.Body) command {
	ref, err := topicRef(stream, topic)
	return command{action: action + " " + stream + "/" + topic, code: code, body: &ref, reply: reply, invalid: err}
}

func groupCommand(action string, code wire.Command, stream, topic, group string, reply wire.Body) command {
	cmd := topicCommand(action+" "+group+" of", code, stream, topic, reply)
	cmd.check(checkName("group", group))
	cmd.body = new(namedGroup(stream, topic, group))
	return cmd
}

func userCommand(action string, code wire.Command, user string, reply wire.Body) command {
	return command{action: action + " " + user, code: code, body: new(namedUser(user)), reply: reply, invalid: checkName("user", user)}
}

func (c *Client) run(ctx context.Context, cmd command) error {
	payload, err := c.runRaw(ctx, cmd)
	switch {
	case err != nil:
		return err
	case len(payload) == 0 && cmd.ifEmpty != nil:
		return rejected(cmd.action, cmd.ifEmpty)
	case cmd.reply != nil && decode(payload, cmd.reply) != nil:
		return &failure{action: cmd.action, unknown: cmd.request().isWrite(), cause: errBadReply}
	}
	return nil
}

func (cmd *command) request() *request {
	return &request{command: cmd.code, noReceipt: cmd.noReceipt, wait: cmd.wait}
}

// runRaw returns the reply's payload.
func (c *Client) runRaw(ctx context.Context, cmd command) ([]byte, error) {
	r, err := cmd.request(), cmd.invalid
	if err == nil && cmd.body != nil {
		err = r.encode(cmd.body)
	}
	if err != nil {
		return nil, rejected(cmd.action, err)
	}
	do := c.do
	if r.isWrite() {
		do = c.doCatalogWrite
	}
	payload, err := do(ctx, r)
	if err != nil {
		return nil, r.failure(cmd.action, err)
	}
	return payload, nil
}
