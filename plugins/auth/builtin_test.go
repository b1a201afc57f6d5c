package auth

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func wantLogin(t *testing.T, b *builtin, name, password string, want error) {
	t.Helper()
	credential := module.Credential{Kind: module.CredentialPassword, Username: name, Secret: module.Secret(password)}
	if _, err := b.Authenticate(t.Context(), credential); !errors.Is(err, want) {
		t.Errorf("login as %s with %s: got %v, want %v", name, password, err, want)
	}
}

func wantLog(t *testing.T, host *fakeHost, secret string, phrases ...string) {
	t.Helper()
	log := host.log.String()
	for _, phrase := range phrases {
		if !strings.Contains(log, phrase) {
			t.Errorf("no %q in the log:\n%s", phrase, log)
		}
	}
	if strings.Contains(log+host.everCommitted(), secret) {
		t.Errorf("the password is in the log or the state:\n%s", log)
	}
}

func generated(t *testing.T, host *fakeHost) (name, password string) {
	t.Helper()
	info, err := os.Stat(host.file())
	must(t, err)
	if info.Mode().Perm() != 0o600 {
		t.Errorf("the file's mode is %v", info.Mode())
	}
	raw, err := os.ReadFile(host.file())
	must(t, err)
	var fields map[string]string
	must(t, json.Unmarshal(raw, &fields))
	return fields["username"], fields["password"]
}

func wantNoFile(t *testing.T, host *fakeHost) {
	t.Helper()
	if _, err := os.Stat(host.file()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the credentials file should be absent: %v", err)
	}
}

func TestRootAcrossStarts(t *testing.T) {
	host := newHost(t)
	b := host.start(t, BuiltinConfig{})
	name, first := generated(t, host)
	if name != "galgo" || len(first) < 20 {
		t.Fatalf("generated %q and %q", name, first)
	}
	wantLogin(t, b, "galgo", first, nil)
	wantLog(t, host, first, host.file())

	b = host.start(t, BuiltinConfig{})
	wantLogin(t, b, "galgo", first, nil)
	wantLog(t, host, first, "the generated one applies", host.file(), "GALGO_ROOT_PASSWORD")

	restart := func(settings BuiltinConfig) {
		host.wantCommit(t, revokes(module.Revocation{UserID: rootID}), func() (err error) {
			b, err = host.tryStart(t, settings)
			return err
		})
	}
	restart(BuiltinConfig{RootUsername: "admin"})
	if name, password := generated(t, host); name != "admin" || password != first {
		t.Errorf("after a rename, the file has %q and %q", name, password)
	}
	wantLogin(t, b, "admin", first, nil)
	wantLogin(t, b, "galgo", first, module.ErrNotMine)

	earlier := b
	restart(BuiltinConfig{RootPassword: "hunter2"})
	wantLogin(t, b, "admin", "hunter2", nil)
	wantLogin(t, earlier, "admin", first, module.ErrBadCredential)
	wantLog(t, host, "hunter2", "password replaced the stored one")
	wantNoFile(t, host)

	host.beforeCommit = func() error { return errors.New("nothing should change") }
	for settings, phrase := range map[BuiltinConfig]string{
		{}: "the stored one applies",
		{RootUsername: "admin", RootPassword: "hunter2"}: "the configured root password applies",
	} {
		wantLogin(t, host.start(t, settings), "admin", "hunter2", nil)
		wantLog(t, host, "hunter2", phrase)
	}
}

func TestStartAfterAFailedFirstStart(t *testing.T) {
	for _, configured := range []string{"", "hunter2"} {
		host := newHost(t)
		full := errors.New("disk full")
		host.beforeCommit = func() error {
			generated(t, host) // The file must be there before the hash is.
			return full
		}
		if _, err := host.tryStart(t, BuiltinConfig{}); !errors.Is(err, full) {
			t.Fatalf("got %v", err)
		}
		b := host.start(t, BuiltinConfig{RootPassword: module.Secret(configured)})
		password := configured
		if configured == "" {
			_, password = generated(t, host)
		} else {
			wantNoFile(t, host)
		}
		wantLogin(t, b, "galgo", password, nil)
	}
}

