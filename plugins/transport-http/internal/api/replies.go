package api

import (
	"sync/atomic"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
)

// The least and the most that one read may load. One message may exceed either.
const (
	minAllowance = 32 << 10
	maxAllowance = 8 << 20
)

// replyBudget bounds the messages in unsent replies. No read waits for it: each
// asks for an eighth of what is free, so clients that read nothing never get it all.
type replyBudget struct {
	size int64
	held atomic.Int64
}

func (b *replyBudget) allowance() int64 {
	return min(max((b.size-b.held.Load())/8, minAllowance), maxAllowance)
}

// reserve takes an allowance, which the caller must release.
func (b *replyBudget) reserve() int64 {
	allowance := b.allowance()
	b.held.Add(allowance)
	return allowance
}

func (b *replyBudget) release(n int64) { b.held.Add(-n) }

// isOverdrawn says whether large messages, or very many replies, have taken twice the budget.
func (b *replyBudget) isOverdrawn() bool { return b.held.Load() > 2*b.size }

func errNoRoomForReply() error {
	return fault.Busy("other replies hold this listener's memory; nothing was done")
}

// holdReply counts a payload until its request has been answered.
func (c *call) holdReply(payload []byte) {
	size := int64(len(payload))
	c.replies.held.Add(size)
	c.atFinish(func() { c.replies.release(size) })
}
