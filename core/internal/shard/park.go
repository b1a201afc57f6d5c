package shard

import "time"

// The bounds of one shard's park.
const (
	maxParked      = 1024
	maxParkedBytes = 64 << 20
	maxParkedTime  = 5 * time.Second
)

// park holds the requests for partitions that are committed but not yet built,
// or whose leader cannot serve just now, in order of arrival.
type park struct {
	waiting []parked
	bytes   int
}

type parked struct {
	request Request
	bytes   int
	expires time.Time
}

// take removes the requests that match, and returns them in order.
func (p *park) take(matches func(parked) bool) []Request {
	var taken []Request
	var left []parked
	for _, one := range p.waiting {
		if matches(one) {
			taken = append(taken, one.request)
			p.bytes -= one.bytes
		} else {
			left = append(left, one)
		}
	}
	p.waiting = left
	return taken
}

// deliver runs a request, parks it, or refuses it.
func (s *Shard) deliver(request Request) {
	key := request.Target()
	if p := s.partitions[key]; p != nil && !s.stopped && p.stillCurrent() && !p.holdsBack(request) {
		request.run(p)
		return
	}
	waits, bytes := request.parks()
	reason, isObsolete := obsolete(s.env.Catalog.Assignment(), key)
	switch {
	case isObsolete:
	case s.stopped:
		reason = reasonStopping
	case !waits:
		request.call().finish(reasonGivenUp.status())
		return
	case s.givenUp[key]:
		reason = reasonGivenUp
	case len(s.park.waiting) == maxParked || s.park.bytes+bytes > maxParkedBytes:
		reason = reasonParkFull
	default:
		s.park.waiting = append(s.park.waiting, parked{request, bytes, s.env.Clock.Now().Add(maxParkedTime)})
		s.park.bytes += bytes
		s.env.Counters.Parked.Add(1)
		s.keepTicking()
		return
	}
	s.env.refuse(request.call(), reason)
}

// unpark delivers again the requests that match. They run within this job, so
// ahead of anything that came later.
func (s *Shard) unpark(matches func(Key) bool) {
	for _, request := range s.park.take(func(one parked) bool { return matches(one.request.Target()) }) {
		s.deliver(request)
	}
}

func (s *Shard) expireParked() {
	now := s.env.Clock.Now()
	for _, request := range s.park.take(func(one parked) bool { return !now.Before(one.expires) }) {
		s.env.refuse(request.call(), reasonParkExpired)
	}
}
