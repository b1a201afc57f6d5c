package options

import "github.com/galgo-mq/galgo/config"

// OnOneNode returns a topic's options as a single node has them.
func (v Values) OnOneNode() Values {
	if v.ReplicationFactor() <= 1 {
		return v
	}
	return v.With(Values{replicationFactor: {Number: 1}})
}

// WithoutExpiry returns a topic's options with no message_expiry.
func (v Values) WithoutExpiry() Values {
	if v.Expiry() == config.Unlimited {
		return v
	}
	return v.With(Values{messageExpiry: {Number: uint64(config.Unlimited), Given: true}})
}
