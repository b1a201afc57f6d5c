package listen

import (
	"errors"
	"sync"

	"github.com/galgo-mq/galgo/sdk/module"
)

// health reports a listener's problems together, so that the end of one does
// not hide another.
type health struct {
	host module.Host

	mu              sync.Mutex
	accepting, keys error
}

func (h *health) set(problem *error, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	*problem = err
	h.host.ReportHealth(errors.Join(h.accepting, h.keys))
}
