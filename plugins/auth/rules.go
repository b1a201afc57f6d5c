package auth

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/galgo-mq/galgo/sdk/module"
)

// anyone, on the left of a rule, matches everybody. On the right of a user
// rule it is the subject's own name.
const anyone = "*"

// cutRule splits "LEFT -> RIGHT". An equals sign would not do, as the subjects
// of certificates are full of them.
func cutRule(rule string) (left, right string, ok bool) {
	left, right, _ = strings.Cut(rule, "->")
	left, right = strings.TrimSpace(left), strings.TrimSpace(right)
	return left, right, left != "" && right != "" && strings.Count(rule, "->") == 1
}

func ruleError(key, rule string, err error) error {
	return &module.SettingError{Key: key, Err: fmt.Errorf("%.80q: %w", rule, err)}
}

// userRules maps a subject, or anyone, to the name of a user.
type userRules map[string]string

func parseUserRules(rules []string) (userRules, error) {
	users := userRules{}
	var mistakes []error
	for _, rule := range rules {
		subject, user, ok := cutRule(rule)
		var err error
		switch {
		case !ok:
			err = errors.New(`write "SUBJECT -> USER", or "* -> *" for the user with the subject's name`)
		case subject != anyone && strings.Contains(subject, anyone):
			err = errors.New("there are no patterns: a * must stand alone")
		case users[subject] != "":
			err = errors.New("an earlier rule has this subject")
		}
		if err != nil {
			mistakes = append(mistakes, ruleError("users", rule, err))
		}
		users[subject] = user
	}
	return users, errors.Join(mistakes...)
}

// named follows the rule that spells out one of a holder's names. Only such a
// rule can reach the root user, and only if it spells out that name too.
func (u userRules) named(subjects ...string) (module.Principal, bool) {
	for _, subject := range subjects {
		switch user := u[subject]; {
		case user == "" || subject == anyone:
		case user == anyone:
			return module.Principal{ActAs: subject}, true
		default:
			return module.Principal{ActAs: user, MayBeRoot: true}, true
		}
	}
	return module.Principal{}, false
}

// fallback follows the rule for anyone.
func (u userRules) fallback(subject string) (module.Principal, bool) {
	user := u[anyone]
	if user == anyone {
		user = subject
	}
	return module.Principal{ActAs: user}, user != "" && subject != ""
}

const rulesKey = "rules"

// adoptRules ends the sessions that the instance admitted under other settings.
// Sessions outlive a restart, and would keep what the operator has taken away.
func adoptRules(ctx context.Context, host module.Host, settings ...[]string) error {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", settings))
	return writeAtStart(func() error {
		stored, err := host.State().Get(ctx, rulesKey)
		if err != nil || slices.Equal(stored.Value, digest[:]) {
			return err
		}
		entry := module.Entry{Key: rulesKey, Value: digest[:], Version: stored.Version}
		if _, err := host.State().Commit(ctx, module.Change{Put: []module.Entry{entry}, RevokeAll: true}); err != nil {
			return fmt.Errorf("ending the sessions of earlier settings: %w", err)
		}
		if stored.Version != 0 {
			host.Logger().Info("the settings have changed, so its clients must log in again")
		}
		return nil
	})
}
