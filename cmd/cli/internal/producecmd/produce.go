package producecmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/galgo-mq/galgo/cmd/cli/internal/lines"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// settleTimeout is how long lines under way get for their outcomes, once a
// signal or a failure has ended the reading.
const settleTimeout = 5 * time.Second

// production is one run of produce.
type production struct {
	producer *client.Producer
	input    *input
	composer *composer
	result   tally
	stop     context.CancelCauseFunc
}

// run sends the input until it ends, a line fails or ctx is done. Its error
// accounts for every line that was not acknowledged.
func (p *production) run(ctx context.Context) error {
	ctx, p.stop = context.WithCancelCause(ctx)
	defer p.stop(nil)
	// A read of standard input cannot be interrupted, so it may be left behind.
	fed := make(chan error, 1)
	go func() { fed <- p.feed(ctx) }()
	var cutShort error
	select {
	case cutShort = <-fed:
	case <-ctx.Done():
		cutShort = context.Cause(ctx)
	}

	settling, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(settleTimeout, giveUp) })()
	_ = p.producer.Close(settling) // every outcome goes to the tally
	return p.result.problems(cutShort)
}

func (p *production) feed(ctx context.Context) error {
	read := p.feedLines
	if p.composer.whole {
		read = p.feedWhole
	}
	for file, name := range p.input.names {
		switch err := p.input.with(name, func(in io.Reader) error { return read(ctx, file, in) }); {
		case err == nil:
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case name != standardInput:
			return fmt.Errorf("%s: %w", name, err)
		default:
			return err
		}
	}
	return nil
}

func (p *production) feedLines(ctx context.Context, file int, in io.Reader) error {
	reader := lines.NewReader(in, p.composer.raw, p.composer.maxLineSize())
	for at := (place{file, 1}); ; at.line++ {
		switch line, err := reader.Next(); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case p.composer.isBlank(line):
			p.result.skipped.Add(1)
		default:
			if err := p.send(ctx, at, line); err != nil {
				return fmt.Errorf("line %d: %w", at.line, err)
			}
		}
	}
}

func (p *production) feedWhole(ctx context.Context, file int, in io.Reader) error {
	switch content, err := io.ReadAll(io.LimitReader(in, wire.MaxPayloadSize+1)); {
	case err != nil:
		return err
	case len(content) == 0:
		return errors.New("the input is empty, which a message cannot be")
	case len(content) > wire.MaxPayloadSize:
		return fmt.Errorf("the input is longer than %d bytes, the most that a message holds; split it", wire.MaxPayloadSize)
	default:
		return p.send(ctx, place{file: file}, content)
	}
}

func (p *production) send(ctx context.Context, at place, text []byte) error {
	message, err := p.composer.compose(text)
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return p.producer.Produce(ctx, message, func(outcome client.Outcome) {
		if p.result.record(at, outcome.Err); outcome.Err != nil {
			p.stop(errLineFailed)
		}
	})
}
