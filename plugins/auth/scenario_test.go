package auth_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"sync/atomic"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestAUserWithAReusedIDInheritsNothing(t *testing.T) {
	inBothDialects(t, func(t *testing.T, dialect wire.Dialect) {
		n := start(t, dialect)
		first := n.createUser("alice", &wire.Permissions{Global: wire.ReadUsers})
		byPassword := n.login("alice", password)
		token := byPassword.createToken("deploy")
		byToken := n.login("", token)

		must(t, n.root.DeleteUser(t.Context(), "alice"))
		if heir := n.createUser("alice", nil); heir.ID != first.ID || heir.Permissions != nil {
			t.Fatalf("after %+v came %+v", first, heir)
		}
		wantEnded(t, byPassword, byToken)

		n.Restart()
		if dialect == wire.V012 {
			wantError(t, byPassword.rebind(n.Addr()), wire.StatusUnauthenticated)
		}
		n.wantNoLogin("", token)
		heir := n.login("alice", password)
		wantError(t, heir.call(wire.CommandListUsers, nil, nil), wire.StatusUnauthorized)
		var tokens wire.TokenList
		if err := heir.call(wire.CommandListTokens, nil, &tokens); err != nil || len(tokens) > 0 {
			t.Errorf("the new user has the tokens %v, %v", tokens, err)
		}
	})
}

func TestAStreamOrTopicWithAReusedIDInheritsNoGrant(t *testing.T) {
	n, ctx := start(t, wire.V012), t.Context()
	createTopic := func(stream string) {
		topic, err := n.root.CreateTopic(ctx, stream, "orders", 1, nil)
		if err != nil || topic.ID != 0 {
			t.Fatalf("got %+v, %v", topic, err)
		}
	}
	createStream := func(name string, wantID uint32) {
		stream, err := n.root.CreateStream(ctx, name)
		if err != nil || stream.ID != wantID {
			t.Fatalf("got %+v, %v", stream, err)
		}
		createTopic(name)
	}
	streams := []string{"whole", "part", "kept"}
	for id, name := range streams {
		createStream(name, uint32(id))
	}
	kept := wire.StreamPermissions{ID: 2, Rights: wire.ReadTopics}
	n.createUser("alice", &wire.Permissions{Streams: []wire.StreamPermissions{
		{ID: 0, Rights: wire.ReadTopics}, {ID: 1, Topics: []wire.TopicPermissions{{ID: 0, Rights: wire.ReadTopics}}}, kept,
	}})
	wantAccess := func(s *session, want ...error) {
		t.Helper()
		for i, stream := range streams {
			ref := wire.TopicRef{Stream: wire.Identifier{Name: stream}, Topic: wire.Identifier{Name: "orders"}}
			wantError(t, s.call(wire.CommandGetTopic, &ref, &wire.TopicDetails{}), want[i])
		}
	}
	open := n.login("alice", password)
	wantAccess(open, nil, nil, nil)

	must(t, n.root.DeleteStream(ctx, "whole"))
	createStream("whole", 0)
	must(t, n.root.DeleteTopic(ctx, "part", "orders"))
	createTopic("part")
	wantAccess(open, wire.StatusUnauthorized, wire.StatusUnauthorized, nil)

	n.Restart()
	fresh := n.login("alice", password)
	wantAccess(fresh, wire.StatusUnauthorized, wire.StatusUnauthorized, nil)
	var listed wire.StreamList
	if err := fresh.call(wire.CommandListStreams, nil, &listed); err != nil || len(listed) != 1 || listed[0].Name != "kept" {
		t.Errorf("the user lists %+v, %v", listed, err)
	}
	alice, err := n.root.User(ctx, "alice")
	if want := (&wire.Permissions{Streams: []wire.StreamPermissions{{ID: 1}, kept}}); err != nil || !reflect.DeepEqual(alice.Permissions, want) {
		t.Errorf("the permissions are %+v, %v", alice.Permissions, err)
	}
}

