package producecmd

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/arg"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/cmd/cli/internal/record"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// composer makes a message of a line, as the flags say.
type composer struct {
	raw, whole, asJSON, keepPartition bool
	key, keyField, keySeparator       string
	headerFlags                       []string
	partitionFlag                     string

	headers wire.UserHeaders
	// common has what the flags give to every message.
	common client.Record
	// partitions is the topic's number of them, if it is needed.
	partitions uint32
}

var exclusiveFlags = [][2]string{
	{"key", "key-field"}, {"key", "key-separator"}, {"key-field", "key-separator"},
	{"json", "key-separator"}, {"json", "whole"}, {"whole", "key-separator"}, {"partition", "keep-partition"},
}

func (c *composer) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&c.raw, "raw", false, "keep every byte but the line feed: byte-order marks, the CR of CRLF, UTF-16")
	flags.BoolVar(&c.whole, "whole", false, "send each file as one message, byte for byte")
	flags.BoolVar(&c.asJSON, "json", false, "read messages with their keys, headers and ids, as consume --json prints them")
	flags.BoolVar(&c.keepPartition, "keep-partition", false, "with --json, send each message to exactly the partition that it names, whatever its key")
	flags.StringVarP(&c.key, "key", "k", "", "give every message this `KEY`")
	flags.StringVar(&c.keyField, "key-field", "", "take the key from the payload's JSON member at `PATH`, such as customer.id")
	flags.StringVar(&c.keySeparator, "key-separator", "", "split each line into key and payload at the first `TEXT`; \\t is a tab")
	flags.StringArrayVarP(&c.headerFlags, "header", "H", nil, "give every message the header `NAME[:TYPE]=VALUE`; may be repeated")
	flags.StringVarP(&c.partitionFlag, "partition", "p", "", "send everything to the partition `N`")
}

func (c *composer) readFlags(cmd *cobra.Command) (err error) {
	if err := kit.RefuseBoth(cmd, exclusiveFlags); err != nil {
		return err
	}
	switch {
	case len(c.key) > math.MaxUint8:
		return kit.Usagef("a key is at most 255 bytes")
	case c.keepPartition && !c.asJSON:
		return kit.Usagef("--keep-partition needs --json")
	}
	c.common.Key, c.keySeparator = []byte(c.key), arg.Unescape(c.keySeparator)
	if c.common.HasPartition = cmd.Flags().Changed("partition"); c.common.HasPartition {
		if c.common.Partition, err = arg.Number("--partition", c.partitionFlag, 0); err != nil {
			return err
		}
	}
	for _, text := range c.headerFlags {
		header, err := record.ParseHeader(text)
		if err != nil {
			return kit.Usagef("--header %.80q: %w", text, err)
		}
		if c.overrides(header) {
			return kit.Usagef("the header %s is given twice", header.Key.Bytes)
		}
		c.headers = append(c.headers, header)
	}
	c.common.Headers, err = client.EncodeHeaders(c.headers)
	return err
}

func (c *composer) overrides(header wire.UserHeader) bool {
	return slices.ContainsFunc(c.headers, func(own wire.UserHeader) bool { return bytes.Equal(own.Key.Bytes, header.Key.Bytes) })
}

func (c *composer) learnTopic(ctx context.Context, broker *client.Client, topic arg.Topic) error {
	if !c.asJSON || c.keepPartition || c.common.HasPartition {
		return nil
	}
	details, err := broker.Topic(ctx, topic.Stream, topic.Name)
	c.partitions = max(details.PartitionCount, 1)
	return err
}

func (c *composer) maxLineSize() int {
	if c.asJSON {
		return record.MaxLineSize
	}
	return wire.MaxPayloadSize
}

// isBlank says whether a line is to be skipped. Spaces can be a payload, but not JSON.
func (c *composer) isBlank(line []byte) bool {
	return len(line) == 0 || (c.asJSON || c.keyField != "") && len(bytes.TrimSpace(line)) == 0
}

func (c *composer) compose(line []byte) (r client.Record, err error) {
	r = c.common
	r.Payload = line
	if c.keySeparator != "" {
		var found bool
		if r.Key, r.Payload, found = bytes.Cut(line, []byte(c.keySeparator)); !found {
			return r, fmt.Errorf("it has no %q to end the key", c.keySeparator)
		}
	}
	if c.asJSON {
		if r, err = c.decode(line); err != nil {
			return r, err
		}
	}
	if c.keyField != "" {
		r.Key, err = keyAt(r.Payload, c.keyField)
	}
	if c.partitions > 0 {
		// A key keeps its messages together. Others stay with those of their old partition.
		r.Partition, r.HasPartition = r.Partition%c.partitions, r.HasPartition && len(r.Key) == 0
	}
	return r, err
}

// decode lets the flags beat what the line says.
func (c *composer) decode(line []byte) (client.Record, error) {
	r, err := record.Decode(line)
	if err != nil {
		return r, err
	}
	if c.key != "" {
		r.Key = c.common.Key
	}
	if c.common.HasPartition {
		r.Partition, r.HasPartition = c.common.Partition, true
	}
	if len(c.headers) > 0 {
		own, err := client.DecodeHeaders(r.Headers)
		if err != nil {
			return r, fmt.Errorf("--header cannot add to it: %w", err)
		}
		r.Headers, err = client.EncodeHeaders(append(slices.DeleteFunc(own, c.overrides), c.headers...))
		return r, err
	}
	return r, nil
}

// keyAt returns a string's content, or a number or a boolean as it is written.
func keyAt(payload []byte, path string) ([]byte, error) {
	var object map[string]json.RawMessage
	if err := record.DecodeJSON(bytes.TrimPrefix(payload, []byte("\ufeff")), &object); err != nil {
		return nil, err
	}
	value := member(object, strings.TrimPrefix(path, "."))
	switch key := record.Text(value); {
	case value == nil:
		return nil, fmt.Errorf("it has no member %q to be its key", path)
	case len(key) == 0 || value[0] == '{' || value[0] == '[':
		return nil, fmt.Errorf("its %q is %.40s, which cannot be a key", path, value)
	default:
		return key, nil
	}
}

// member prefers a name with a dot in it to a nested one.
func member(object map[string]json.RawMessage, path string) json.RawMessage {
	if value, found := object[path]; found {
		return value
	}
	outer, rest, nested := strings.Cut(path, ".")
	var inner map[string]json.RawMessage
	if !nested || json.Unmarshal(object[outer], &inner) != nil {
		return nil
	}
	return member(inner, rest)
}
