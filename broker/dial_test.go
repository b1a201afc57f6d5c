package broker_test

import (
	"errors"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/broker"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/plugins/auth"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestAnEmbeddersClientsHaveTheirUsersRights(t *testing.T) {
	b, err := broker.New(config.Config{DataDir: t.TempDir(), Logger: hclog.NewNullLogger()}, auth.Builtin())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = b.Stop(t.Context()) }()
	as := func(user string) *client.Client {
		c, err := client.New(client.Dialer(b.Dialer(user)), client.RetryTimeout(0))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { c.Close() })
		return c
	}
	if err := as("galgo").Ping(t.Context()); err == nil {
		t.Error("a broker that has not started answered")
	}
	if err := b.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	root := as("galgo")
	if _, err := root.CreateUser(t.Context(), wire.CreateUser{Name: "guest", Password: "unused"}); err != nil {
		t.Fatal(err)
	}
	if _, err := as("guest").CreateStream(t.Context(), "orders"); !errors.Is(err, wire.StatusUnauthorized) {
		t.Errorf("a user with no rights got %v", err)
	}
	for _, user := range []string{"", "nobody"} {
		if _, err := as(user).Me(t.Context()); err == nil {
			t.Errorf("the missing user %q logged in", user)
		}
	}
	if err := b.Stop(t.Context()); err != nil { // with clients still connected
		t.Fatal(err)
	}
	if err := root.Ping(t.Context()); err == nil {
		t.Error("a stopped broker answered")
	}
}
