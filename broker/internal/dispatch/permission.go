package dispatch

import (
	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// anyLogin is what a command needs if a session is enough.
const anyLogin wire.Rights = 0

// sufficient returns the rights of which any one includes right.
func sufficient(right wire.Rights) wire.Rights {
	switch right {
	case wire.ReadServers:
		return right | wire.ManageServers
	case wire.ReadUsers:
		return right | wire.ManageUsers
	case wire.ReadStreams, wire.ManageTopics:
		return right | wire.ManageStreams
	case wire.ReadTopics:
		return right | sufficient(wire.ReadStreams) | wire.ManageTopics
	case wire.PollMessages:
		return right | sufficient(wire.ReadTopics)
	case wire.SendMessages:
		return right | sufficient(wire.ManageTopics)
	case wire.SendMessages | wire.PollMessages:
		return sufficient(wire.SendMessages) | sufficient(wire.PollMessages)
	}
	return right
}

// holds is the one permission check: whether the session has a right over a
// topic, a stream or, with the zero Target, the whole broker.
func holds(session *catalog.Session, right wire.Rights, over catalog.Target) bool {
	return principalHolds(session.Principal(), right, over)
}

func principalHolds(principal *catalog.Principal, right wire.Rights, over catalog.Target) bool {
	wanted := sufficient(right)
	for _, grant := range principal.Grants {
		covers := (grant.Stream == 0 || grant.Stream == over.StreamIncarnation) && (grant.Topic == 0 || grant.Topic == over.TopicIncarnation)
		if covers && grant.Rights&wanted != 0 {
			return true
		}
	}
	return right == anyLogin
}

func (r *Request) holds(right wire.Rights, over catalog.Target) bool {
	return holds(r.session, right, over)
}

// admit finds what a request is about, and checks its rights there.
func (r *Request) admit(command *command, body wire.Body) error {
	if err := r.resolve(body); err != nil {
		return err
	}
	if r.needs = command.needs; command.needsFor != nil {
		r.needs = command.needsFor(r, body)
	}
	if !r.holds(r.needs, r.target()) {
		return wire.StatusUnauthorized
	}
	return nil
}

// readmit is for a read that has waited, while its topic, its session or its
// rights may have gone.
func (r *Request) readmit() error {
	target := r.target()
	var status wire.Status
	r.view = r.caller.Catalog.View()
	switch r.stream, r.topic, status = r.view.Find(target); {
	case r.session.Ended() != 0:
		return wire.StatusUnauthenticated
	case status != wire.StatusOK:
		return status
	case !r.holds(r.needs, target):
		return wire.StatusUnauthorized
	}
	return nil
}

// target returns what the request is about.
func (r *Request) target() catalog.Target {
	switch {
	case r.topic != nil:
		return r.topic.Target
	case r.stream != nil:
		return r.stream.Target()
	}
	return catalog.Target{}
}

func (r *Request) resolve(body wire.Body) error {
	r.view = r.caller.Catalog.View()
	switch body := body.(type) {
	case interface{ Target() wire.TopicRef }:
		return r.resolveTopic(body.Target())
	case *wire.Identifier:
		return r.resolveStream(*body)
	case *wire.CreateTopic:
		return r.resolveStream(body.Stream)
	case *wire.UpdateStream:
		return r.resolveStream(body.Stream)
	case *wire.Update:
		switch body.Scope {
		case wire.ScopeTopic:
			return r.resolveTopic(wire.TopicRef{Stream: body.Stream, Topic: body.Topic})
		case wire.ScopeStream:
			return r.resolveStream(body.Stream)
		}
	}
	return nil
}

func (r *Request) resolveStream(stream wire.Identifier) error {
	if r.stream = r.view.Streams.Find(stream); r.stream == nil {
		return wire.StatusStreamNotFound
	}
	return nil
}

func (r *Request) resolveTopic(ref wire.TopicRef) error {
	if err := r.resolveStream(ref.Stream); err != nil {
		return err
	}
	if r.topic = r.stream.Topics.Find(ref.Topic); r.topic == nil {
		return wire.StatusTopicNotFound
	}
	return nil
}

// toUpdate is what an update needs, by its scope.
func toUpdate(_ *Request, body wire.Body) wire.Rights {
	return [...]wire.Rights{
		wire.ScopeTopic: wire.ManageTopics, wire.ScopeStream: wire.ManageStreams, wire.ScopeUser: wire.ManageUsers,
	}[body.(*wire.Update).Scope]
}

// toSnapshot asks of each dialect's clients what they were written for.
func toSnapshot(r *Request, _ wire.Body) wire.Rights {
	if r.dialect == wire.V011 {
		return wire.ReadServers
	}
	return wire.ManageServers
}

// unlessSelf lets users do to themselves what needs a right for others.
func unlessSelf(right wire.Rights) func(*Request, wire.Body) wire.Rights {
	return func(r *Request, body wire.Body) wire.Rights {
		ref, is := body.(*wire.UserRef)
		if !is {
			ref = &body.(*wire.ChangePassword).UserRef
		}
		if r.isSelf(ref.User) {
			// A name could pass to another user before the module looks it up.
			ref.User = wire.Identifier{ID: r.session.Principal().UserID}
			return anyLogin
		}
		return right
	}
}

// toListStreams lets a user with rights on some streams list those.
func toListStreams(r *Request, _ wire.Body) wire.Rights {
	for stream := range r.view.Streams.All() {
		if r.hasGrantIn(stream) {
			return anyLogin
		}
	}
	return wire.ReadStreams
}

func (r *Request) hasGrantIn(stream *catalog.Stream) bool {
	for _, grant := range r.session.Principal().Grants {
		if grant.Stream != stream.Incarnation || grant.Rights == 0 {
			continue
		}
		if grant.Topic == 0 || topicByIncarnation(stream, grant.Topic) != nil {
			return true
		}
	}
	return false
}