func TestNoHashIsStoredWithoutTheFile(t *testing.T) {
	host := newHost(t)
	must(t, os.Remove(host.dir))
	if _, err := host.tryStart(t, BuiltinConfig{}); err == nil || len(host.entries) > 0 {
		t.Errorf("got %v and %d entries", err, len(host.entries))
	}
}

func TestAnotherNodeCreatesRootFirst(t *testing.T) {
	host := newHost(t)
	other := host.peer(t)
	host.beforeCommit = func() error {
		other.start(t, BuiltinConfig{})
		return nil
	}
	b := host.start(t, BuiltinConfig{})
	_, password := generated(t, other)
	wantLogin(t, b, "galgo", password, nil)
	wantNoFile(t, host)
}

func TestRootChangesItself(t *testing.T) {
	host := newHost(t)
	b := host.start(t, BuiltinConfig{})
	_, first := generated(t, host)

	must(t, b.UpdateUser(t.Context(), byID(rootID), module.UserUpdate{Name: "admin", BySelf: true}))
	if name, password := generated(t, host); name != "admin" || password != first {
		t.Errorf("after a rename, the file has %q and %q", name, password)
	}
	must(t, b.ChangePassword(t.Context(), named("admin"), module.Secret(first), "hunter2"))
	wantNoFile(t, host)
	wantLog(t, host, "hunter2", "the root password was changed, and the stored one applies")

	wantLogin(t, host.start(t, BuiltinConfig{}), "admin", "hunter2", nil)
	wantLog(t, host, "hunter2", "the stored one applies")
	wantNoFile(t, host)
}

func TestSettingsUndoRootsChanges(t *testing.T) {
	host := newHost(t)
	settings := BuiltinConfig{RootUsername: "boss", RootPassword: "hunter2"}
	b := host.start(t, settings)
	token := createToken(t, b, rootID, module.Token{Name: "deploy"})
	must(t, b.UpdateUser(t.Context(), byID(rootID), module.UserUpdate{Name: "admin", BySelf: true}))
	must(t, b.ChangePassword(t.Context(), byID(rootID), "hunter2", "hunter3"))
	wantLogin(t, b, "admin", "hunter3", nil)
	wantLog(t, host, "hunter", "undo that unless root_username", "undo that unless GALGO_ROOT_PASSWORD")

	// Nobody may take the name that the next start needs.
	_, err := b.CreateUser(t.Context(), module.User{Name: "boss"}, "hunter4")
	wantError(t, err, wire.StatusUserExists)

	b = host.start(t, settings)
	wantLog(t, host, "hunter", "password replaced the stored one", "username replaced the stored one", "tokens_kept=1")
	wantLogin(t, b, "boss", "hunter2", nil)
	wantTokenLogin(t, b, token, nil)
}

func TestRootUsernameOfAnotherUser(t *testing.T) {
	host, b := startWith(t, "alice")
	if _, err := host.tryStart(t, BuiltinConfig{RootUsername: "alice"}); err == nil || !strings.Contains(err.Error(), `"alice" is another user's name`) {
		t.Errorf("got %v", err)
	}
	wantLogin(t, b, "alice", "hunter2", nil)
	wantLogin(t, b, "galgo", "hunter2", nil)
}

