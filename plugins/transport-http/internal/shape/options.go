package shape

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Option is one of a resource's options, in a reply.
type Option struct {
	Value    string `json:"value"`
	Kind     string `json:"kind"`
	Explicit bool   `json:"explicit" doc:"False for a default."`
}

// Options are a resource's options, by key.
type Options map[string]Option

func optionsOf(given, derived []wire.Option) Options {
	options := Options{}
	for i, option := range slices.Concat(derived, given) {
		options[option.Key] = Option{textOf(option.Value), nameOf(option.Value.Kind, wire.KindRaw, kindNames...), i >= len(derived)}
	}
	return options
}

func textOf(v wire.Value) string {
	switch v.Kind {
	case wire.KindText:
		return string(v.Bytes)
	case wire.KindBool:
		return strconv.FormatBool(v.Bytes[0] != 0)
	case wire.KindUint8, wire.KindUint16, wire.KindUint32, wire.KindUint64:
		var padded [8]byte
		copy(padded[:], v.Bytes)
		return strconv.FormatUint(binary.LittleEndian.Uint64(padded[:]), 10)
	}
	return base64.StdEncoding.EncodeToString(v.Bytes)
}

func (o Options) number(key string) uint64 {
	number, _ := strconv.ParseUint(o[key].Value, 10, 64) // the broker reports every key
	return number
}

// OptionSpec describes an option.
type OptionSpec struct {
	Key          string   `json:"key"`
	Kind         string   `json:"kind"`
	DefaultValue ByteList `json:"default_value" doc:"In the kind's binary form."`
	Description  string   `json:"description"`
	Updatable    bool     `json:"updatable"`
	Resettable   bool     `json:"resettable"`
	Secret       bool     `json:"secret"`
	ReadOnly     bool     `json:"read_only"`
	Critical     bool     `json:"critical"`
}

// OptionSpecsOf converts a reply.
func OptionSpecsOf(specs *wire.OptionSpecs) []OptionSpec {
	return convert(*specs, func(s *wire.OptionSpec) OptionSpec {
		return OptionSpec{
			Key: s.Key, Kind: nameOf(s.Kind, wire.KindRaw, kindNames...), DefaultValue: byteList(s.Default), Description: s.Description,
			Updatable: s.Flags&wire.OptionUpdatable != 0, Resettable: s.Flags&wire.OptionResettable != 0, Secret: s.Flags&wire.OptionWriteOnly != 0,
			ReadOnly: s.Flags&wire.OptionReadOnly != 0, Critical: s.Flags&wire.OptionCritical != 0,
		}
	})
}

// GivenOptions are the options of a request.
type GivenOptions map[string]json.RawMessage

// Schema describes them.
func (GivenOptions) Schema() string {
	return `{"type":["object","null"],"additionalProperties":{"type":["string","integer","boolean","null"]}}`
}

// list leaves out those that are null.
func (o GivenOptions) list() (list []wire.Option, err error) {
	for _, key := range slices.Sorted(maps.Keys(o)) {
		raw := o[key]
		var value wire.Value
		var text string
		switch number, err := strconv.ParseUint(string(raw), 10, 64); {
		case isNull(raw):
			continue
		case err == nil:
			value = wire.Value{Kind: wire.KindUint64, Bytes: binary.LittleEndian.AppendUint64(nil, number)}
		case string(raw) == "true" || string(raw) == "false":
			value = wire.TextValue(string(raw))
		case json.Unmarshal(raw, &text) != nil:
			return nil, fault.Unprocessable("the option %.60q must be a string, a whole number from 0 up, true or false, not %.60s", key, raw)
		case !IsName(text):
			return nil, invalidText(key, text)
		default:
			value = wire.TextValue(text)
		}
		if !IsName(key) {
			return nil, fault.New(wire.StatusUnknownOption, "unknown option %.60q", key)
		}
		list = append(list, wire.Option{Key: key, Value: value})
	}
	return list, nil
}

func invalidText(key, text string) error {
	return fault.New(wire.StatusInvalidOptionValue, "the option %.60q must have 1 to 255 bytes, not %d", key, len(text))
}

// Patch is the body of an update. Newer clients send option keys, with "reset"
// for those that return to their defaults. Older ones send a few of the keys
// and an "options" object.
type Patch map[string]json.RawMessage

// Schema describes it.
func (Patch) Schema() string {
	return `{"type":"object","description":"Option keys, such as name, with their new values. Null changes nothing.",
"properties":{"reset":{"type":["array","null"],"items":{"type":"string"}},"options":` + GivenOptions{}.Schema() + `},
"additionalProperties":{"type":["string","integer","boolean","null"]}}`
}

// IsOlder says whether the patch is one that only an older client sends.
func (p Patch) IsOlder() bool {
	_, hasOptions := p["options"]
	return isNull(p["reset"]) && (hasOptions || !isNull(p["name"]) && !isNull(p["compression_algorithm"]))
}

// members are the keys that an older client's update has outside its options.
var members = map[wire.Scope][]string{
	wire.ScopeStream: {"name"},
	wire.ScopeTopic:  {"name", "compression_algorithm", "message_expiry", "max_topic_size"},
	wire.ScopeUser:   {"username", "status"},
}

// Update returns the request, but for what it is about.
func (p Patch) Update(scope wire.Scope) (*wire.Update, error) {
	update, set := &wire.Update{Scope: scope}, GivenOptions{}
	if raw := p["options"]; !isNull(raw) {
		if err := json.Unmarshal(raw, &set); err != nil {
			return nil, explain(raw, "options", err)
		}
	}
	for key, raw := range p {
		var text string
		switch {
		case key == "options" || isNull(raw) || p.IsOlder() && !slices.Contains(members[scope], key):
		case key == "reset":
			if err := json.Unmarshal(raw, &update.Reset); err != nil {
				return nil, explain(raw, key, err)
			}
		case key == members[scope][0] && json.Unmarshal(raw, &text) != nil:
			return nil, fault.Unprocessable("%s must be a string, not %.60s", key, raw)
		case key == members[scope][0] && !IsName(text):
			return nil, invalidName(invalidNames[scope], text)
		default:
			set[key] = raw
		}
	}
	if len(update.Reset) > 255 || slices.ContainsFunc(update.Reset, func(key string) bool { return !IsName(key) }) {
		return nil, fault.New(wire.StatusUnknownOption, "reset must list option keys")
	}
	var err error
	update.Set, err = set.list()
	return update, err
}

var invalidNames = map[wire.Scope]wire.Status{
	wire.ScopeStream: wire.StatusInvalidStreamName, wire.ScopeTopic: wire.StatusInvalidTopicName, wire.ScopeUser: wire.StatusInvalidUsername,
}

// checkName refuses what the protocol cannot carry. The broker has its own rules for the rest.
func checkName(invalid wire.Status, name string) error {
	if !IsName(name) {
		return invalidName(invalid, name)
	}
	return nil
}

func invalidName(invalid wire.Status, name string) error {
	rule := fault.Text(invalid)
	if invalid == fault.InvalidGroupName {
		rule = "a consumer group's name must be 1 to 255 bytes of UTF-8"
	}
	return fault.New(invalid, "%s, not %d", rule, len(name))
}
