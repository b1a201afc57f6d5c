package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/galgo-mq/galgo/config/internal/hclfile"
	"github.com/galgo-mq/galgo/config/internal/mistake"
	"github.com/galgo-mq/galgo/sdk/module"
)

// LoadResources reads the stream, topic and user blocks of src's file or
// directory. The broker's own settings may lack their secrets and programs.
func LoadResources(src Sources) (Resources, error) {
	var mistakes mistake.List
	resources := readResources(resourceBlocks(src, &mistakes), &mistakes)
	checkOtherBlocks(src, &mistakes)
	if err := mistakes.Err(); err != nil {
		return Resources{}, err
	}
	return resources, nil
}

// checkOtherBlocks keeps a mistyped block from passing for the broker's, which
// would make its resource look unwanted.
func checkOtherBlocks(src Sources, mistakes *mistake.List) {
	valid := slices.Concat(resourceNames, registry{}.kinds())
	for _, setting := range rootPart.settings {
		if !strings.Contains(setting.Key, ".") {
			valid = append(valid, setting.Key)
		}
	}
	// What is wrong with the files themselves has been reported.
	files, _ := filesAt(src.File)
	for _, file := range files {
		raw, _ := fileProvider(file).ReadBytes()
		items, _ := hclfile.Parse(file, raw, hclfile.Options{Lookup: newEnvironment(nil).lookup, Offline: true}, new(mistake.List))
		for _, item := range items {
			switch {
			case !item.IsBlock():
			case !slices.Contains(valid, item.Name):
				mistakes.Addf(item.At, "unknown block %.40q; %s", item.Name, mistake.Suggest(item.Name, valid))
			case item.Name == "topics" && len(item.Labels) > 0:
				mistakes.Addf(item.At, `a topics block takes no name; did you mean "topic"?`)
			}
		}
	}
}

type resourceReader struct {
	Resources
	mistakes *mistake.List
	// declared has where each block is, by its id.
	declared map[string]mistake.Place
}

func readResources(blocks []hclfile.Item, mistakes *mistake.List) Resources {
	r := resourceReader{mistakes: mistakes, declared: map[string]mistake.Place{}}
	for _, block := range blocks {
		r.Skipped = append(r.Skipped, unread("", block)...)
		switch block.Name {
		case "stream":
			r.readStream(block)
		case "topic":
			r.readLoneTopic(block)
		case "user":
			r.readUser(block)
		}
	}
	return r.Resources
}

// nameOf returns a block's one label.
func (r *resourceReader) nameOf(block hclfile.Item, placeholder string) (name string, ok bool) {
	if !block.IsBlock() || len(block.Labels) != 1 {
		r.mistakes.Addf(block.At, "write a block with one name: %s %q { ... }", block.Name, placeholder)
		return "", false
	}
	return block.Labels[0].Text, true
}

// declare refuses a second block for one thing, as neither could be said to count.
func (r *resourceReader) declare(block hclfile.Item, name string) (id string, ok bool) {
	id = fmt.Sprintf("%s %q", block.Name, name)
	if first, again := r.declared[id]; again {
		r.mistakes.Addf(block.At, "%s is declared at %s already", id, first)
		return id, false
	}
	r.declared[id] = block.At
	return id, true
}

func (r *resourceReader) checkName(block hclfile.Item, kind, name string) bool {
	switch at := block.Labels[0].At; {
	case !isResourceName(name):
		r.mistakes.Addf(at, "the name of a %s must be 1 to 255 bytes", kind)
	case name != strings.TrimSpace(name):
		r.mistakes.Addf(at, "the %s name %q begins or ends with a space", kind, name)
	default:
		return true
	}
	return false
}

// stream returns the one of that name, which it adds if need be.
func (r *resourceReader) stream(name string) *Stream {
	found := slices.IndexFunc(r.Streams, func(s Stream) bool { return s.Name == name })
	if found < 0 {
		found, r.Streams = len(r.Streams), append(r.Streams, Stream{Name: name})
	}
	return &r.Streams[found]
}

// readStream lets several blocks add topics to one stream, which has no settings to disagree on.
func (r *resourceReader) readStream(block hclfile.Item) {
	name, ok := r.nameOf(block, "NAME")
	if !ok || !r.checkName(block, "stream", name) {
		return
	}
	if strings.Contains(name, "/") {
		r.mistakes.Addf(block.Labels[0].At, "the stream name %q has a slash, which would be taken for STREAM/TOPIC", name)
		return
	}
	r.stream(name)
	for _, item := range block.Body {
		if item.Name != "topic" {
			r.mistakes.Addf(item.At, "stream %q: a stream holds only topic blocks, not %.40q", name, item.Name)
		} else if topic, ok := r.nameOf(item, "NAME"); ok {
			r.readTopic(item, Place{name, topic})
		}
	}
}

func (r *resourceReader) readLoneTopic(block hclfile.Item) {
	name, ok := r.nameOf(block, "STREAM/TOPIC")
	stream, topic, both := strings.Cut(name, "/")
	switch {
	case !ok:
	case !both:
		r.mistakes.Addf(block.Labels[0].At, `outside a stream block, name a topic as "STREAM/TOPIC", not %.40q`, name)
	case r.checkName(block, "stream", stream):
		r.readTopic(block, Place{stream, topic})
	}
}

func (r *resourceReader) readTopic(block hclfile.Item, place Place) {
	if !r.checkName(block, "topic", place.Topic) {
		return
	}
	if id, ok := r.declare(block, place.String()); ok {
		topic := Topic(*decodeBlock(id, block, func() *topicBlock { return &topicBlock{written: keysOf(block)} }, r.mistakes))
		topic.Name, topic.givesTiering, topic.written = place.Topic, topic.written["tiering"], nil
		stream := r.stream(place.Stream)
		if unread("", block) == nil {
			stream.Topics = append(stream.Topics, topic)
		}
	}
}

func (r *resourceReader) readUser(block hclfile.Item) {
	name, ok := r.nameOf(block, "NAME")
	if ok && (len(name) < minUserText || len(name) > maxUsernameSize) {
		r.mistakes.Addf(block.Labels[0].At, "the name of a user must be %d to %d bytes", minUserText, maxUsernameSize)
		return
	}
	if !ok || !r.checkName(block, "user", name) {
		return
	}
	id, ok := r.declare(block, name)
	if !ok {
		return
	}
	keys := decodeBlock(id, block, func() *userBlock { return &userBlock{Active: true, written: keysOf(block)} }, r.mistakes)
	user := User{Name: name, Password: keys.Password, Active: keys.Active}
	for _, text := range keys.Grants {
		if grant, err := module.ParseGrant(text); err == nil {
			user.Grants = append(user.Grants, grant)
		}
	}
	if unread("", block) == nil {
		r.Users = append(r.Users, user)
	}
}

// unread names the values in a block whose calls were not made.
func unread(parent string, item hclfile.Item) (skipped []Skip) {
	key := joinKey(parent, item.Name)
	for _, label := range item.Labels {
		key = joinKey(key, label.Text)
	}
	if item.Value.Missing != "" {
		skipped = append(skipped, Skip{At: item.Value.At.String(), Key: key, Reason: item.Value.Missing})
	}
	for _, inner := range item.Body {
		skipped = append(skipped, unread(key, inner)...)
	}
	return skipped
}

func keysOf(block hclfile.Item) map[string]bool {
	keys := map[string]bool{}
	for _, item := range block.Body {
		keys[item.Name] = true
	}
	return keys
}