func TestAuthenticate(t *testing.T) {
	host := newHost(t)
	b := host.start(t, BuiltinConfig{RootPassword: "hunter2"})
	_, err := b.CreateUser(t.Context(), module.User{Name: "idle"}, "hunter2")
	must(t, err)
	wantLogin(t, b, "idle", "hunter2", nil) // This is remembered.
	must(t, b.UpdateUser(t.Context(), named("idle"), module.UserUpdate{Status: wire.UserInactive}))
	token := createToken(t, b, rootID, module.Token{Name: "deploy"})

	var costs []uint32
	b.passwords.matches = func(hash passwordHash, password module.Secret) bool {
		costs = append(costs, hash.memoryKiB*hash.passes)
		return hash.matches(password)
	}
	oneHash := []uint32{7168 * 5}
	host.lists = 0
	for _, test := range []struct {
		kind                module.CredentialKind
		name, secret, proof string
		err                 error
		costs               []uint32
	}{
		{module.CredentialPassword, "galgo", "hunter2", "password", nil, oneHash},
		{module.CredentialPassword, "galgo", "hunter3", "", module.ErrBadCredential, oneHash},
		{module.CredentialPassword, "galgo", "", "", module.ErrBadCredential, oneHash},
		{module.CredentialPassword, "idle", "hunter2", "", module.ErrBadCredential, oneHash},
		{module.CredentialPassword, "Galgo", "hunter2", "", module.ErrNotMine, oneHash},
		{module.CredentialPassword, "", "hunter2", "", module.ErrNotMine, oneHash},
		{module.CredentialPassword, strings.Repeat("\xff", 255), "hunter2", "", module.ErrNotMine, oneHash},
		{module.CredentialPassword, "galgo", "hunter2", "password", nil, nil},
		{module.CredentialOperator, "galgo", "", "operator", nil, nil},
		{module.CredentialOperator, "idle", "", "", module.ErrBadCredential, nil},
		{module.CredentialOperator, "", "", "", module.ErrNotMine, nil},
		{module.CredentialToken, "", string(token), "token:deploy", nil, nil},
		{module.CredentialToken, "", digestOf(token), "", module.ErrNotMine, nil},
		{module.CredentialToken, "galgo", "hunter2", "", module.ErrNotMine, nil},
		{0, "galgo", "", "", module.ErrNotMine, nil},
	} {
		costs = nil
		var want module.Principal
		if test.err == nil {
			want = module.Principal{Name: "galgo", Grants: []module.Grant{{Rights: wire.AllRights}}, Proof: test.proof}
		}
		got, err := b.Authenticate(t.Context(), module.Credential{Kind: test.kind, Username: test.name, Secret: module.Secret(test.secret)})
		if !errors.Is(err, test.err) || !reflect.DeepEqual(got, want) || !slices.Equal(costs, test.costs) {
			t.Errorf("%+v: got %+v, %v, at costs %v", test, got, err, costs)
		}
	}
	if host.lists > 0 {
		t.Errorf("logins listed the store %d times", host.lists)
	}
}

// storedHash is of "hunter2", and was made by another implementation of argon2id.
const storedHash = "$argon2id$v=19$m=7168,t=5,p=1$bNMteXluWKUsB7gWugKN9g$QcgYqWS5MNK1qp+sosFqZ1A5d3GuJSeMB8MACcMOVU4"

func TestStoredRecords(t *testing.T) {
	record := func(hash string) string {
		return `{"format":1,"id":0,"name":"admin","password_hash":"` + hash + `"}`
	}
	hostWith := func(value string) *fakeHost {
		host := newHost(t)
		host.put("user/0000000000", value)
		host.put("name/admin", "0")
		return host
	}
	wantLogin(t, hostWith(record(storedHash)).start(t, BuiltinConfig{}), "admin", "hunter2", nil)

	for value, want := range map[string]string{
		`{"format":2,"password_hash":{}}`:                          "run a newer Galgo",
		`{"format":1,"name":"admin"}`:                              "damaged",
		strings.Replace(record(storedHash), `"id":0`, `"id":7`, 1): "damaged",
		`{"form`: "damaged",
		record(strings.Replace(storedHash, "argon2id", "argon2i", 1)):  "damaged",
		record(strings.Replace(storedHash, "m=7168", "m=99999999", 1)): "damaged",
		record(strings.Replace(storedHash, "t=5", "t=0", 1)):           "damaged",
		record(storedHash[:strings.LastIndex(storedHash, "$")+1]):      "damaged",
	} {
		if _, err := hostWith(value).tryStart(t, BuiltinConfig{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", value, err, want)
		}
	}
}

func TestValidate(t *testing.T) {
	text := func(length int) string { return strings.Repeat("x", length) }
	for settings, valid := range map[BuiltinConfig]bool{
		{}: true,
		{RootUsername: text(3), RootPassword: module.Secret(text(3))}:    true,
		{RootUsername: text(50), RootPassword: module.Secret(text(100))}: true,
		{RootUsername: text(2)}:                  false,
		{RootUsername: text(51)}:                 false,
		{RootUsername: "caf\xE9"}:                false,
		{RootPassword: module.Secret(text(2))}:   false,
		{RootPassword: module.Secret(text(101))}: false,
	} {
		if err := settings.Validate(); (err == nil) != valid {
			t.Errorf("%q and %d bytes: got %v", settings.RootUsername, len(settings.RootPassword), err)
		}
	}
}