func TestNoSecretIsWrittenDown(t *testing.T) {
	const changed, mistyped, rootPassword = "battery staple", "battery stapel", "tr0ub4dor&3"
	n, ctx := start(t, wire.V012, withRootPassword(rootPassword)), t.Context()
	n.root = n.Client(client.Credentials(brokertest.Username, rootPassword))
	n.createUser("alice", nil)
	must(t, n.root.ChangePassword(ctx, "alice", password, changed))
	token := n.login("alice", changed).createToken("deploy")
	written := n.written() // A stop may compact the catalog's log.

	n.Restart()
	wantOpen(t, n.login("alice", changed), n.login("", token))
	n.wantNoLogin("alice", password)
	n.wantNoLogin("alice", mistyped)
	n.wantNoLogin(changed, "alice")

	written = append(written, n.written()...)
	snapshot, err := n.root.Snapshot(ctx)
	must(t, err)
	diagnostics := unzip(t, snapshot)
	const hash = "$argon2id$"
	if !bytes.Contains(written, []byte(hash)) || len(diagnostics) == 0 {
		t.Error("the search cannot see the users' records, or the snapshot")
	}
	if bytes.Contains(diagnostics, []byte(hash)) {
		t.Error("the snapshot holds a password's hash")
	}
	for _, secret := range []string{rootPassword[:9], password, changed, mistyped, token} {
		if bytes.Contains(written, []byte(secret)) || bytes.Contains(diagnostics, []byte(secret)) {
			t.Errorf("%q is in the data, the log or the snapshot", secret)
		}
	}
}

func unzip(t *testing.T, archive []byte) (all []byte) {
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	must(t, err)
	for _, file := range files.File {
		content, err := fs.ReadFile(files, file.Name)
		must(t, err)
		all = append(all, content...)
	}
	return all
}

func TestRestartWithAnotherRootPassword(t *testing.T) {
	n := start(t, wire.V012, withRootPassword(""))
	file := filepath.Join(n.dataDir, "modules", "auth.builtin", "root-credentials.json")
	n.wantLog("generated password", file)
	var generated struct{ Username, Password string }
	raw, err := os.ReadFile(file)
	must(t, err)
	must(t, json.Unmarshal(raw, &generated))
	root := n.login(generated.Username, generated.Password)
	must(t, root.call(wire.CommandCreateStream, &wire.CreateStream{Name: "shop"}, nil))
	must(t, root.call(wire.CommandCreateUser, &wire.CreateUser{Name: "alice", Password: password, Status: wire.UserActive}, nil))
	alice := n.login("alice", password)

	n.Restart()
	n.wantLog("the generated one applies", "start with GALGO_ROOT_PASSWORD", "no data is lost")
	must(t, root.rebind(n.Addr()))
	must(t, root.call(wire.CommandChangePassword, &wire.ChangePassword{UserRef: userNamed("galgo"), Current: generated.Password, New: "soon lost"}, nil))
	_, err = os.Stat(file)
	wantError(t, err, fs.ErrNotExist)

	n.Restart(withRootPassword("reset"))
	n.wantLog("the configured root password replaced the stored one")
	wantError(t, root.rebind(n.Addr()), wire.StatusUnauthenticated)
	must(t, alice.rebind(n.Addr()))
	n.wantNoLogin("galgo", "soon lost")

	n.Restart(withRootPassword(""))
	n.wantLog("the stored one applies", "start with GALGO_ROOT_PASSWORD")
	must(t, n.login("galgo", "reset").call(wire.CommandGetStream, &wire.Identifier{Name: "shop"}, &wire.StreamDetails{}))
}

