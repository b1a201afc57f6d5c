package api

import "sync/atomic"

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

// reserve takes an allowance, which the caller gives back.
func (b *replyBudget) reserve() int64 {
	allowance := b.allowance()
	b.held.Add(allowance)
	return allowance
}

// isOverdrawn says whether large messages, or very many replies, have taken twice the budget.
func (b *replyBudget) isOverdrawn() bool { return b.held.Load() > 2*b.size }
