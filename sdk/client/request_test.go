package client_test

import (
	"context"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func batchOf(payloads ...string) *client.Batch {
	var b client.Batch
	for _, payload := range payloads {
		must(b.Append(client.Record{Payload: []byte(payload)}))
	}
	return &b
}

func send(ctx context.Context, c *client.Client, payloads ...string) (uint64, error) {
	return c.Partition("s", "t", 0).Send(ctx, batchOf(payloads...))
}

// sequence applies faults to the successive requests for a command.
func (f *fake) sequence(command wire.Command, faults ...fault) {
	f.play(func(r frame) fault {
		if r.is(command) && r.nth <= len(faults) {
			return faults[r.nth-1]
		}
		return fault{}
	})
}

func TestSendRetries(t *testing.T) {
	unmark := func(b []byte) { b[220] = 0 }
	tests := map[string]struct {
		faults    func(*fake) []fault
		sameFrame bool
		want      []error
		stored    int
	}{
		"lost reply":   {faults: func(*fake) []fault { return []fault{{hangUp: true}} }, sameFrame: true, stored: 1},
		"lost request": {faults: func(*fake) []fault { return []fault{{hangUp: true, skip: true}} }, sameFrame: true, stored: 1},
		"silence":      {faults: func(*fake) []fault { return []fault{{silent: true}} }, sameFrame: true, stored: 1},
		"57":           {faults: func(*fake) []fault { return []fault{{mask: 57}} }, sameFrame: true, stored: 1},
		"57, 58":       {faults: func(*fake) []fault { return []fault{{mask: 57}, {refuse: 58}} }, sameFrame: true, stored: 1},
		"57, unmarked": {faults: func(*fake) []fault { return []fault{{mask: 57}, {tamper: unmark}} }, sameFrame: true, stored: 1},
		"58, 88, 89":   {faults: func(*fake) []fault { return []fault{{refuse: 58}, {refuse: 88}, {refuse: 89}} }, stored: 1},
		"purged":       {faults: func(f *fake) []fault { return []fault{{refuse: 58, then: f.purge}, {}} }, stored: 1},
		"session gone": {faults: func(f *fake) []fault { return []fault{{refuse: 40, then: f.endSessions}} }, stored: 1},
		"41": {
			faults: func(*fake) []fault { return []fault{{refuse: 41}} },
			want:   []error{client.ErrRejected, wire.StatusUnauthorized},
		},
		"broker failure": {
			faults: func(*fake) []fault { return []fault{{mask: 1}} },
			want:   []error{client.ErrOutcomeUnknown, wire.StatusError}, stored: 1,
		},
		"57, 41": {
			faults: func(*fake) []fault { return []fault{{mask: 57}, {refuse: 41}} }, sameFrame: true,
			want: []error{client.ErrOutcomeUnknown, wire.StatusUnauthorized}, stored: 1,
		},
		"57, 85": {
			faults: func(*fake) []fault { return []fault{{mask: 57}, {refuse: 85}} }, sameFrame: true,
			want: []error{client.ErrOutcomeUnknown, wire.StatusRequestTooOld}, stored: 1,
		},
		"57, purged": {
			faults: func(f *fake) []fault { return []fault{{mask: 57, then: f.purge}, {}} }, sameFrame: true,
			want: []error{client.ErrOutcomeUnknown, wire.StatusWrongIncarnation},
		},
		"lost reply and session": {
			faults: func(f *fake) []fault { return []fault{{hangUp: true, then: f.endSessions}} },
			want:   []error{client.ErrOutcomeUnknown}, stored: 1,
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			withFake(t, 1, func(t *testing.T, f *fake, c *client.Client) {
				faults := test.faults(f)
				f.sequence(wire.CommandSend, faults...)
				_, err := send(t.Context(), c, "a")
				sends, wantSends := f.seen(wire.CommandSend), len(faults)
				if test.want == nil {
					wantEqual(t, "error", err, nil)
					wantSends++
				} else {
					wantError(t, err, test.want...)
				}
				wantEqual(t, "sends", len(sends), wantSends)
				for _, again := range sends[1:] {
					wantEqual(t, "same frame", again.RequestHeader == sends[0].RequestHeader, test.sameFrame)
				}
				wantEqual(t, "messages stored", len(f.stored(0)), test.stored)
			})
		})
	}
}

func TestCommittedRejectionSettlesDoubt(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake, c *client.Client) {
		rejection := wire.Sent{{Topic: uint32(wire.StatusStreamNotFound)}} // reads as a result section
		f.sequence(wire.CommandDeleteStream, fault{hangUp: true}, fault{answer: &rejection, tamper: func(b []byte) {
			copy(b[wire.HeaderSize:], wire.AppendResult(nil, 130, wire.StatusStreamNotFound))
			b[220] = 1
		}})
		wantError(t, c.DeleteStream(t.Context(), "s"), client.ErrRejected, wire.StatusStreamNotFound)
		writes := f.seen(wire.CommandDeleteStream)
		wantEqual(t, "repeat", writes[1].RequestHeader, writes[0].RequestHeader)
	})
}