func TestChangesReachOpenSessionsAtOnce(t *testing.T) {
	inBothDialects(t, func(t *testing.T, dialect wire.Dialect) {
		n, ctx := start(t, dialect), t.Context()
		n.createUser("alice", nil)
		caller, other := n.login("alice", password), n.login("alice", password)
		byDoomedToken := n.login("", caller.createToken("doomed"))
		token := caller.createToken("kept")
		byToken, bystander := n.login("", token), n.login(brokertest.Username, brokertest.Password)

		for _, step := range []struct {
			permissions *wire.Permissions
			want        error
		}{{&wire.Permissions{Global: wire.ReadUsers}, nil}, {nil, wire.StatusUnauthorized}} {
			must(t, n.root.SetPermissions(ctx, "alice", step.permissions))
			wantError(t, caller.call(wire.CommandListUsers, nil, nil), step.want)
			wantError(t, byToken.call(wire.CommandListUsers, nil, nil), step.want)
		}

		// A session knows itself by its new name, and not by one that another took.
		must(t, n.root.RenameUser(ctx, "alice", "alicia"))
		n.createUser("alice", nil)
		wantError(t, caller.call(wire.CommandGetUser, new(userNamed("alicia")), &wire.UserDetails{}), nil)
		wantError(t, caller.call(wire.CommandGetUser, new(userNamed("alice")), nil), wire.StatusUnauthorized)

		must(t, byDoomedToken.call(wire.CommandDeleteToken, &wire.TokenRef{Name: "doomed"}, nil))
		wantEnded(t, byDoomedToken)
		wantOpen(t, caller, other, byToken)

		must(t, caller.call(wire.CommandChangePassword, &wire.ChangePassword{UserRef: userNamed("alicia"), Current: password, New: "changed"}, nil))
		wantEnded(t, other)
		wantOpen(t, caller, byToken)

		must(t, n.root.SetUserStatus(ctx, "alicia", wire.UserInactive))
		n.wantNoLogin("alicia", "changed")
		n.wantNoLogin("", token)
		must(t, n.root.SetUserStatus(ctx, "alicia", wire.UserActive))
		wantEnded(t, caller, byToken)
		wantOpen(t, bystander, n.login("", token))
	})
}

func TestAWaitingReadGetsNothingAfterARevocation(t *testing.T) {
	n, ctx := start(t, wire.V012), t.Context()
	_, err := n.root.CreateStream(ctx, "shop")
	must(t, err)
	for name, revoke := range map[string]func(user string) error{
		"stripped": func(user string) error { return n.root.SetPermissions(ctx, user, nil) },
		"deleted":  func(user string) error { return n.root.DeleteUser(ctx, user) },
	} {
		_, err = n.root.CreateTopic(ctx, "shop", name, 1, nil)
		must(t, err)
		n.createUser(name, &wire.Permissions{Global: wire.ReadTopics})
		polling := make(chan struct{}, 1)
		reader := n.Client(client.Credentials(name, password), n.relayed(func(frame []byte) bool {
			if kind, _ := wire.PeekFrame(frame); kind == wire.FrameRequest && len(polling) == 0 {
				if header := wire.ParseRequestHeader(frame); header.Command() == wire.CommandLongPoll || header.Command() == wire.CommandFetch {
					polling <- struct{}{}
				}
			}
			return true
		}))
		var polled client.Polled
		outcome := make(chan error)
		go func() {
			outcome <- reader.Partition("shop", name, 0).Poll(ctx, client.PollRequest{Wait: time.Minute}, &polled)
		}()
		select {
		case <-polling:
		case err := <-outcome:
			t.Fatalf("the read did not wait: %v", err)
		}
		must(t, reader.Ping(ctx))

		must(t, revoke(name))
		var batch client.Batch
		must(t, batch.Append(client.Record{Payload: []byte("private")}))
		_, err = n.root.Partition("shop", name, 0).Send(ctx, &batch)
		must(t, err)
		if wantError(t, <-outcome, client.ErrRejected); len(polled.Messages) > 0 {
			t.Errorf("the %s user read a message", name)
		}
	}
}

func TestAUserManagerCannotRiseAboveItself(t *testing.T) {
	n, ctx := start(t, wire.V012), t.Context()
	n.createUser("admin", &wire.Permissions{Global: wire.ManageUsers})
	admin := n.Client(client.Credentials("admin", password))
	more := &wire.Permissions{Global: wire.ManageUsers | wire.PollMessages}
	wantError(t, admin.SetPermissions(ctx, "admin", more), wire.StatusUnauthorized)
	_, err := admin.CreateUser(ctx, wire.CreateUser{Name: "puppet", Password: password, Permissions: more})
	wantError(t, err, wire.StatusUnauthorized)

	wantError(t, admin.DeleteUser(ctx, "galgo"), wire.StatusCannotDeleteUser)
	wantError(t, admin.SetPermissions(ctx, "galgo", nil), wire.StatusCannotChangePermissions)
	wantError(t, admin.SetUserStatus(ctx, "galgo", wire.UserInactive), wire.StatusCannotModifyRoot)
	wantError(t, admin.RenameUser(ctx, "galgo", "nobody"), wire.StatusCannotModifyRoot)
	wantError(t, admin.ChangePassword(ctx, "galgo", password, "taken over"), wire.StatusInvalidCredentials)
	must(t, n.root.RenameUser(ctx, "galgo", "boss"))
	must(t, admin.DeleteUser(ctx, "admin"))
}

