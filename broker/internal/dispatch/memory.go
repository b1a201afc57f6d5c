package dispatch

import "github.com/galgo-mq/galgo/broker/internal/metrics"

// No read waits for the replies' budget: it is cut short instead. Each may take
// an eighth of what is free, so clients that read no replies never get it all.
const (
	replyShare = 8
	// minAllowance is what a reply may hold even so.
	minAllowance = 32 << 10
)

// allowance returns how much memory a read may load now. One that may wait for
// the object store or another node leaves half of the budget to the others.
func (d *Dispatcher) allowance(mayStall bool) int {
	free := d.MemoryBudget - int(d.replyMemory.Load())
	if mayStall {
		free -= d.MemoryBudget / 2
	}
	return min(max(free/replyShare, minAllowance), maxReplyBytes)
}

// reserve takes a read's allowance out of the budget, until the next charge.
func (r *Request) reserve(maxBytes int, mayStall bool) (allowance int) {
	r.charge(0)
	allowance = min(r.client.allowance(mayStall), max(maxBytes, 1))
	if r.relayAllowance > 0 {
		allowance = min(allowance, r.relayAllowance)
	}
	r.charge(allowance)
	return allowance
}

// chargeReply makes the budget count just what the reply holds.
func (r *Request) chargeReply() {
	var held int
	if cap(r.out) > maxKeptBytes {
		held = cap(r.out)
	}
	for i := range r.sources {
		held += r.sources[i].batches.Memory()
	}
	r.charge(held)
}

func (r *Request) charge(bytes int) {
	if bytes != r.charged {
		r.client.replyMemory.Add(int64(bytes - r.charged))
		r.charged = bytes
	}
}

// CountShortage is to be called once a second.
func (d *Dispatcher) CountShortage() {
	if int(d.replyMemory.Load()) > d.MemoryBudget/2 {
		d.Metrics.Hit(metrics.ReplyMemory)
	}
}

// takePlace waits for one of the places, unless over is closed first.
func (r *Request) takePlace(over <-chan struct{}, places chan struct{}) {
	select {
	case places <- struct{}{}:
	default:
		r.yield()
		select {
		case places <- struct{}{}:
		case <-over:
			return
		}
	}
	r.place = places
}

func (r *Request) giveUpPlace() {
	if r.place != nil {
		<-r.place
		r.place = nil
	}
}
