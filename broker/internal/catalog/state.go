package catalog

import (
	"slices"
	"strings"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// maxStateBytes bounds one module's keys and values, with entryOverhead for each.
const (
	maxStateBytes = 64 << 20
	entryOverhead = 64
)

// moduleState is the key-value store of one module instance.
type moduleState struct {
	Entries map[string]entry `json:"entries"`
	Bytes   int              `json:"bytes"`
	// RevokedAt is the last command that refreshed or revoked its sessions.
	RevokedAt uint64 `json:"revoked_at,omitempty"`
}

type entry struct {
	Value   []byte `json:"value"`
	Version uint64 `json:"version"`
}

// Entry returns a module's entry, whose Version is 0 if there is none.
func (c *Catalog) Entry(instance, key string) module.Entry {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var found entry
	if state := c.modules[instance]; state != nil {
		found = state.Entries[key]
	}
	return module.Entry{Key: key, Value: found.Value, Version: found.Version}
}

// Entries returns a module's entries whose keys start with prefix, in key order.
func (c *Catalog) Entries(instance, prefix string) []module.Entry {
	var found []module.Entry
	c.mu.RLock()
	if state := c.modules[instance]; state != nil {
		for key, stored := range state.Entries {
			if strings.HasPrefix(key, prefix) {
				found = append(found, module.Entry{Key: key, Value: stored.Value, Version: stored.Version})
			}
		}
	}
	c.mu.RUnlock()
	slices.SortFunc(found, func(a, b module.Entry) int { return strings.Compare(a.Key, b.Key) })
	return found
}

// The refusals of a WriteState. The first leaves no receipt, so the module can
// try again under the same request.
const (
	StateConflict = wire.StatusNotAccepted
	StateFull     = wire.StatusOptionsTooLarge
)

// WriteState is a [module.Change]. No key is in it twice.
type WriteState struct {
	Module    string       `json:"module"`
	Writes    []StateWrite `json:"writes,omitempty"`
	Refresh   []Principal  `json:"refresh,omitempty"`
	Revoke    []Revocation `json:"revoke,omitempty"`
	RevokeAll bool         `json:"revoke_all,omitempty"`
}

// StateWrite sets or deletes a key that is at Version.
type StateWrite struct {
	Key     string `json:"key"`
	Version uint64 `json:"version,omitempty"`
	Value   []byte `json:"value,omitempty"`
	Delete  bool   `json:"delete,omitempty"`
}

// Revocation ends a user's sessions but Spare: all, or those with Proof.
type Revocation struct {
	UserID uint32 `json:"user_id"`
	Proof  string `json:"proof,omitempty"`
	Spare  uint64 `json:"spare,omitempty"`
}

func (w *WriteState) apply(t *transaction) wire.Status {
	state := t.modules[w.Module]
	if state == nil {
		state = &moduleState{Entries: map[string]entry{}}
	}
	bytes := state.Bytes
	for _, write := range w.Writes {
		old, exists := state.Entries[write.Key]
		if old.Version != write.Version {
			return StateConflict
		}
		if exists {
			bytes -= entryOverhead + len(write.Key) + len(old.Value)
		}
		if !write.Delete {
			bytes += entryOverhead + len(write.Key) + len(write.Value)
		}
	}
	if bytes > maxStateBytes {
		return StateFull
	}
	t.modules[w.Module], state.Bytes = state, bytes
	for _, write := range w.Writes {
		if delete(state.Entries, write.Key); !write.Delete {
			state.Entries[write.Key] = entry{write.Value, t.outcome.Op}
		}
	}
	t.notify(w.Module)
	if len(w.Refresh)+len(w.Revoke) > 0 || w.RevokeAll {
		state.RevokedAt = t.outcome.Op
		w.refresh(t)
		t.endWhere(func(s *Session) bool {
			if w.RevokeAll {
				return s.Auth == w.Module || s.Via == w.Module
			}
			return s.Auth == w.Module && slices.ContainsFunc(w.Revoke, func(r Revocation) bool { return r.reaches(t, s) })
		})
	}
	return wire.StatusOK
}

func (w *WriteState) refresh(t *transaction) {
	for _, s := range t.sessions {
		for _, refreshed := range w.Refresh {
			if holder := s.Principal(); s.Auth == w.Module && refreshed.UserID == holder.UserID {
				refreshed.Proof = holder.Proof
				s.principal.Store(&refreshed)
			}
		}
	}
}

func (r *Revocation) reaches(t *transaction, s *Session) bool {
	if spared := t.sessions[r.Spare]; spared != nil && (s == spared || s.Number == spared.Ticket) {
		return false
	}
	holder := s.Principal()
	return r.UserID == holder.UserID && (r.Proof == "" || r.Proof == holder.Proof)
}