func TestARepeatedWriteIsAppliedOnce(t *testing.T) {
	inBothDialects(t, func(t *testing.T, dialect wire.Dialect) {
		n := start(t, dialect)
		root := n.login(brokertest.Username, brokertest.Password)
		// A 0.12 session outlives its connection, and even the broker.
		again := func(frame []byte, reply wire.Body) error {
			if dialect == wire.V012 {
				n.Restart()
				must(t, root.rebind(n.Addr()))
			}
			return root.exchange(frame, reply)
		}

		var first, second wire.UserDetails
		frame := root.frame(wire.CommandCreateUser, &wire.CreateUser{Name: "alice", Password: password, Status: wire.UserActive})
		must(t, root.exchange(frame, &first))
		if must(t, again(frame, &second)); !reflect.DeepEqual(first, second) {
			t.Errorf("got %+v and then %+v", first, second)
		}

		frame = root.frame(wire.CommandChangePassword, &wire.ChangePassword{UserRef: userNamed("alice"), Current: password, New: "changed"})
		must(t, root.exchange(frame, nil))
		alice := n.login("alice", "changed")
		must(t, root.exchange(frame, nil))
		wantOpen(t, alice)

		// The secret is kept nowhere, so a repeat cannot have it, and must not make another.
		var token wire.TokenSecret
		frame = root.frame(wire.CommandCreateToken, &wire.CreateToken{Name: "deploy"})
		must(t, root.exchange(frame, &token))
		wantError(t, again(frame, nil), wire.StatusTokenExists)
		must(t, n.login("", token.Secret).call(wire.CommandDeleteToken, &wire.TokenRef{Name: "deploy"}, nil))
		if dialect == wire.V012 {
			wantError(t, root.exchange(frame, nil), wire.StatusTokenExists)
		}

		frame = root.frame(wire.CommandDeleteUser, new(userNamed("alice")))
		must(t, root.exchange(frame, nil))
		n.createUser("alice", nil)
		must(t, root.exchange(frame, nil))
		wantOpen(t, n.login("alice", password))
	})
}

func TestARepeatRacesItsOriginal(t *testing.T) {
	n := start(t, wire.V012)
	root := n.login(brokertest.Username, brokertest.Password)
	twin := *root
	twin.dial(n.Addr())
	must(t, twin.rebind(n.Addr()))
	frame := root.frame(wire.CommandCreateUser, &wire.CreateUser{Name: "alice", Password: password, Status: wire.UserActive})
	_, err := root.conn.Write(frame)
	must(t, err)
	var first, second wire.UserDetails
	must(t, twin.exchange(frame, &second))
	if must(t, root.receive(&first)); !reflect.DeepEqual(first, second) {
		t.Errorf("got %+v and %+v", first, second)
	}
}

func TestTheGoClientLosesAReply(t *testing.T) {
	n, ctx := start(t, wire.V012), t.Context()
	n.createUser("admin", &wire.Permissions{Global: wire.ManageUsers})
	var lose atomic.Uint32
	c := n.Client(client.Credentials("admin", password), n.relayed(func(frame []byte) bool {
		kind, _ := wire.PeekFrame(frame)
		answered := wire.RequestHeader{Operation: wire.ParseReplyHeader(frame).Operation}
		return kind != wire.FrameReply || answered.Command() == 0 || !lose.CompareAndSwap(uint32(answered.Command()), 0)
	}))

	lose.Store(uint32(wire.CommandCreateUser))
	created, err := c.CreateUser(ctx, wire.CreateUser{Name: "alice", Password: password})
	if err != nil || created.ID != 2 || lose.Load() != 0 {
		t.Errorf("got %+v, %v, with command %d still to lose", created, err, lose.Load())
	}

	lose.Store(uint32(wire.CommandCreateToken))
	_, err = c.CreateToken(ctx, "deploy", 0)
	wantError(t, err, wire.StatusTokenExists)
	wantError(t, err, client.ErrOutcomeUnknown)
	if tokens, err := c.Tokens(ctx); len(tokens) != 1 {
		t.Errorf("the tokens are %v, %v", tokens, err)
	}
}
