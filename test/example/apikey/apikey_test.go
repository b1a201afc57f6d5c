package apikey_test

import (
	"testing"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/moduletest"
	"github.com/galgo-mq/galgo/sdk/wire"

	"github.com/galgo-mq/galgo/test/example/apikey"
)

var settings = &apikey.Config{Key: "sixteen-bytes-ok", ActAs: "guest"}

func TestContract(t *testing.T) {
	moduletest.Check(t, brokertest.Launch, apikey.Factory(), settings)
}

func TestLogin(t *testing.T) {
	b := brokertest.Start(t, brokertest.Run(apikey.Factory(), settings))
	guest, err := b.Client().CreateUser(t.Context(), wire.CreateUser{Name: "guest", Password: "unused"})
	if err != nil {
		t.Fatal(err)
	}
	if me, err := b.Client(client.Token("sixteen-bytes-ok")).Me(t.Context()); err != nil || me.UserID != guest.ID {
		t.Errorf("got user %d and %v, want user %d", me.UserID, err, guest.ID)
	}
}
