package config

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/galgo-mq/galgo/sdk/module"
)

const (
	hiddenSecret = "(secret)"
	// A shorter secret is hidden only where it is quoted, since it is a part of many words.
	minBareSecret = 4
)

// hide keeps err itself if it has nothing to hide.
func hide(hider *strings.Replacer, err error) error {
	if hidden := hideURLPasswords(hider.Replace(err.Error())); hidden != err.Error() {
		return errors.New(hidden)
	}
	return err
}

var urlPassword = regexp.MustCompile(`(://[^\s/:@"]*:)[^\s"]+@`)

// hideURLPasswords is for settings that are no secrets, but can hold one.
func hideURLPasswords(text string) string {
	return urlPassword.ReplaceAllString(text, "${1}"+hiddenSecret+"@")
}

// SecretHider returns a function that takes m's secret settings, its plugin's
// variables and the passwords of URLs out of a text.
func (m Module) SecretHider() func(text string) string {
	hider := secretHider(m.Settings, &pluginKeys{m.Plugin})
	return func(text string) string { return hideURLPasswords(hider.Replace(text)) }
}

func secretsIn(c module.Config) (secrets []string) {
	if c == nil {
		return nil
	}
	settings, _ := module.Describe(c) // Only a Config that was inspected gets here.
	for key, items := range module.ValuesOf(c) {
		if setting, _ := settings.Find(key); setting.Secret {
			secrets = append(secrets, items...)
		}
	}
	return secrets
}

// spellingsOf also has each line of a secret, as output is logged line by line.
func spellingsOf(secret string) (spellings []string) {
	if secret == "" {
		return nil
	}
	quoted := strconv.Quote(secret)
	for _, bare := range append(strings.Split(secret, "\n"), secret, quoted[1:len(quoted)-1]) {
		if len(strings.TrimSpace(bare)) >= minBareSecret {
			spellings = append(spellings, bare)
		}
	}
	return append(spellings, quoted, "'"+secret+"'")
}

func secretHider(configs ...module.Config) *strings.Replacer {
	var spellings, pairs []string
	for _, c := range configs {
		for _, secret := range secretsIn(c) {
			spellings = append(spellings, spellingsOf(secret)...)
		}
	}
	slices.SortFunc(spellings, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, spelling := range spellings {
		pairs = append(pairs, spelling, hiddenSecret)
	}
	return strings.NewReplacer(pairs...)
}
