// Package config turns HCL files, GALGO_* variables and flags into the
// checked settings of a broker.
//
// [Load] reads those sources. A program that embeds a broker may write a
// [Config] in Go instead; [Config.Resolve] completes and checks either kind.
package config

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/sdk/module"
)

// Config is everything that a broker is told at its start. A field left at
// zero takes its default.
type Config struct {
	// DataDir holds all that the broker stores. The default is "galgo-data".
	DataDir string `setting:"data_dir" help:"Holds all that the broker stores."`
	// Node says which node of a cluster's roster this broker is.
	Node string `setting:"node" help:"Which node of the cluster's roster this broker is."`
	// LogLevel is trace, debug, info (the default), warn or error.
	LogLevel string `setting:"log_level" help:"One of trace, debug, info, warn and error."`
	// LogFormat is text (the default) or json.
	LogFormat string `setting:"log_format" help:"Either text, or json for one object on each line."`
	Kernel    Kernel `setting:"kernel" help:"Sizes the kernel. None of it affects stored data."`
	Topics    Topics `setting:"topics" help:"The defaults of new topics, by option key."`
	// Modules are the instances to run, in the order of their blocks.
	Modules []Module
	// Resources are the stream, topic and user blocks.
	Resources Resources
	// Skipped is what [Sources.Offline] went without. A broker refuses a Config
	// that has any.
	Skipped []Skip
	// Logger is for embedders. If nil, logs go to standard error, at LogLevel and in LogFormat.
	Logger hclog.Logger
}

// Kernel sizes the kernel. None of it affects stored data.
type Kernel struct {
	Shards Shards `setting:"shards" help:"A shard for each usable CPU, or a number from 1 to 1024. It may change between starts."`
	// OpenSegments is how many sealed segments stay open. The default is 1024.
	OpenSegments int `setting:"open_segments" help:"How many sealed segments stay open; at least 1."`
}

// Module is one instance of a module: one block of a configuration file.
type Module struct {
	Kind module.Kind
	// Name is the block's first label, which names the module.
	Name string
	// Instance is the block's optional second label.
	Instance string
	// User is whose rights the clients of a transport with no login have.
	User string
	// Plugin runs the module in a child process. Nil runs it in the broker.
	Plugin *Plugin
	// Tiering says how the broker uses a tiering module. Nil means the defaults.
	Tiering *Tiering
	// Settings are the module's own, taken as they are. Nil means its defaults.
	Settings module.Config
}

// ID returns a name such as "transport.tcp" or "transport.tcp.public". In a
// resolved Config it is unique, and safe as the name of a directory.
func (m Module) ID() string {
	id := string(m.Kind) + "." + m.Name
	if m.Instance != "" {
		id += "." + m.Instance
	}
	return id
}

// Default returns the settings of a broker that is told nothing. It lists no
// modules; [Config.Resolve] adds the implied ones.
func Default() Config {
	return Config{
		DataDir:   "galgo-data",
		LogLevel:  "info",
		LogFormat: "text",
		Kernel:    Kernel{OpenSegments: 1024},
		Topics:    defaultTopics,
	}
}

// Shards is a number of shards, from 1 to 1024. Zero is written "numa:auto"
// and gives a shard to each usable CPU.
type Shards int

const (
	autoShards = "numa:auto"
	maxShards  = 1024
)

var errShards = fmt.Errorf("must be %q or a whole number from 1 to %d", autoShards, maxShards)

func (s Shards) String() string {
	if s == 0 {
		return autoShards
	}
	return strconv.Itoa(int(s))
}

// MarshalText returns s as a file spells it.
func (s Shards) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText accepts "numa:auto" or a number from 1 to 1024.
func (s *Shards) UnmarshalText(text []byte) error {
	word := strings.TrimSpace(string(text))
	if word == autoShards {
		*s = 0
		return nil
	}
	count, err := strconv.Atoi(word)
	if err != nil || count < 1 || count > maxShards {
		return fmt.Errorf("%w, not %q", errShards, word)
	}
	*s = Shards(count)
	return nil
}
