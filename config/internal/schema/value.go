// Package schema stands between values as people write them and as
// [module.Values] spells them.
package schema

import (
	"errors"
	"strings"

	"github.com/galgo-mq/galgo/config/internal/mistake"
	"github.com/galgo-mq/galgo/sdk/module"
)

// Form says how a value was written.
type Form uint8

// The forms of a value.
const (
	// Broken is a value whose mistake has been reported already, or that an
	// offline check goes without.
	Broken Form = iota
	// Quoted is a string in a file.
	Quoted
	// Bare is a number or a boolean in a file.
	Bare
	// Plain is the text of a variable or a flag, which has no type of its own.
	Plain
	// List is a list of strings in a file.
	List
	// Object is { name = value, ... } in a file.
	Object
	// Mixed is a collection that no setting takes.
	Mixed
	// Block marks that a nested block is there, even if it is empty.
	Block
)

// Value is what a source says of one setting. It stays text until it meets its
// field, so that nothing is rounded or wrapped on the way.
type Value struct {
	Form    Form
	Text    string
	Items   []string
	Entries []Entry
	At      mistake.Place
	// Calls are those that the value came through, such as env("HOME").
	Calls []string
	// Missing says why an offline check goes without the value.
	Missing string
}

// Entry is one name = value of an object.
type Entry struct {
	Name  string
	Value Value
}

// Spell returns the value as [module.Fill] takes it for a setting of type typ.
func (v Value) Spell(typ module.SettingType) ([]string, error) {
	switch {
	case typ == module.TypeBlock || typ == module.TypeMap:
		return nil, nil
	case typ == module.TypeList:
		return v.list()
	case v.Form == List || v.Form == Object || v.Form == Mixed:
		return nil, errors.New("must be a single value, not a list or an object")
	case typ == module.TypeString && v.Form == Bare:
		// Taken as a number, the password 007 would become 7.
		return nil, errors.New("must be text in double quotes")
	case typ == module.TypeDuration:
		if duration, ok := ParseDuration(v.Text); ok {
			return []string{duration.String()}, nil
		}
	}
	return []string{v.Text}, nil
}

func (v Value) list() ([]string, error) {
	if v.Form == List {
		return v.Items, nil
	}
	if v.Form != Plain {
		return nil, errors.New(`must be a list of strings, such as ["a", "b"]`)
	}
	var items []string
	for item := range strings.SplitSeq(v.Text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items, nil
}
