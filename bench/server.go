package main

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/galgo-mq/galgo/internal/bench/load"
	"github.com/galgo-mq/galgo/internal/bench/rig"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	user   = "galgo"
	stream = "bench"
	topic  = "load"
)

// server is a running process, with all its files in dir.
type server struct {
	process                *rig.Process
	dir, address, password string
	topics                 topics
	// options are those that give a topic a durability.
	options func(durability string) map[string]string
	// program is empty for this one, and profiler is set only for a profiled round.
	program  string
	profiler *profiler
}

// topics is how our load generator uses a server.
type topics interface {
	create(ctx context.Context, name string, shape load.Shape) error
	channel(ctx context.Context, name string, shape load.Shape) (load.Channel, error)
	remove(ctx context.Context, name string) error
}

// launch starts a server that names its address, and speaks Galgo's protocol.
func (r *run) launch(ctx context.Context, dir, password string, c rig.Command) (*server, error) {
	c.Dir, c.Listeners, c.Log = dir, 1, r.log
	process, err := rig.Start(ctx, c)
	if err != nil {
		return nil, err
	}
	_, address, _ := strings.Cut(process.URLs[0], "://")
	s := &server{process: process, dir: dir, address: address, password: password, program: c.Program}
	s.topics = frameTopics{s}
	s.options = func(durability string) map[string]string { return map[string]string{"durability": durability} }
	return s, nil
}

// galgoOn leaves all but settings at the defaults. Only a file keeps the other
// transports from their ports.
func (r *run) galgoOn(program string, cpus []int, settings ...string) starter {
	return func(ctx context.Context, dir string) (*server, error) {
		file, password := filepath.Join(dir, "galgo.hcl"), rand.Text()
		if err := os.WriteFile(file, []byte(`transport "tcp" { listen = "127.0.0.1:0" }`), 0o600); err != nil {
			return nil, err
		}
		args := []string{"serve", "--config", file, "--data-dir", filepath.Join(dir, "data"), "--set", "log_level=warn"}
		for _, setting := range settings {
			args = append(args, "--set", setting)
		}
		env := []string{"GALGO_ROOT_PASSWORD=" + password, "XDG_STATE_HOME=" + dir, "TMPDIR=" + dir}
		return r.launch(ctx, dir, password, rig.Command{Program: program, Args: args, Env: env, CPUs: cpus})
	}
}

func (r *run) startFloor(ctx context.Context, dir string) (*server, error) {
	return r.launch(ctx, dir, "unchecked", rig.Command{Args: []string{floorMode, filepath.Join(dir, "data")}, CPUs: r.oneCore})
}

func (s *server) connect() (*client.Client, error) {
	return client.New(client.Seeds(s.address), client.Credentials(user, s.password), client.RetryTimeout(10*time.Second))
}

// openFleet creates a topic and connects its clients.
func (s *server) openFleet(ctx context.Context, name string, shape load.Shape) (*load.Fleet, error) {
	if err := s.topics.create(ctx, name, shape); err != nil {
		return nil, err
	}
	return load.Open(ctx, shape, func(ctx context.Context) (load.Channel, error) { return s.topics.channel(ctx, name, shape) })
}

type frameTopics struct{ *server }

func (s frameTopics) create(ctx context.Context, name string, shape load.Shape) error {
	admin, err := s.connect()
	if err != nil {
		return err
	}
	defer admin.Close()
	if _, err := admin.CreateStream(ctx, stream); err != nil && !errors.Is(err, wire.StatusStreamExists) {
		return err
	}
	_, err = admin.CreateTopic(ctx, stream, name, uint32(shape.Partitions), s.options(shape.Durability))
	return err
}

func (s frameTopics) channel(_ context.Context, name string, shape load.Shape) (load.Channel, error) {
	c, err := s.connect()
	if err != nil {
		return nil, err
	}
	return load.Frames(c, stream, name, shape)
}

func (s frameTopics) remove(ctx context.Context, name string) error {
	admin, err := s.connect()
	if err != nil {
		return err
	}
	defer admin.Close()
	return admin.DeleteTopic(ctx, stream, name)
}
