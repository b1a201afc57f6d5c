package auth

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func named(name string) wire.Identifier { return wire.Identifier{Name: name} }
func byID(id uint32) wire.Identifier    { return wire.Identifier{ID: id} }

func revokes(revocation module.Revocation) module.Change {
	return module.Change{Revoke: []module.Revocation{revocation}}
}

func refreshes(principal module.Principal) module.Change {
	return module.Change{Refresh: []module.Principal{principal}}
}

// startWith stores root and then these users, from id 1, without paying for
// hashes. Each has the password "hunter2".
func startWith(t *testing.T, names ...string) (*fakeHost, *builtin) {
	host := newHost(t)
	for id, name := range append([]string{"galgo"}, names...) {
		host.put(userKey(uint32(id)), fmt.Sprintf(`{"format":1,"id":%d,"name":%q,"password_hash":%q}`, id, name, storedHash))
		host.put(nameKey(name), fmt.Sprint(id))
	}
	return host, host.start(t, BuiltinConfig{})
}

func createUser(t *testing.T, b *builtin, wanted module.User) module.User {
	t.Helper()
	created, err := b.CreateUser(t.Context(), wanted, "correct horse")
	must(t, err)
	return created
}

func wantUsers(t *testing.T, b *builtin, want ...string) {
	t.Helper()
	users, err := b.Users(t.Context())
	must(t, err)
	var got []string
	for _, listed := range users {
		got = append(got, fmt.Sprint(listed.ID, " ", listed.Name))
		if found, err := b.User(t.Context(), named(listed.Name)); err != nil || !reflect.DeepEqual(found, listed) {
			t.Errorf("%+v is %+v by name: %v", listed, found, err)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the users are %q, want %q", got, want)
	}
}

func TestCreateUser(t *testing.T) {
	host, b := startWith(t)
	began := time.Now().Truncate(time.Microsecond)
	wanted := module.User{ID: 77, Name: "alice", Inactive: true, Grants: []module.Grant{{Stream: 4, Topic: 9, Rights: wire.SendMessages}}}
	var created module.User
	host.wantCommit(t, module.Change{}, func() error {
		created = createUser(t, b, wanted)
		return nil
	})
	if created.CreatedAt.Before(began) || created.CreatedAt.After(time.Now()) {
		t.Errorf("created at %v", created.CreatedAt)
	}
	wanted.ID, wanted.CreatedAt = 1, created.CreatedAt
	stored, err := b.User(t.Context(), byID(1))
	if err != nil || !reflect.DeepEqual(created, wanted) || !reflect.DeepEqual(stored, wanted) {
		t.Errorf("created %+v and stored %+v (%v), want %+v", created, stored, err, wanted)
	}
	wantLog(t, host, "correct horse")
}

func TestLowestFreeIDIsReused(t *testing.T) {
	_, b := startWith(t, "one", "two", "three")
	must(t, b.DeleteUser(t.Context(), named("three")))
	must(t, b.DeleteUser(t.Context(), byID(1)))
	for _, name := range []string{"three", "one", "four"} {
		createUser(t, b, module.User{Name: name})
	}
	wantUsers(t, b, "0 galgo", "1 three", "2 two", "3 one", "4 four")
}

func TestAnyNameIsKeptAsItIs(t *testing.T) {
	_, b := startWith(t, "alice", "Alice")
	for _, name := range []string{
		"../x", "a/b", "CON", "123", " alice", "caf\u00e9", "cafe\u0301", "\ufffd", "a\x00\n\"\\<\u2028", "user/0000000000", strings.Repeat("é", 25),
	} {
		must(t, b.UpdateUser(t.Context(), byID(2), module.UserUpdate{Name: name}))
		wantUsers(t, b, "0 galgo", "1 alice", "2 "+name)
	}
	_, err := b.User(t.Context(), named("Alice"))
	wantError(t, err, wire.StatusNotFound)
}

func TestRefusalsChangeNothing(t *testing.T) {
	host, b := startWith(t, "alice", "bob")
	ctx, root, alice, nobody := t.Context(), byID(rootID), named("alice"), named("nobody")
	create := func(name string, password module.Secret, grants int) error {
		_, err := b.CreateUser(ctx, module.User{Name: name, Grants: make([]module.Grant, grants)}, password)
		return err
	}
	createToken := func(id uint32, name string, expiresAt time.Time) error {
		_, err := b.CreateToken(ctx, id, module.Token{Name: name, ExpiresAt: expiresAt})
		return err
	}
	long := func(length int) string { return strings.Repeat("x", length) }
	for want, refusals := range map[wire.Status][]error{
		3: {create("carol", "abc", maxGrants+1), b.SetGrants(ctx, alice, make([]module.Grant, maxGrants+1))},
		20: {
			b.UpdateUser(ctx, nobody, module.UserUpdate{Name: "x"}), b.SetGrants(ctx, byID(3), nil),
			b.ChangePassword(ctx, nobody, "hunter2", "x"), b.DeleteUser(ctx, named(long(255))), b.DeleteUser(ctx, byID(math.MaxUint32)),
			createToken(3, "deploy", time.Time{}), b.DeleteToken(ctx, 1, "deploy"),
		},
		42: {b.ChangePassword(ctx, alice, "hunter3", "abc")},
		43: {
			create("", "abc", 0), create("ab", "abc", 0), create(long(49)+"é", "abc", 0), create("caf\xe9", "abc", 0),
			b.UpdateUser(ctx, alice, module.UserUpdate{Name: "ab"}), b.UpdateUser(ctx, alice, module.UserUpdate{Name: long(51)}),
		},
		44: {create("carol", "ab", 0), create("carol", module.Secret(long(101)), 0), b.ChangePassword(ctx, alice, "hunter2", "ab")},
		45: {b.UpdateUser(ctx, alice, module.UserUpdate{Status: 3})},
		46: {
			create("alice", "abc", 0), b.UpdateUser(ctx, alice, module.UserUpdate{Name: "bob"}),
			b.UpdateUser(ctx, root, module.UserUpdate{Name: "bob", BySelf: true}),
		},
		48: {b.DeleteUser(ctx, root), b.DeleteUser(ctx, named("galgo"))},
		49: {b.SetGrants(ctx, root, nil)},
		50: {createToken(1, "ab", time.Time{}), createToken(1, long(31), time.Time{})},
		56: {createToken(1, "deploy", time.Unix(0, 0)), createToken(1, "deploy", time.Unix(1<<45+1<<44, 0))},
		4108: {
			b.UpdateUser(ctx, root, module.UserUpdate{Name: "admin"}),
			b.UpdateUser(ctx, root, module.UserUpdate{Status: wire.UserInactive}),
			b.UpdateUser(ctx, root, module.UserUpdate{Status: wire.UserInactive, BySelf: true}),
		},
	} {
		for i, err := range refusals {
			t.Run(fmt.Sprint(uint32(want), "/", i), func(t *testing.T) { wantError(t, err, want) })
		}
	}
	if len(host.commits) > 0 {
		t.Errorf("refusals committed %s", host.everCommitted())
	}
}

func TestWhatWritesDoToSessions(t *testing.T) {
	host, b := startWith(t, "alice")
	ctx, alice := t.Context(), byID(1)
	update := func(name string, status wire.UserStatus) func() error {
		return func() error { return b.UpdateUser(ctx, alice, module.UserUpdate{Name: name, Status: status}) }
	}
	grants := []module.Grant{{Stream: 7, Rights: wire.PollMessages}}

	host.wantCommit(t, refreshes(module.Principal{UserID: 1, Name: "alice", Grants: grants}), func() error { return b.SetGrants(ctx, alice, grants) })
	host.wantCommit(t, refreshes(module.Principal{UserID: 1, Name: "alicia", Grants: grants}), update("alicia", 0))
	host.wantCommit(t, module.Change{}, update("alicia", wire.UserActive))
	host.wantCommit(t, revokes(module.Revocation{UserID: 1}), update("alice", wire.UserInactive))
	host.wantCommit(t, revokes(module.Revocation{UserID: 1}), update("", 0))
	host.wantCommit(t, module.Change{}, update("", wire.UserActive))

	wantLogin(t, b, "alice", "hunter2", nil)
	host.wantCommit(t, revokes(module.Revocation{UserID: 1, Proof: "password", SpareCaller: true}), func() error {
		return b.ChangePassword(ctx, alice, "hunter2", "hunter3")
	})
	wantLogin(t, b, "alice", "hunter2", module.ErrBadCredential)
	wantLogin(t, b, "alice", "hunter3", nil)

	createToken(t, b, 1, module.Token{Name: "deploy"})
	host.wantCommit(t, revokes(module.Revocation{UserID: 1, Proof: "token:deploy"}), func() error { return b.DeleteToken(ctx, 1, "deploy") })
	host.wantCommit(t, revokes(module.Revocation{UserID: 1}), func() error { return b.DeleteUser(ctx, alice) })
	wantLog(t, host, "hunter")
}

func TestNoGrantsDiffersFromEmptyOnes(t *testing.T) {
	_, b := startWith(t, "alice")
	for _, grants := range [][]module.Grant{{{}}, {}, nil, {{Stream: math.MaxUint64, Topic: 1, Rights: wire.AllRights}}} {
		must(t, b.SetGrants(t.Context(), byID(1), grants))
		if got, err := b.User(t.Context(), byID(1)); err != nil || !reflect.DeepEqual(got.Grants, grants) {
			t.Errorf("set %#v and got %#v, %v", grants, got.Grants, err)
		}
	}
}

func TestTheNextUserOfAnIDInheritsNothing(t *testing.T) {
	host, b := startWith(t, "alice")
	must(t, b.SetGrants(t.Context(), byID(1), []module.Grant{{Rights: wire.ManageUsers}}))
	token := createToken(t, b, 1, module.Token{Name: "deploy"})
	wantLogin(t, b, "alice", "hunter2", nil)
	must(t, b.DeleteUser(t.Context(), byID(1)))
	if len(host.entries) != 2 {
		t.Errorf("more than root and its name is left: %v", host.entries)
	}

	heir := createUser(t, b, module.User{Name: "alice"})
	if tokens, err := b.Tokens(t.Context(), 1); heir.ID != 1 || heir.Grants != nil || len(tokens) > 0 || err != nil {
		t.Errorf("got %+v with tokens %v, %v", heir, tokens, err)
	}
	wantTokenLogin(t, b, token, module.ErrNotMine)
	wantLogin(t, b, "alice", "hunter2", module.ErrBadCredential)
}

func TestAnIDChangesHandsDuringACall(t *testing.T) {
	handOver := func(host *fakeHost) func() {
		other := host.peer(t).start(t, BuiltinConfig{})
		return func() {
			must(t, other.DeleteUser(t.Context(), byID(1)))
			createUser(t, other, module.User{Name: "heir"})
		}
	}

	host, b := startWith(t, "alice")
	token := createToken(t, b, 1, module.Token{Name: "deploy"})
	host.beforeGet = map[string]func(){userKey(1): handOver(host)}
	wantTokenLogin(t, b, token, module.ErrNotMine)

	host, b = startWith(t, "alice")
	host.beforeGet = map[string]func(){userKey(1): handOver(host)}
	wantError(t, b.DeleteUser(t.Context(), named("alice")), wire.StatusNotFound)

	host, b = startWith(t, "alice")
	overtake := handOver(host)
	host.beforeCommit = func() error {
		overtake()
		return nil
	}
	wantError(t, b.ChangePassword(t.Context(), byID(1), "hunter2", "hunter3"), wire.StatusInvalidCredentials)
	wantLogin(t, b, "heir", "correct horse", nil)
}

func TestAnotherNodeWritesFirst(t *testing.T) {
	create := func(name string) func(*builtin) error {
		return func(b *builtin) error {
			_, err := b.CreateUser(t.Context(), module.User{Name: name}, "abc")
			return err
		}
	}
	rename := func(id uint32, name string) func(*builtin) error {
		return func(b *builtin) error { return b.UpdateUser(t.Context(), byID(id), module.UserUpdate{Name: name}) }
	}
	remove := func(b *builtin) error { return b.DeleteUser(t.Context(), byID(1)) }
	for _, test := range []struct {
		first, second func(*builtin) error
		err           error
		users         []string
	}{
		{create("carol"), create("dave"), nil, []string{"0 galgo", "1 alice", "2 bob", "3 carol", "4 dave"}},
		{rename(1, "carol"), create("carol"), wire.StatusUserExists, []string{"0 galgo", "1 carol", "2 bob"}},
		{rename(1, "carol"), rename(2, "carol"), wire.StatusUserExists, []string{"0 galgo", "1 carol", "2 bob"}},
		{rename(1, "carol"), rename(1, "dave"), nil, []string{"0 galgo", "1 dave", "2 bob"}},
		{rename(1, "carol"), remove, nil, []string{"0 galgo", "2 bob"}},
		{remove, rename(1, "carol"), wire.StatusNotFound, []string{"0 galgo", "2 bob"}},
	} {
		host, b := startWith(t, "alice", "bob")
		other := host.peer(t).start(t, BuiltinConfig{})
		host.beforeCommit = func() error { return test.first(other) }
		wantError(t, test.second(b), test.err)
		wantUsers(t, b, test.users...)
		if len(host.entries) != 2*len(test.users) {
			t.Errorf("%q left a stray index: %v", test.users, host.entries)
		}
	}
}

func TestEndlessConflictsInviteARetry(t *testing.T) {
	host, b := startWith(t, "alice")
	var conflict func() error
	conflict = func() error {
		host.beforeCommit = conflict
		return module.ErrConflict
	}
	host.beforeCommit = conflict
	wantError(t, b.DeleteUser(t.Context(), byID(1)), wire.StatusNotAccepted)
}

func TestABurstOfWritersLosesNothing(t *testing.T) {
	_, b := startWith(t, "alice")
	var writers sync.WaitGroup
	for i := range maxTokens {
		writers.Go(func() {
			_, err := b.CreateToken(t.Context(), 1, module.Token{Name: fmt.Sprint("token ", i)})
			wantError(t, err, nil)
		})
	}
	writers.Wait()
	if tokens, err := b.Tokens(t.Context(), 1); len(tokens) != maxTokens {
		t.Errorf("%d tokens, %v", len(tokens), err)
	}
}

func TestUsersAreBounded(t *testing.T) {
	names := make([]string, maxUsers-2)
	for i := range names {
		names[i] = fmt.Sprint("user ", i)
	}
	host, b := startWith(t, names...)
	host.beforeCommit = func() error { return module.ErrStateFull }
	_, err := b.CreateUser(t.Context(), module.User{Name: "last"}, "abc")
	wantError(t, err, wire.StatusTooManyUsers)

	createUser(t, b, module.User{Name: "last"})
	_, err = b.CreateUser(t.Context(), module.User{Name: "too many"}, "abc")
	wantError(t, err, wire.StatusTooManyUsers)
}

func TestTheLargestRecordFits(t *testing.T) {
	host, b := startWith(t, "alice")
	row, err := b.table().byID(t.Context(), 1)
	must(t, err)
	before := row
	row.Name, row.Inactive, row.CreatedAt = strings.Repeat("\x00", 50), true, math.MaxInt64
	row.Grants = slices.Repeat([]grant{{math.MaxUint64, math.MaxUint64, wire.AllRights}}, maxGrants)
	for i := range maxTokens {
		row.Tokens = append(row.Tokens, token{strings.Repeat("\x00", 30), digestOf(module.Secret(fmt.Sprint(i))), math.MaxInt64})
	}
	host.wantCommit(t, module.Change{}, func() error { return b.table().replace(t.Context(), &before, &row, module.Change{}) })
}

// This is format 1, which every later release must read.
func TestStoredUser(t *testing.T) {
	const digest = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" // of "abc"
	host, b := startWith(t)
	host.put("user/0000000012", `{"format":1,"id":12,"name":"alice","password_hash":"`+storedHash+`","created_at_micros":5,`+
		`"grants":[{"rights":8},{"stream":3,"topic":4,"rights":512}],"tokens":[{"name":"deploy","sha256":"`+digest+`","expires_at_micros":9000000000000000}]}`)
	host.put("name/alice", "12")
	host.put("token/"+digest, "12")

	want := module.User{ID: 12, Name: "alice", CreatedAt: time.UnixMicro(5), Grants: []module.Grant{{Rights: wire.ReadUsers}, {Stream: 3, Topic: 4, Rights: wire.SendMessages}}}
	if got, err := b.User(t.Context(), named("alice")); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	wantTokens(t, b, 12, module.Token{Name: "deploy", ExpiresAt: time.UnixMicro(9e15)})
	wantTokenLogin(t, b, "abc", nil)
}
