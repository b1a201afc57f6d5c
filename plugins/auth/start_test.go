package auth

import (
	"testing"

	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestAdoptingRulesOutlastsAnotherNodeAndAnElection(t *testing.T) {
	rules := []string{"* -> *"}
	for name, interfere := range map[string]func(*testing.T, *fakeHost) error{
		"another node is first":  func(t *testing.T, h *fakeHost) error { return adoptRules(t.Context(), h.peer(t), rules) },
		"there is no leader":     func(*testing.T, *fakeHost) error { return wire.StatusNotAccepted },
		"the outcome is unknown": func(*testing.T, *fakeHost) error { return wire.StatusOutcomeUnknown },
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			h.beforeCommit = func() error { return interfere(t, h) }
			must(t, adoptRules(t.Context(), h, rules))
			if len(h.commits) != 1 || !h.commits[0].RevokeAll {
				t.Errorf("got the commits %+v, want one that ends the sessions", h.commits)
			}
		})
	}
}
