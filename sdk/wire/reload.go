package wire

// ReloadReport is the JSON reply to CommandReload. Modules are named by their
// ids, and settings by their keys. It is empty if nothing differed.
type ReloadReport struct {
	// Applied are the settings that took effect without a restart.
	Applied []string `json:"applied,omitempty"`
	// Started, Restarted and Stopped are the added, changed and removed modules.
	Started   []string `json:"started,omitempty"`
	Restarted []string `json:"restarted,omitempty"`
	Stopped   []string `json:"stopped,omitempty"`
	// Pending are modules that can start only after this reply, as the transport
	// that carries it holds their port. NodeStatus.Problems shows a failure.
	Pending []string `json:"pending,omitempty"`
	// NeedsRestart are the changed settings that keep their old values until the
	// broker is restarted.
	NeedsRestart []string `json:"needs_restart,omitempty"`
	// Errors has a line for each mistake in the settings or module that did not
	// start, and for what was done about it.
	Errors []string `json:"errors,omitempty"`
}

func (r *ReloadReport) code(c *coder) { codeJSON(c, r) }