func TestEndedContext(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake, c *client.Client) {
		f.on(wire.CommandSend, fault{delay: 2 * time.Second}, 1)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := send(ctx, c, "sent")
		wantError(t, err, client.ErrOutcomeUnknown, context.DeadlineExceeded)
		_, err = send(ctx, c, "never sent")
		wantError(t, err, client.ErrRejected, context.DeadlineExceeded)

		time.Sleep(3 * time.Second) // the late reply must not pass for the next one
		wantEqual(t, "offset", get(send(t.Context(), c, "next")), 1)
		wantEqual(t, "binds", len(f.seen(wire.CommandBind)), 0)
	})
}

func TestBadArgumentsSendNothing(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake, c *client.Client) {
		ctx, p := t.Context(), c.Partition("s", "t", 0)
		second := func(_ any, err error) error { return err }
		for _, err := range []error{
			c.DeleteStream(ctx, ""), // would name stream 0
			c.PurgeTopic(ctx, "s", ""),
			c.DeleteTopic(ctx, "\xff", "t"),
			second(c.CreateTopic(ctx, "s", "t", 1, map[string]string{"durability": ""})),
			second(c.Partition("", "t", 0).Send(ctx, batchOf("a"))),
			c.RenameStream(ctx, "s", ""),
			c.RenameTopic(ctx, "s", "t", ""),
			c.UpdateTopic(ctx, "s", "t", nil),
			c.UpdateTopic(ctx, "s", "t", map[string]string{"message_expiry": "1h"}, "message_expiry"),
			c.DeleteGroup(ctx, "s", "t", ""),
			second(c.ResetGroup(ctx, "s", "t", "g", client.GroupReset{})),
			c.DeleteUser(ctx, ""), // would name the root user
			c.SetUserStatus(ctx, "alice", 3),
			c.ChangePassword(ctx, "alice", "old", "\xff"),
			c.SetPermissions(ctx, "alice", &wire.Permissions{Streams: []wire.StreamPermissions{{Rights: wire.AllRights}}}),
			second(c.CreateToken(ctx, "build", -time.Hour)),
			second(c.CreateToken(ctx, "build", time.Nanosecond)), // would never expire
			second(c.Snapshot(ctx, wire.SnapshotAll, wire.SnapshotLogs)),
			p.DeleteExternalOffset(ctx, ""),
			second(p.Send(ctx, batchOf())),
			p.StoreOffset(ctx, "", 0),
			second(p.StoredOffset(ctx, "")),
			p.Poll(ctx, client.PollRequest{From: client.AfterStored()}, new(client.Polled)),
			p.Poll(ctx, client.PollRequest{MaxBytes: -1}, new(client.Polled)),
			second(c.NewProducer(ctx, client.ProducerConfig{Stream: "s"})),
			second(c.NewProducer(ctx, client.ProducerConfig{Stream: "s", Topic: "t", BufferBytes: -1})),
			second(c.NewConsumer(ctx, client.ConsumerConfig{Topic: "t"})),
			second(c.NewConsumer(ctx, client.ConsumerConfig{Stream: "s", Topic: "t", From: client.AfterStored()})),
		} {
			wantError(t, err, client.ErrRejected)
		}
		wantEqual(t, "logins", len(f.seen(wire.CommandLogin)), 0)
	})
}

func TestBatchBounds(t *testing.T) {
	var b client.Batch
	huge := make([]byte, wire.MaxPayloadSize+1)
	wantError(t, b.Append(client.Record{}), wire.StatusEmptyPayload)
	wantError(t, b.Append(client.Record{Payload: huge}), wire.StatusPayloadTooLarge)
	wantError(t, b.Append(client.Record{Payload: huge[:1], Headers: huge[:wire.MaxHeadersSize+1]}), wire.StatusHeadersTooLarge)
	must(b.Append(client.Record{Payload: huge[:4<<20]}))
	wantText(t, b.Append(client.Record{Payload: huge[1:]}), "send it first")
	wantEqual(t, "messages", b.Len(), 1)
}

func TestDoLeavesInDoubtWhatTheTypedCallsDo(t *testing.T) {
	lost, taken := fault{hangUp: true, skip: true}, fault{refuse: wire.StatusTokenExists, tamper: func(b []byte) { b[220] = 1 }}
	for _, test := range []struct {
		command wire.Command
		body    wire.Body
		faults  []fault
	}{
		{wire.CommandReload, nil, []fault{lost}},
		{wire.CommandChangeCluster, &wire.ClusterChange{}, []fault{lost}},
		{wire.CommandResetGroup, &wire.ResetGroup{To: wire.ResetToEnd}, []fault{lost}},
		{wire.CommandSetPassword, &wire.SetPassword{User: "alice", Password: "secret"}, []fault{lost}},
		{wire.CommandCreateToken, &wire.CreateToken{Name: "build"}, []fault{lost, taken}},
	} {
		withFake(t, 1, func(t *testing.T, f *fake, c *client.Client) {
			f.sequence(test.command, test.faults...)
			_, err := c.Do(t.Context(), test.command, wire.Fence{}, test.body)
			wantError(t, err, client.ErrOutcomeUnknown)
			wantEqual(t, "requests", len(f.seen(test.command)), len(test.faults))
		})
	}
}
