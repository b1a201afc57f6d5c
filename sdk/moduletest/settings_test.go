package moduletest_test

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/sdk/module"
)

type valid struct{}

func (valid) Validate() error { return nil }

type unexplained struct {
	valid
	Block *struct {
		Size int `setting:"size"`
	} `setting:"block" help:"A block."`
}

type untagged struct {
	valid
	Size int `help:"A size."`
}

type mapped struct {
	valid
	Labels map[int]string `setting:"labels" help:"Labels."`
}

type judged struct {
	Names []string `setting:"names" help:"Names."`
	Seed  int      `setting:"seed" help:"A seed."`
	Block *struct {
		Pair string `setting:"pair" help:"A=B."`
	} `setting:"block" help:"A block."`
	verdict error
}

// Validate trusts that a pair has an equals sign.
func (j *judged) Validate() error {
	if j.Block != nil && j.Block.Pair != "" && strings.Split(j.Block.Pair, "=")[1] == "" {
		return errors.New("half a pair")
	}
	return j.verdict
}

func withDefaults[C module.Config](summary string, defaults func() C) func(*testing.T) module.Factory {
	return func(*testing.T) module.Factory {
		return module.NewTransport("broken", summary, defaults, func(module.Host, C) (module.Module, error) { return nil, errors.New("unreachable") })
	}
}

var onlyCopy = &judged{Names: []string{"a"}}

var brokenSettings = []broken{
	{"no summary", "described", "summary", withDefaults("", func() *valid { return new(valid) })},
	{"no help", "described", "block.size has no `help`", withDefaults("x", func() *unexplained { return new(unexplained) })},
	{"no tag", "described", "Size has help", withDefaults("x", func() *untagged { return new(untagged) })},
	{"no pointer", "described", "pointer to a struct", withDefaults("x", func() valid { return valid{} })},
	{"shared struct", "fresh defaults", "defaults are shared", withDefaults("x", func() *judged { return onlyCopy })},
	{"shared list", "fresh defaults", "names is shared", withDefaults("x", func() *judged { return new(*onlyCopy) })},
	{"random default", "fresh defaults", "seed changes", withDefaults("x", func() *judged { return &judged{Seed: rand.Int()} })},
	{"invalid default", "sound defaults", "not valid", withDefaults("x", func() *judged { return &judged{verdict: errors.New("no")} })},
	{"wrong key", "sound defaults", `blames "pair"`, withDefaults("x", func() *judged {
		return &judged{verdict: errors.Join(&module.SettingError{Key: "pair", Err: errors.New("no")})}
	})},
	{"panicking Validate", "odd settings", "odd block.pair, Validate panicked", withDefaults("x", func() *judged { return new(judged) })},
	{"unsupported type", "described", "cannot have type", withDefaults("x", func() *mapped { return new(mapped) })},
}
