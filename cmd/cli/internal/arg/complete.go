package arg

import (
	"context"
	"strconv"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// These are each a kit.Lister.

// Streams lists their names.
func Streams(ctx context.Context, broker *client.Client, _ []string, _ string) ([]string, error) {
	streams, err := broker.Streams(ctx)
	return each(streams, func(s wire.Stream) string { return s.Name }), err
}

// StreamPrefixes lists each stream with a slash, for a topic that is to be made.
func StreamPrefixes(ctx context.Context, broker *client.Client, _ []string, _ string) ([]string, error) {
	streams, err := broker.Streams(ctx)
	return each(streams, func(s wire.Stream) string { return Topic{Stream: s.Name}.typed() }), err
}

// Topics lists streams until one has been typed, and then its topics.
func Topics(ctx context.Context, broker *client.Client, args []string, typed string) ([]string, error) {
	t, hasSlash := cutTopic(typed)
	if !hasSlash {
		return StreamPrefixes(ctx, broker, args, typed)
	}
	topics, err := broker.Topics(ctx, t.Stream)
	return each(topics, func(topic wire.Topic) string { return Topic{t.Stream, topic.Name}.typed() }), err
}

func firstTopic(args []string) (t Topic) {
	if len(args) > 0 {
		t, _ = cutTopic(args[0])
	}
	return t
}

// Groups lists those of the topic that the first argument names.
func Groups(ctx context.Context, broker *client.Client, args []string, _ string) ([]string, error) {
	t := firstTopic(args)
	groups, err := broker.Groups(ctx, t.Stream, t.Name)
	return each(groups, func(g wire.Group) string { return g.Name }), err
}

// PartitionIDs lists those of the topic that the first argument names.
func PartitionIDs(ctx context.Context, broker *client.Client, args []string, _ string) ([]string, error) {
	t := firstTopic(args)
	topic, err := broker.Topic(ctx, t.Stream, t.Name)
	return each(topic.Partitions, func(p wire.Partition) string { return strconv.Itoa(int(p.ID)) }), err
}

// Users lists their names.
func Users(ctx context.Context, broker *client.Client, _ []string, _ string) ([]string, error) {
	users, err := broker.Users(ctx)
	return each(users, func(u wire.User) string { return u.Name }), err
}

// Tokens lists the names of the user's own.
func Tokens(ctx context.Context, broker *client.Client, _ []string, _ string) ([]string, error) {
	tokens, err := broker.Tokens(ctx)
	return each(tokens, func(t wire.Token) string { return t.Name }), err
}

// Clients lists the ids of the connections.
func Clients(ctx context.Context, broker *client.Client, _ []string, _ string) ([]string, error) {
	clients, err := broker.Clients(ctx)
	return each(clients, func(c wire.Client) string { return strconv.FormatUint(uint64(c.ID), 10) }), err
}

func each[T any](list []T, name func(T) string) (names []string) {
	for _, item := range list {
		names = append(names, name(item))
	}
	return names
}
