package auth

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	rootID = 0
	// userFormat rises only when an older release would misread a record.
	userFormat = 1
)

// user is all that is stored of one user, as JSON. Its tokens and grants are
// inside it, so one version guards them all and none can outlive it.
type user struct {
	Format    int          `json:"format"`
	ID        uint32       `json:"id"`
	Name      string       `json:"name"`
	Password  passwordHash `json:"password_hash"`
	CreatedAt int64        `json:"created_at_micros"`
	Inactive  bool         `json:"inactive,omitzero"`
	// Grants is unused for the root user, which has every right.
	Grants []grant `json:"grants,omitzero"`
	Tokens []token `json:"tokens,omitempty"`

	// version is that of the entry that the record was read from.
	version uint64
}

// grant is a [module.Grant] as it is stored.
type grant struct {
	Stream uint64      `json:"stream,omitzero"`
	Topic  uint64      `json:"topic,omitzero"`
	Rights wire.Rights `json:"rights"`
}

type token struct {
	Name   string `json:"name"`
	Digest string `json:"sha256"`
	// ExpiresAt is 0 if it never does.
	ExpiresAt int64 `json:"expires_at_micros,omitzero"`
}

func decodeUser(entry module.Entry) (user, error) {
	var row user
	err := json.Unmarshal(entry.Value, &row)
	if err != nil {
		// A newer format may spell the other fields differently.
		var head struct {
			Format int `json:"format"`
		}
		if json.Unmarshal(entry.Value, &head) == nil {
			row.Format = head.Format
		}
	}
	switch {
	case row.Format > userFormat:
		return user{}, fmt.Errorf("the record %s is in format %d and this release reads up to %d; run a newer Galgo", entry.Key, row.Format, userFormat)
	case err != nil:
		return user{}, fmt.Errorf("the record %s is damaged: %w", entry.Key, err)
	case row.Format != userFormat || len(row.Password.key) == 0 || userKey(row.ID) != entry.Key:
		return user{}, fmt.Errorf("the record %s is damaged: a field is missing or wrong", entry.Key)
	}
	row.version = entry.Version
	return row, nil
}

func (u *user) encode() ([]byte, error) {
	u.Format = userFormat
	return json.Marshal(u)
}

func (u *user) describe() module.User {
	return module.User{ID: u.ID, Name: u.Name, CreatedAt: time.UnixMicro(u.CreatedAt), Inactive: u.Inactive, Grants: u.grants()}
}

func (u *user) principal(proof string) module.Principal {
	return module.Principal{UserID: u.ID, Name: u.Name, Grants: u.grants(), Proof: proof}
}

func (u *user) grants() []module.Grant {
	if u.ID == rootID {
		return []module.Grant{{Rights: wire.AllRights}}
	}
	return convertGrants[module.Grant](u.Grants)
}

// convertGrants keeps nil apart from empty, as clients can see the difference.
func convertGrants[To, From grant | module.Grant](from []From) []To {
	if from == nil {
		return nil
	}
	to := make([]To, len(from))
	for i := range from {
		to[i] = To(from[i])
	}
	return to
}
