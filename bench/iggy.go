package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"path/filepath"
	"time"

	"github.com/galgo-mq/galgo/internal/bench/rig"
)

// startIggy runs Iggy on plain TCP alone, and otherwise with its defaults for the CPUs that it gets.
func (r *run) startIggy(ctx context.Context, dir string) (*server, error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &server{dir: dir, address: free.Addr().String(), password: rand.Text(), options: iggyOptions}
	_ = free.Close()
	env := []string{
		"IGGY_SYSTEM_PATH=" + filepath.Join(dir, "data"), "IGGY_TCP_ADDRESS=" + s.address,
		"IGGY_HTTP_ENABLED=false", "IGGY_QUIC_ENABLED=false", "IGGY_WEBSOCKET_ENABLED=false",
		"IGGY_ROOT_USERNAME=" + user, "IGGY_ROOT_PASSWORD=" + s.password,
	}
	if r.oneCore != nil { // or else it pins a shard to each CPU of the machine
		env = append(env, "IGGY_SYSTEM_SHARDING_CPU_ALLOCATION=1", "IGGY_SYSTEM_SHARDING_PIN_CORES=false")
	}
	var output tail
	s.process, err = rig.Start(ctx, rig.Command{Program: r.iggyServer, Dir: dir, CPUs: r.oneCore, Log: &output, Env: env})
	if err != nil {
		return nil, err
	}
	if err := s.awaitLogin(ctx); err != nil {
		s.process.Kill()
		return nil, fmt.Errorf("iggy-server did not start: %w; its output ends:\n%s", err, &output)
	}
	return s, nil
}

// iggyOptions needs both: Iggy syncs only when it writes, and by default it
// writes once it holds 1,024 messages.
func iggyOptions(durability string) map[string]string {
	if durability == persisted {
		return map[string]string{"enforce_fsync": "true", "messages_required_to_save": "1"}
	}
	return nil
}

func (s *server) awaitLogin(ctx context.Context) error {
	for start := time.Now(); ; {
		admin, err := s.logIn(ctx)
		if err == nil {
			admin.close()
		}
		if err == nil || time.Since(start) > time.Minute {
			return err
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-s.process.Ended():
			return err
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// tail keeps the end of a program's output, to explain a failure once it has ended.
type tail struct{ text []byte }

func (t *tail) Write(b []byte) (int, error) {
	const kept = 2000
	t.text = append(t.text, b...)
	t.text = t.text[max(len(t.text)-kept, 0):]
	return len(b), nil
}

func (t *tail) String() string { return string(bytes.TrimSpace(t.text)) }
