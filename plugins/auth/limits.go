package auth

import (
	"fmt"
	"unicode/utf8"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// The largest record that these allow fits in one value of the state store.
const (
	maxUsers  = 10_000
	maxGrants = 2048
	maxTokens = 100
)

var errTooManyGrants = fmt.Errorf("a user may have up to %d grants: %w", maxGrants, wire.StatusInvalidCommand)

// textRule is the protocol's bound on a piece of UTF-8, in bytes.
type textRule struct {
	shortest, longest int
}

var (
	usernameRule  = textRule{3, 50}
	passwordRule  = textRule{3, 100}
	tokenNameRule = textRule{3, 30}
)

func (r textRule) allows(text string) bool {
	return len(text) >= r.shortest && len(text) <= r.longest && utf8.ValidString(text)
}
