package wire

import "time"

// NodeStatus is the JSON reply to CommandStatus.
type NodeStatus struct {
	Version    string    `json:"version"`
	StartedAt  time.Time `json:"started_at"`
	DataDir    string    `json:"data_dir"`
	Shards     int       `json:"shards"`
	Streams    int       `json:"streams"`
	Topics     int       `json:"topics"`
	Partitions int       `json:"partitions"`
	Sessions   int       `json:"sessions"`
	// Connections counts the streams of frames that are open now.
	Connections int            `json:"connections"`
	Modules     []ModuleStatus `json:"modules"`
	// Problems has a line for each thing that needs an operator, such as a
	// partition that cannot be opened.
	Problems []string `json:"problems"`
	// Metrics holds counters and gauges, by Prometheus name and labels.
	Metrics map[string]float64 `json:"metrics"`
}

func (s *NodeStatus) code(c *coder) { codeJSON(c, s) }

// ModuleStatus describes one module instance.
type ModuleStatus struct {
	// ID is the kind, the name and the instance's label, if it has one.
	ID string `json:"id"`
	// Listening holds URLs, such as "tcp://127.0.0.1:8090".
	Listening []string `json:"listening,omitempty"`
	// Problem is empty while the instance is healthy.
	Problem string `json:"problem,omitempty"`
	// Process is nil unless the instance runs as a plugin.
	Process *ProcessStatus `json:"process,omitempty"`
}

// ProcessStatus describes the child process of a module.
type ProcessStatus struct {
	// State is "running", "restarting" or "stopped".
	State string `json:"state"`
	// PID is 0 unless it is running.
	PID int `json:"pid,omitempty"`
	// Restarts counts the starts after the first, also those that failed.
	Restarts int `json:"restarts"`
}
