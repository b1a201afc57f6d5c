package auth

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// maxAttempts bounds the retries of a write that other nodes keep beating.
const maxAttempts = 32

var errContended = fmt.Errorf("other writers kept changing the users: %w", wire.StatusNotAccepted)

// write runs attempt, which reads and then commits, until it meets no
// conflict. This node's writers take turns, or a burst of them would all
// reach for the same free id.
func (b *builtin) write(ctx context.Context, attempt func() error) error {
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for range maxAttempts {
		if err := attempt(); !errors.Is(err, module.ErrConflict) {
			return err
		}
	}
	return errContended
}

const maxStartTries = 4

// writeAtStart repeats attempt, which reads and then commits. The nodes of a
// cluster race to make the same write as they start, and may meet an election.
func writeAtStart(attempt func() error) (err error) {
	for range maxStartTries {
		err = attempt()
		if !errors.Is(err, module.ErrConflict) && !errors.Is(err, wire.StatusOutcomeUnknown) && !errors.Is(err, wire.StatusNotAccepted) {
			break
		}
	}
	return err
}

// edit stores what alter makes of a user's record. It commits even if that is
// nothing new, since the commit carries the request's receipt.
func (b *builtin) edit(ctx context.Context, who wire.Identifier, alter func(row *user, sessions *module.Change) error) error {
	return b.write(ctx, func() error {
		before, err := b.table().find(ctx, who)
		if err != nil {
			return err
		}
		after := before
		after.Tokens = slices.Clone(before.Tokens)
		var sessions module.Change
		if err := alter(&after, &sessions); err != nil {
			return err
		}
		return b.table().replace(ctx, &before, &after, sessions)
	})
}

// whenFull gives the store's own bound the status that a client expects.
func whenFull(err error, status wire.Status) error {
	if errors.Is(err, module.ErrStateFull) {
		return fmt.Errorf("%w: %w", status, err)
	}
	return err
}
