package config

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/galgo-mq/galgo/config/internal/mistake"
	"github.com/galgo-mq/galgo/sdk/module"
)

// Resources are the streams, topics and users that files declare, in the order
// of their blocks. A broker does not act on them; `galgo apply` does.
type Resources struct {
	Streams []Stream
	Users   []User
	// Skipped are the values that call env() or file(), which [Load] leaves to
	// [LoadResources]. The topics and users that have one are not listed.
	Skipped []Skip
}

// Place names a topic, a whole stream if Topic is empty, or the whole broker if both are.
type Place struct{ Stream, Topic string }

func (p Place) String() string {
	if p.Topic == "" {
		return p.Stream
	}
	return p.Stream + "/" + p.Topic
}

// Stream is a `stream` block, or the stream that a `topic` block names.
type Stream struct {
	Name   string
	Topics []Topic
}

// Topic is a `topic` block. What it leaves out is zero.
type Topic struct {
	Name                     string
	Partitions               uint32 `setting:"partitions" help:"How many partitions it has. If unset, a new topic gets one, and another keeps its own."`
	MessageExpiry            Expiry `setting:"message_expiry" help:"How long a message is kept."`
	MaxTopicSize             Size   `setting:"max_topic_size" help:"How many bytes the topic keeps."`
	SegmentSize              Size   `setting:"segment_size" help:"The size at which a segment is sealed."`
	Durability               string `setting:"durability" help:"When a send is acknowledged: persisted or replicated."`
	ConsumerOffsetDurability string `setting:"consumer_offset_durability" help:"When a stored offset is acknowledged: persisted or replicated."`
	PartitionResizePolicy    string `setting:"partition_resize_policy" help:"mutable, or fixed to refuse adding and removing partitions."`
	ReplicationFactor        uint8  `setting:"replication_factor" help:"How many nodes hold each partition."`
	Tiering                  bool   `setting:"tiering" help:"Whether its sealed segments go to the object store. If unset, a new topic's do, and another keeps its own choice."`

	written      map[string]bool
	givesTiering bool
}

// Options returns the topic options that the block gives, by key, in text form.
func (t Topic) Options() map[string]string {
	options := map[string]string{}
	add := func(key, text string, given bool) {
		if given {
			options[key] = text
		}
	}
	add("message_expiry", t.MessageExpiry.String(), t.MessageExpiry != 0)
	add("max_topic_size", t.MaxTopicSize.String(), t.MaxTopicSize != 0)
	add("segment_size", t.SegmentSize.String(), t.SegmentSize != 0)
	add("durability", t.Durability, t.Durability != "")
	add("consumer_offset_durability", t.ConsumerOffsetDurability, t.ConsumerOffsetDurability != "")
	add("partition_resize_policy", t.PartitionResizePolicy, t.PartitionResizePolicy != "")
	add("replication_factor", strconv.Itoa(int(t.ReplicationFactor)), t.ReplicationFactor != 0)
	add("tiering", strconv.FormatBool(t.Tiering), t.givesTiering)
	return options
}

// User is a `user` block.
type User struct {
	Name string
	// Password is empty if the block leaves it alone.
	Password module.Secret
	Active   bool
	// Grants are all of its rights.
	Grants []module.NamedGrant
}

// The bounds that a broker would refuse only halfway through the changes.
const (
	maxPartitions      = 131072
	maxFixedPartitions = 1000
	minUserText        = 3
	maxUsernameSize    = 50
	maxPasswordSize    = 100
)

func isResourceName(name string) bool {
	return name != "" && len(name) <= math.MaxUint8 && utf8.ValidString(name)
}

// blockChecks collects the mistakes of one block.
type blockChecks struct {
	// written has the keys that the block has, as a zero that is written is a mistake.
	written  map[string]bool
	mistakes []error
}

func (c *blockChecks) require(holds bool, key, format string, args ...any) {
	if !holds {
		c.mistakes = append(c.mistakes, &module.SettingError{Key: key, Err: fmt.Errorf(format, args...)})
	}
}

func (c *blockChecks) oneOf(key, value, first, second string) {
	c.require(!c.written[key] || value == first || value == second, key, "cannot be %.40q; %s", value, mistake.Suggest(value, []string{first, second}))
}

// topicBlock is a Topic as it is decoded.
type topicBlock Topic

func (t *topicBlock) Validate() error {
	written := t.written
	c := blockChecks{written: written}
	c.require(!written["partitions"] || t.Partitions >= 1 && t.Partitions <= maxPartitions, "partitions", "must be from 1 to %d, not %d", maxPartitions, t.Partitions)
	c.require(t.PartitionResizePolicy != "fixed" || t.Partitions <= maxFixedPartitions, "partitions", "can be %d at most if partition_resize_policy is fixed", maxFixedPartitions)
	c.require(!written["replication_factor"] || t.ReplicationFactor > 0, "replication_factor", "must be at least 1")
	c.require(t.SegmentSize == 0 || t.SegmentSize.FitsSegment(), "segment_size", "must be a multiple of 512 from 1MiB to 1GiB, not %s", t.SegmentSize)
	c.require(t.MaxTopicSize == 0 || t.MaxTopicSize >= t.SegmentSize, "max_topic_size", "%s is below segment_size, which is %s; change one of them", t.MaxTopicSize, t.SegmentSize)
	c.oneOf("durability", t.Durability, persisted, replicated)
	c.oneOf("consumer_offset_durability", t.ConsumerOffsetDurability, persisted, replicated)
	c.oneOf("partition_resize_policy", t.PartitionResizePolicy, "mutable", "fixed")
	return errors.Join(c.mistakes...)
}

// userBlock is a `user` block as it is written.
type userBlock struct {
	Password module.Secret `setting:"password" help:"Its password, 3 to 100 bytes. If unset, a new user gets one that nobody knows, and another keeps its own."`
	Active   bool          `setting:"active" help:"Whether it may log in."`
	Grants   []string      `setting:"grants" help:"All of its rights, each as \"RIGHT... on STREAM/TOPIC\"."`
	written  map[string]bool
}

func (u *userBlock) Validate() error {
	c := blockChecks{written: u.written}
	size := len(u.Password)
	c.require(!u.written["password"] || size >= minUserText && size <= maxPasswordSize && utf8.ValidString(string(u.Password)),
		"password", "must be %d to %d bytes of UTF-8", minUserText, maxPasswordSize)
	for _, text := range u.Grants {
		_, err := module.ParseGrant(text)
		c.require(err == nil, "grants", "in %.80q: %v", text, err)
	}
	return errors.Join(c.mistakes...)
}
