package auth

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// grantRule is "GROUP -> RIGHT... [on STREAM[/TOPIC]]".
type grantRule struct {
	group string
	module.NamedGrant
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
	if !ok {
		return rule, errors.New(`write "GROUP -> RIGHT...", and then "on STREAM" or "on STREAM/TOPIC" unless it is for the whole broker`)
	}
	grant, err := module.ParseGrant(right)
	return grantRule{group, grant}, err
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
		grant := module.Grant{Rights: rule.Rights}
		if rule.Stream != "" {
			grant, err = host.Grant(ctx, rule.Stream, rule.Topic, rule.Rights)
		}
		switch {
		case errors.Is(err, wire.StatusStreamNotFound), errors.Is(err, wire.StatusTopicNotFound):
			host.Logger().Debug("left out a grant", "stream", rule.Stream, "topic", rule.Topic, "reason", err)
			err = nil
		case err != nil:
			return nil, err
		default:
			grants = append(grants, grant)
		}
	}
	return grants, nil
}
