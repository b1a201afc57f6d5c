package auth

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// grantRule is "GROUP -> RIGHT... [on STREAM[/TOPIC]]".
type grantRule struct {
	group, stream, topic string
	rights               wire.Rights
}

// rightNames is in the order of the bits of [wire.Rights].
var rightNames = []string{
	"manage_servers", "read_servers", "manage_users", "read_users", "manage_streams",
	"read_streams", "manage_topics", "read_topics", "poll_messages", "send_messages",
}

type grantRules []grantRule

func parseGrantRules(rules []string) (parsed grantRules, err error) {
	if len(rules) > maxGrants {
		return nil, &module.SettingError{Key: "grants", Err: fmt.Errorf("may have up to %d rules", maxGrants)}
	}
	var mistakes []error
	for _, text := range rules {
		rule, err := parseGrantRule(text)
		if err != nil {
			mistakes = append(mistakes, ruleError("grants", text, err))
		}
		parsed = append(parsed, rule)
	}
	return parsed, errors.Join(mistakes...)
}

func parseGrantRule(text string) (rule grantRule, err error) {
	group, right, ok := cutRule(text)
	names, place, limited := strings.Cut(right, " on ")
	stream, topic, inTopic := strings.Cut(strings.TrimSpace(place), "/")
	switch {
	case !ok || limited && stream == "" || inTopic && topic == "":
		return rule, errors.New(`write "GROUP -> RIGHT...", and then "on STREAM" or "on STREAM/TOPIC" unless it is for the whole broker`)
	case stream == anyone || topic == anyone:
		return rule, errors.New("there are no patterns: leave out the topic for a whole stream, or the stream for the whole broker")
	}
	rule = grantRule{group: group, stream: stream, topic: topic}
	for name := range strings.FieldsSeq(names) {
		// On one stream or topic, Iggy's names for rights are in the singular.
		bit := slices.IndexFunc(rightNames, func(known string) bool { return known == name || limited && known == name+"s" })
		if bit < 0 {
			return rule, fmt.Errorf("%.40q is not a right; there are %s", name, strings.Join(rightNames, ", "))
		}
		right := wire.Rights(1) << bit
		if limited && right < wire.ManageStreams || inTopic && right < wire.ManageTopics {
			return rule, fmt.Errorf("%s has no meaning on %.80q", name, place)
		}
		rule.rights |= right
	}
	return rule, nil
}

func (rules grantRules) matching(groups []string) (matched grantRules) {
	for _, rule := range rules {
		if rule.group == anyone || slices.Contains(groups, rule.group) {
			matched = append(matched, rule)
		}
	}
	return matched
}

// resolve leaves out the rules whose stream or topic does not exist now.
func (rules grantRules) resolve(ctx context.Context, host module.Host) (grants []module.Grant, err error) {
	for _, rule := range rules {
		grant := module.Grant{Rights: rule.rights}
		if rule.stream != "" {
			grant, err = host.Grant(ctx, rule.stream, rule.topic, rule.rights)
		}
		switch {
		case errors.Is(err, wire.StatusStreamNotFound), errors.Is(err, wire.StatusTopicNotFound):
			host.Logger().Debug("left out a grant", "stream", rule.stream, "topic", rule.topic, "reason", err)
			err = nil
		case err != nil:
			return nil, err
		default:
			grants = append(grants, grant)
		}
	}
	return grants, nil
}
