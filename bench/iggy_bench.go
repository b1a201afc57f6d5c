package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/galgo-mq/galgo/internal/bench/load"
	"github.com/galgo-mq/galgo/internal/bench/rig"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// toolTopic names where iggy-bench has one of its clients write and read.
func toolTopic(client int) wire.TopicRef {
	return wire.TopicRef{Stream: wire.Identifier{Name: fmt.Sprintf("bench-stream-%d", client+1)}, Topic: wire.Identifier{Name: "topic-1"}}
}

// underIggyBench creates the topics itself, as the tool cannot give either
// broker all its options for durability. Every server gets the same number of batches.
func (r *run) underIggyBench(l namedLoad) turn {
	batches := max(min(int64(l.toolBatches*r.duration.Seconds()), l.BatchesEach(r.volume)), 2)
	return func(ctx context.Context, s *server) ([]measurement, error) {
		err := s.eachToolTopic(ctx, l.Clients, func(admin *lockstep, ref wire.TopicRef) error {
			return admin.createTopic(ref, s.options(l.Durability))
		})
		if err != nil {
			return nil, err
		}
		written, err := r.toolWrites(ctx, s, l, batches)
		if err != nil {
			return nil, err
		}
		taken := []measurement{written}
		if l.Durability != persisted {
			read, err := r.runTool(ctx, s, l.name+" read", l.Shape, batches, "pinned-consumer", "--consumers")
			if err != nil {
				return nil, err
			}
			taken = append(taken, read)
		}
		return taken, s.eachToolTopic(ctx, l.Clients, func(admin *lockstep, ref wire.TopicRef) error {
			return admin.call(wire.CommandDeleteStream, &ref.Stream, nil)
		})
	}
}

// toolWrites also asks the server what it has stored.
func (r *run) toolWrites(ctx context.Context, s *server, l namedLoad, batches int64) (measurement, error) {
	args := []string{"pinned-producer", "--producers"}
	warms := l.Clients >= crowd.Clients
	if warms { // or else the first clients would be timed while the server checks the others' passwords
		args = append([]string{"--warmup-time", "700ms"}, args...)
	}
	m, err := r.runTool(ctx, s, l.name+" write", l.Shape, batches, args...)
	if err != nil {
		return m, err
	}
	var stored uint64
	err = s.eachToolTopic(ctx, l.Clients, func(admin *lockstep, ref wire.TopicRef) error {
		var details wire.TopicDetails
		if err := admin.call(wire.CommandGetTopic, &ref, &details); err != nil {
			return err
		}
		stored += details.Messages
		if sent := uint64(batches) * uint64(l.Batch); details.Messages < sent || details.Messages > sent && !warms {
			return fmt.Errorf("%v has %d messages, of %d sent", ref.Stream, details.Messages, sent)
		}
		return nil
	})
	if err == nil {
		m.ServerCPU *= float64(m.Messages) / float64(stored) // which the warm-up shared
	}
	return m, err
}

func (s *server) eachToolTopic(ctx context.Context, clients int, do func(*lockstep, wire.TopicRef) error) error {
	admin, err := s.logIn(ctx)
	if err != nil {
		return err
	}
	defer admin.close()
	for client := range clients {
		if err := do(admin, toolTopic(client)); err != nil {
			return err
		}
	}
	return nil
}

// runTool runs iggy-bench on this process's CPU. kind ends with the flag for its number of clients.
func (r *run) runTool(ctx context.Context, s *server, name string, shape load.Shape, batches int64, kind ...string) (measurement, error) {
	dir, err := os.MkdirTemp(r.scratch, "tool-")
	if err != nil {
		return measurement{}, err
	}
	defer os.RemoveAll(dir)
	clients := strconv.Itoa(shape.Clients)
	args := append([]string{
		"--username", user, "--password", s.password, "--reuse-streams", "--message-size", strconv.Itoa(shape.Size),
		"--messages-per-batch", strconv.Itoa(shape.Batch), "--message-batches", strconv.FormatInt(batches, 10),
	}, kind...)
	args = append(args, clients, "--streams", clients, "tcp", "--server-address", s.address, "--nodelay", "output", "--output-dir", dir)

	m, err := s.measure(ctx, name, func() (load.Pass, error) {
		var output tail
		tool, err := rig.Start(ctx, rig.Command{Program: r.iggyBench, Args: args, Env: []string{"RUST_LOG=warn"}, Dir: dir, Log: &output})
		if err != nil {
			return load.Pass{}, err
		}
		if err := tool.Wait(ctx); err != nil {
			return load.Pass{}, fmt.Errorf("iggy-bench: %w; its output ends:\n%s", err, &output)
		}
		return readToolReport(dir, batches*int64(shape.Batch*shape.Clients))
	})
	m.LoadCPU = 0 // the tool's is not known apart from that of its reports
	return m, err
}

// readToolReport takes the rate from the slowest client's time. The tool's own
// total adds up the clients' rates, which rewards serving them unevenly.
// Latencies are the tool's: the mean of the clients' percentiles.
func readToolReport(dir string, wantMessages int64) (load.Pass, error) {
	files, _ := fs.Glob(os.DirFS(dir), "*/report.json")
	if len(files) != 1 {
		return load.Pass{}, errors.New("iggy-bench left no report")
	}
	text, err := os.ReadFile(filepath.Join(dir, files[0]))
	if err != nil {
		return load.Pass{}, err
	}
	var report struct {
		Clients []struct {
			Summary struct {
				Seconds  float64 `json:"total_time_secs"`
				Messages int64   `json:"total_messages"`
				P50      float64 `json:"p50_latency_ms"`
				P99      float64 `json:"p99_latency_ms"`
				P999     float64 `json:"p999_latency_ms"`
			} `json:"summary"`
		} `json:"individual_metrics"`
	}
	if err := json.Unmarshal(text, &report); err != nil {
		return load.Pass{}, fmt.Errorf("iggy-bench's report: %w", err)
	}
	var pass load.Pass
	seconds, toMeanMicros := 0.001, 1000/float64(len(report.Clients)) // it rounds times to a millisecond
	for _, client := range report.Clients {
		s := client.Summary
		seconds = max(seconds, s.Seconds)
		pass.Messages += s.Messages
		pass.P50 += s.P50 * toMeanMicros
		pass.P99 += s.P99 * toMeanMicros
		pass.P999 += s.P999 * toMeanMicros
	}
	if pass.Messages != wantMessages {
		return load.Pass{}, fmt.Errorf("iggy-bench moved %d messages, not %d", pass.Messages, wantMessages)
	}
	pass.Rate = float64(pass.Messages) / seconds
	return pass, nil
}
