package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/galgo-mq/galgo/internal/bench/load"
	"github.com/galgo-mq/galgo/internal/bench/rig"
)

const (
	idlePartition  = "idle partition"
	idleConnection = "idle connection"
)

type writer func(context.Context, *load.Fleet) (load.Pass, error)

func (r *run) writeFlatOut(shape load.Shape) writer {
	return func(ctx context.Context, f *load.Fleet) (load.Pass, error) {
		return f.Write(ctx, shape.BatchesEach(r.volume), r.duration)
	}
}

// flatOut reports the reads only if unsynced: they are the same either way.
func (r *run) flatOut(name string, shape load.Shape) turn {
	readName := name + " read"
	if shape.Durability == persisted {
		readName = ""
	}
	return r.onWarmMemory(shape, writeAndRead(shape, name+" write", readName, r.writeFlatOut(shape)))
}

// onWarmMemory readies the pages that a turn of large batches will fill.
func (r *run) onWarmMemory(shape load.Shape, take turn) turn {
	if shape.BatchBytes() < 100e3 {
		return take
	}
	return func(ctx context.Context, s *server) ([]measurement, error) {
		release, err := rig.WarmMemory(r.volume / 2 * 3)
		if err != nil {
			return nil, err
		}
		defer release()
		return take(ctx, s)
	}
}

// writeAndRead always reads back what it wrote. With no readName, that is only a check.
func writeAndRead(shape load.Shape, writeName, readName string, write writer) turn {
	return func(ctx context.Context, s *server) ([]measurement, error) {
		fleet, err := s.openFleet(ctx, topic, shape)
		if err != nil {
			return nil, err
		}
		defer fleet.Close()
		if shape.Partitions > 100 { // the making of a partition ends with its first sync, which also saves its names
			if err := rig.Rest(ctx, 1500*time.Millisecond); err != nil {
				return nil, err
			}
		}
		written, err := s.measure(ctx, writeName, func() (load.Pass, error) { return write(ctx, fleet) })
		if err != nil {
			return nil, err
		}
		taken := []measurement{written}
		if readName == "" {
			_, err = fleet.Read(ctx)
		} else {
			var read measurement
			read, err = s.measure(ctx, readName, func() (load.Pass, error) { return fleet.Read(ctx) })
			taken = append(taken, read)
		}
		if err != nil {
			return nil, err
		}
		return taken, s.topics.remove(ctx, topic)
	}
}

// idleCost divides a fresh server's growth among the clients or partitions of
// shape, each of which has written once. A small load comes first, so that
// what the first request of all costs is not counted.
func (r *run) idleCost(name string, shape load.Shape, rest time.Duration) turn {
	shape.Batch, shape.Size, shape.Durability = 1, 100, replicated
	return func(ctx context.Context, s *server) ([]measurement, error) {
		residentWith := func(topic string, shape load.Shape, rest time.Duration) (float64, error) {
			fleet, err := s.openFleet(ctx, topic, shape)
			if err != nil {
				return 0, err
			}
			defer fleet.Close()
			if err := rig.Rest(ctx, rest); err != nil {
				return 0, err
			}
			bytes, err := rig.Resident(s.process.PID())
			return float64(bytes), err
		}
		// This rest is for the memory of the password check to be returned.
		before, errBefore := residentWith("first", shapeOf(1, 1, 100, replicated), r.idleTime/4)
		after, errAfter := residentWith(topic, shape, rest)
		if err := errors.Join(errBefore, errAfter); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		each := (after - before) / float64(max(shape.Clients, shape.Partitions))
		return []measurement{{name, sample{KBEach: each / 1e3}}}, nil
	}
}
