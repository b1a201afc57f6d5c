package api

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
	"github.com/galgo-mq/galgo/plugins/transport-http/internal/shape"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// scopes are the names of those from wire.ScopeTopic on.
var scopes = []string{"topic", "stream", "user"}

func describeOptions(c *call) ([]shape.OptionSpec, error) {
	i := slices.Index(scopes, c.name)
	if i < 0 {
		return nil, fault.New(wire.StatusInvalidCommand, "the scope must be topic, stream or user, not %q", c.name)
	}
	return ask(c, wire.CommandDescribeOptions, new(wire.ScopeTopic+wire.Scope(i)), shape.OptionSpecsOf)
}

// blameOptions adds to a refusal the options that can have caused it.
func (c *call) blameOptions(err error, scope wire.Scope, set []wire.Option, reset []string) error {
	suspect := map[wire.Status]func(spec *shape.OptionSpec) bool{
		wire.StatusUnknownOption:      func(spec *shape.OptionSpec) bool { return spec == nil },
		wire.StatusInvalidOptionValue: func(*shape.OptionSpec) bool { return true },
		wire.StatusOptionNotUpdatable: func(spec *shape.OptionSpec) bool { return spec != nil && !spec.Updatable },
		wire.StatusOptionNotResettable: func(spec *shape.OptionSpec) bool {
			return spec != nil && !spec.Resettable && slices.Contains(reset, spec.Key)
		},
		wire.StatusReadOnlyOption: func(spec *shape.OptionSpec) bool { return spec != nil && spec.ReadOnly },
	}
	refusal, worded := errors.AsType[*fault.Error](err)
	if !worded || suspect[wire.Status(refusal.ID)] == nil {
		return err
	}
	specs, _ := ask(c, wire.CommandDescribeOptions, &scope, shape.OptionSpecsOf) // without them, all are suspects
	keys := slices.Clone(reset)
	for _, option := range set {
		keys = append(keys, option.Key)
	}
	causing := func(status wire.Status) []string {
		return slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
			if i := slices.IndexFunc(specs, func(spec shape.OptionSpec) bool { return spec.Key == key }); i >= 0 {
				return !suspect[status](&specs[i])
			}
			return !suspect[status](nil)
		})
	}
	blamed := causing(wire.Status(refusal.ID))
	if len(blamed) == 0 { // the older update calls an option unknown that it cannot change
		blamed, refusal.Reason = causing(wire.StatusOptionNotUpdatable), fault.Text(wire.StatusOptionNotUpdatable)
	}
	refusal.Reason += fmt.Sprintf(": %.300s (see GET /options/%s)", strings.Join(blamed, " or "), scopes[scope-wire.ScopeTopic])
	return refusal
}

// update serves the PUT of a stream, a topic or a user.
func (c *call) update(scope wire.Scope, patch shape.Patch) (nothing, error) {
	update, err := patch.Update(scope)
	if err != nil {
		return nothing{}, err
	}
	update.Stream, update.Topic, update.User = c.topic.Stream, c.topic.Topic, c.item
	named := slices.IndexFunc(update.Set, func(o wire.Option) bool { return o.Key == "name" || o.Key == "username" })
	if named >= 0 {
		c.name = string(update.Set[named].Value.Bytes)
	}
	switch empty := len(update.Set)+len(update.Reset) == 0; {
	case empty && patch.IsOlder() && scope == wire.ScopeUser:
		_, err = getUser(c) // older clients take this for a success
	case empty && patch.IsOlder():
		err = fault.Unprocessable("name is missing")
	case empty:
		err = fault.New(wire.StatusInvalidCommand, "the body changes nothing")
	case scope == wire.ScopeTopic && patch.IsOlder() && named >= 0:
		// Only this command may change compression_algorithm.
		update.Set = slices.Delete(update.Set, named, named+1)
		_, err = c.change(wire.CommandUpdateTopic, &wire.UpdateTopic{TopicRef: c.topic, Name: c.name, Options: update.Set})
	default:
		_, err = c.change(wire.CommandUpdate, update)
		if is(err, wire.StatusInvalidCommand) {
			err = fault.New(wire.StatusInvalidCommand, "the body names an option twice, or changes nothing, as a 0 does")
		}
	}
	return nothing{}, c.blameOptions(err, scope, update.Set, update.Reset)
}
