package client

import (
	"context"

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
}

func streamCommand(action string, code wire.Command, stream string, reply wire.Body) command {
	return command{action: action + " " + stream, code: code, body: &wire.Identifier{Name: stream}, reply: reply, invalid: checkName("stream", stream)}
}

func topicCommand(action string, code wire.Command, stream, topic string, reply wire.Body) command {
	ref, err := topicRef(stream, topic)
	return command{action: action + " " + stream + "/" + topic, code: code, body: &ref, reply: reply, invalid: err}
}

func (c *Client) run(ctx context.Context, cmd command) error {
	r := request{command: cmd.code}
	err := cmd.invalid
	if err == nil && cmd.body != nil {
		err = r.encode(cmd.body)
	}
	if err != nil {
		return rejected(cmd.action, err)
	}
	do := c.do
	if r.isWrite() {
		do = c.doCatalogWrite
	}
	payload, err := do(ctx, &r)
	switch {
	case err != nil:
		return r.failure(cmd.action, err)
	case len(payload) == 0 && cmd.ifEmpty != nil:
		return rejected(cmd.action, cmd.ifEmpty)
	case cmd.reply != nil && decode(payload, cmd.reply) != nil:
		return &failure{action: cmd.action, unknown: r.isWrite(), cause: errBadReply}
	}
	return nil
}
