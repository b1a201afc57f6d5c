// Package options checks, completes and describes the options of streams,
// topics and users. It holds no state. Its errors are the [wire.Status] to answer.
package options

import (
	"maps"
	"slices"
	"sync/atomic"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Value is an option as the catalog stores it. Its key's kind says which field counts.
type Value struct {
	Number uint64 `json:"number,omitempty"`
	Text   string `json:"text,omitempty"`
	// Given is false for a default that was filled in.
	Given bool `json:"given,omitempty"`
}

// Values are options by key. They do not change once the catalog has them.
type Values map[string]Value

// SegmentSize returns a topic's segment_size.
func (v Values) SegmentSize() uint64 { return v[segmentSize].Number }

// Expiry returns a topic's message_expiry.
func (v Values) Expiry() config.Expiry { return config.Expiry(v[messageExpiry].Number) }

// MaxSize returns a topic's max_topic_size.
func (v Values) MaxSize() config.Size { return config.Size(v[maxTopicSize].Number) }

// ReplicationFactor returns a topic's replication_factor.
func (v Values) ReplicationFactor() int { return int(v[replicationFactor].Number) }

// FixedPartitions says whether a topic's partition count may not change.
func (v Values) FixedPartitions() bool { return v[resizePolicy].Text == "fixed" }

// Tiered says whether a topic's sealed segments go to the object store.
func (v Values) Tiered() bool {
	value, stored := v[tiering]
	return !stored || value.Number != 0
}

// Whereabouts returns the read-only options that say where a topic's bytes are.
func Whereabouts(local, remote uint64) []wire.Option {
	size := spec{kind: wire.KindUint64}
	return []wire.Option{{Key: localBytes, Value: size.encode(Value{Number: local})}, {Key: remoteBytes, Value: size.encode(Value{Number: remote})}}
}

// With returns a copy of v in which the keys of patch have its values.
func (v Values) With(patch Values) Values {
	merged := make(Values, len(v)+len(patch))
	maps.Copy(merged, v)
	maps.Copy(merged, patch)
	return merged
}

// Policy is the operator's say in options. It is safe for concurrent use.
type Policy struct {
	// Nodes returns the size of the cluster, and is nil on a single node.
	Nodes  func() int
	topics atomic.Pointer[config.Topics]
}

func (p *Policy) nodes() uint64 {
	if p.Nodes == nil {
		return 1
	}
	return uint64(p.Nodes())
}

// defaultOf needs a spec that has one.
func (p *Policy) defaultOf(s *spec) Value {
	value := s.initial(p.Topics())
	if s.key == replicationFactor {
		value.Number = min(value.Number, p.nodes())
	}
	return value
}

// NewPolicy returns the policy of a `topics` block.
func NewPolicy(topics config.Topics) *Policy {
	p := new(Policy)
	p.Set(topics)
	return p
}

// Set replaces the policy, from the next request on.
func (p *Policy) Set(topics config.Topics) { p.topics.Store(&topics) }

// Topics returns the block that is in effect, which must not be changed.
func (p *Policy) Topics() *config.Topics { return p.topics.Load() }

// SyncsSends says whether a topic's sends wait for the disk.
func (p *Policy) SyncsSends(v Values) bool { return p.syncs(v[durability]) }

// SyncsOffsets says whether a topic's stored offsets wait for the disk.
func (p *Policy) SyncsOffsets(v Values) bool { return p.syncs(v[offsetDurability]) }

func (p *Policy) syncs(v Value) bool {
	return v.Text == persisted || p.Topics().MinDurability == persisted
}

// Create returns all the options of a new resource, defaults included.
func (p *Policy) Create(scope wire.Scope, given []wire.Option) (Values, error) {
	values := Values{}
	for _, option := range given {
		spec, err := settable(scope, option.Key)
		if err != nil {
			return nil, err
		}
		if spec.updateOnly {
			return nil, wire.StatusInvalidOptionValue
		}
		if err := spec.set(values, option.Value); err != nil {
			return nil, err
		}
	}
	if values[replicationFactor].Number > p.nodes() {
		return nil, wire.StatusInvalidReplicationFactor
	}
	for _, spec := range specs[scope] {
		if _, set := values[spec.key]; !set && spec.initial != nil {
			values[spec.key] = p.defaultOf(&spec)
		}
	}
	return values, checkSizes(values)
}

func checkSizes(v Values) error {
	if uint64(v.MaxSize()) < v.SegmentSize() {
		return wire.StatusInvalidTopicSize
	}
	return nil
}

// Patch is a checked update.
type Patch struct {
	// Name and Status are zero if they stay as they are.
	Name   string
	Status wire.UserStatus
	Values Values
}

// Update checks an update of a resource whose options are current.
func (p *Policy) Update(u *wire.Update, current Values, dialect wire.Dialect) (Patch, error) {
	keys := slices.Clone(u.Reset)
	for _, option := range u.Set {
		keys = append(keys, option.Key)
	}
	if len(slices.Compact(slices.Sorted(slices.Values(keys)))) < len(keys) {
		return Patch{}, wire.StatusInvalidCommand
	}
	values := Values{}
	for i, key := range keys {
		spec, err := settable(u.Scope, key)
		switch isReset := i < len(u.Reset); {
		case err != nil:
		case dialect == wire.V011 && spec.flagsIn(dialect)&wire.OptionUpdatable == 0:
			err = wire.StatusUnknownOption
		case spec.flagsIn(dialect)&wire.OptionUpdatable == 0:
			err = wire.StatusOptionNotUpdatable
		case !isReset:
			err = spec.set(values, u.Set[i-len(u.Reset)].Value)
		case spec.flags&wire.OptionResettable == 0:
			err = wire.StatusOptionNotResettable
		default:
			values[key] = spec.initial(p.Topics())
		}
		if err != nil {
			return Patch{}, err
		}
	}
	if len(values) == 0 && dialect != wire.V011 {
		return Patch{}, wire.StatusInvalidCommand
	}
	patch := Patch{Name: values[name].Text + values[username].Text, Status: userStatuses[values[status].Text], Values: values}
	maps.DeleteFunc(values, func(key string, _ Value) bool { return key == name || key == username || key == status })
	if u.Scope != wire.ScopeTopic {
		return patch, nil
	}
	return patch, checkSizes(current.With(values))
}

func settable(scope wire.Scope, key string) (*spec, error) {
	i := slices.IndexFunc(specs[scope], func(s spec) bool { return s.key == key })
	switch {
	case i < 0:
		return nil, wire.StatusUnknownOption
	case specs[scope][i].flags&wire.OptionReadOnly != 0:
		return nil, wire.StatusReadOnlyOption
	}
	return &specs[scope][i], nil
}

// Report returns the options that are in effect, split as a reply has them.
func (p *Policy) Report(scope wire.Scope, values Values, dialect wire.Dialect) (given, derived []wire.Option) {
	for _, spec := range specs[scope] {
		value, stored := values[spec.key]
		if !stored && spec.initial != nil {
			value = p.defaultOf(&spec)
		}
		option := wire.Option{Key: spec.key, Value: spec.encode(p.inEffect(spec.key, value))}
		switch {
		case value.Given:
			given = append(given, option)
		case spec.initial != nil && spec.knownIn(dialect):
			derived = append(derived, option)
		}
	}
	return given, derived
}

func (p *Policy) inEffect(key string, v Value) Value {
	if (key == durability || key == offsetDurability) && p.syncs(v) {
		v.Text = persisted
	}
	return v
}

// Describe lists the options of a scope.
func (p *Policy) Describe(scope wire.Scope, dialect wire.Dialect) wire.OptionSpecs {
	var described wire.OptionSpecs
	for _, spec := range specs[scope] {
		if !spec.knownIn(dialect) {
			continue
		}
		one := wire.OptionSpec{Key: spec.key, Kind: spec.kind, Flags: spec.flags, Description: spec.description}
		if spec.initial != nil {
			one.Default = spec.encode(p.inEffect(spec.key, p.defaultOf(&spec))).Bytes
		}
		described = append(described, one)
	}
	return described
}
