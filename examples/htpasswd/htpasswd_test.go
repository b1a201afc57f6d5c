package htpasswd_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/moduletest"
	"github.com/galgo-mq/galgo/sdk/plugin"
	"github.com/galgo-mq/galgo/sdk/wire"

	"example.com/htpasswd"
)

func TestMain(m *testing.M) {
	plugin.ServeIfChild(htpasswd.Factory())
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// line has the prefix that htpasswd writes.
func line(t *testing.T, name, password string) string {
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	check(t, err)
	return name + ":" + strings.Replace(string(hash), "$2a$", "$2y$", 1) + "\r\n"
}

func settingsWith(t *testing.T, content string) *htpasswd.Config {
	settings := &htpasswd.Config{File: filepath.Join(t.TempDir(), "users"), ActAs: "staff", SessionLifetime: time.Hour}
	check(t, os.WriteFile(settings.File, []byte(content), 0o600))
	return settings
}

func TestContract(t *testing.T) {
	moduletest.Check(t, brokertest.Launch, htpasswd.Factory(), settingsWith(t, ""))
}

func TestLoginCompiledIn(t *testing.T) { testLogin(t, htpasswd.Factory()) }
func TestLoginAsAPlugin(t *testing.T)  { testLogin(t, brokertest.InChild(t, htpasswd.Factory())) }

func testLogin(t *testing.T, factory module.Factory) {
	settings := settingsWith(t, "\uFEFF# staff\n\n"+line(t, "alpha", "first"))
	b := brokertest.Start(t, brokertest.Run(factory, settings))
	staff, err := b.Client().CreateUser(t.Context(), wire.CreateUser{Name: "staff", Password: "unused"})
	check(t, err)
	expect := func(name, password string, want bool) {
		t.Helper()
		me, err := b.Client(client.Credentials(name, password)).Me(t.Context())
		if (err == nil) != want || want && me.UserID != staff.ID {
			t.Errorf("%s with %q: got user %d and %v", name, password, me.UserID, err)
		}
	}
	expect("alpha", "first", true)
	expect("alpha", "wrong", false)
	expect("beta", "second", false)

	check(t, os.WriteFile(settings.File, []byte(line(t, "beta", "second")), 0o600))
	expect("alpha", "first", false)
	expect("beta", "second", true)
}

func TestABadFileStopsTheStart(t *testing.T) {
	good := line(t, "alpha", "first")
	for content, want := range map[string]string{
		good + "beta:$apr1$salt$hash\n": "users:2: want NAME:HASH",
		good + "beta\n":                 "users:2: want NAME:HASH",
		good + good:                     `users:2: "alpha" has an earlier line`,
		strings.Repeat("#", 1<<20+1):    "larger than 1 MiB",
	} {
		if _, err := brokertest.Launch(t, htpasswd.Factory(), settingsWith(t, content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
