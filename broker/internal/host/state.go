package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/store"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// The bounds of one change.
const (
	maxKeySize    = 255
	maxValueSize  = 256 << 10
	maxChangeSize = 2 << 20
)

// state is an instance's [module.StateStore].
type state struct {
	instance *Instance
}

var errNotStarted = errors.New("a module has no state before its Start")

func (s *state) store(ctx context.Context) (*store.Store, error) {
	if opened := s.instance.services.Dispatcher.Store; opened != nil {
		return opened, ctx.Err()
	}
	return nil, errNotStarted
}

func (s *state) Get(ctx context.Context, key string) (module.Entry, error) {
	opened, err := s.store(ctx)
	if err != nil {
		return module.Entry{}, err
	}
	return opened.Catalog.Entry(s.instance.Config.ID(), key), nil
}

func (s *state) List(ctx context.Context, prefix string) ([]module.Entry, error) {
	opened, err := s.store(ctx)
	if err != nil {
		return nil, err
	}
	return opened.Catalog.Entries(s.instance.Config.ID(), prefix), nil
}

func (s *state) Commit(ctx context.Context, change module.Change) (uint64, error) {
	opened, err := s.store(ctx)
	if err != nil {
		return 0, err
	}
	receipt := store.ReceiptIn(ctx)
	command, err := s.command(change, receipt)
	if err != nil {
		return 0, err
	}
	outcome, err := opened.NewCaller().Commit(command)
	if receipt != nil {
		receipt.Outcome = outcome
	}
	switch {
	case err != nil:
		return 0, err
	case outcome.Repeat:
		return 0, wire.StatusAlreadyApplied
	case outcome.Status == catalog.StateConflict:
		return 0, module.ErrConflict
	case outcome.Status == catalog.StateFull:
		return 0, module.ErrStateFull
	case outcome.Status != wire.StatusOK:
		return 0, outcome.Status
	}
	return outcome.Op, nil
}

func (s *state) command(change module.Change, receipt *store.Receipt) (*catalog.Command, error) {
	write := &catalog.WriteState{Module: s.instance.Config.ID(), RevokeAll: change.RevokeAll}
	command, keys := &catalog.Command{WriteState: write}, map[string]bool{}
	if receipt != nil {
		command.By = &receipt.By
	}
	for i, entry := range slices.Concat(change.Put, change.Delete) {
		switch {
		case entry.Key == "" || len(entry.Key) > maxKeySize || !utf8.ValidString(entry.Key):
			return nil, fmt.Errorf("the key %.40q must be 1 to %d bytes of UTF-8", entry.Key, maxKeySize)
		case keys[entry.Key]:
			return nil, fmt.Errorf("the key %q is in the change twice", entry.Key)
		case len(entry.Value) > maxValueSize:
			return nil, module.ErrStateFull
		}
		keys[entry.Key] = true
		one := catalog.StateWrite{Key: entry.Key, Version: entry.Version, Delete: i >= len(change.Put)}
		if !one.Delete {
			one.Value = entry.Value
		}
		write.Writes = append(write.Writes, one)
	}
	for _, principal := range change.Refresh {
		write.Refresh = append(write.Refresh, catalog.PrincipalOf(principal))
	}
	for _, revocation := range change.Revoke {
		one := catalog.Revocation{UserID: revocation.UserID, Proof: revocation.Proof}
		if revocation.SpareCaller && receipt != nil {
			one.Spare = receipt.By.Session
		}
		write.Revoke = append(write.Revoke, one)
	}
	// Values take a third more room in the command than in the change.
	if len(command.Encode()) > maxChangeSize*3/2 {
		return nil, module.ErrStateFull
	}
	return command, nil
}

func (s *state) Watch(ctx context.Context) <-chan struct{} {
	opened, _ := s.store(ctx)
	if opened == nil {
		return nil
	}
	return opened.Catalog.WatchState(ctx, s.instance.Config.ID())
}
