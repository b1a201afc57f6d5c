package shape

import (
	"testing"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// After an upgrade, a repeat must still match the digest that its partition stored.
func TestTheDigestKeepsItsForm(t *testing.T) {
	batch := Batch{Keyed: true}
	if err := batch.ReadJSON([]byte(`{"partitioning":{"kind":"messages_key","value":"aw=="},"messages":[{"id":5,"payload":"YQ==","user_headers":"Yg=="},{"payload":"Yw=="}]}`)); err != nil {
		t.Fatal(err)
	}
	if _, err := batch.Wire(wire.TopicRef{}); err != nil || batch.Digest() != 0xcc9374468593ebb5 {
		t.Errorf("the digest is %#x (%v)", batch.Digest(), err)
	}
}
