package config

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/galgo-mq/galgo/config/internal/schema"
	"github.com/galgo-mq/galgo/sdk/module"
)

// Unlimited is the [Size] or [Expiry] that is never reached.
const Unlimited = math.MaxUint64

// Size is a number of bytes. Zero stands for the default.
type Size uint64

// FitsSegment says whether s is a multiple of 512 from 1 MiB to 1 GiB.
func (s Size) FitsSegment() bool { return s >= 1<<20 && s <= 1<<30 && s%512 == 0 }

func (s Size) String() string {
	if s == Unlimited {
		return "unlimited"
	}
	return module.Size(s).String()
}

// MarshalText returns s as a file spells it.
func (s Size) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText accepts a number with an optional unit, such as "128MiB" or
// "1 GB", or "unlimited".
func (s *Size) UnmarshalText(text []byte) error {
	switch strings.ToLower(strings.TrimSpace(string(text))) {
	case "unlimited":
		*s = Unlimited
	case "none", "server_default":
		*s = 0
	default:
		if (*module.Size)(s).UnmarshalText(text) != nil {
			return fmt.Errorf(`must be a size such as "128MiB" or "1 GB", or "unlimited", not %.40q`, text)
		}
	}
	return nil
}

// Expiry is how many microseconds a message is kept. Zero stands for the default.
type Expiry uint64

func (e Expiry) String() string {
	if e > maxExpiry {
		return "unlimited"
	}
	return (time.Duration(e) * time.Microsecond).String()
}

// MarshalText returns e as a file spells it.
func (e Expiry) MarshalText() ([]byte, error) { return []byte(e.String()), nil }

const maxExpiry = math.MaxUint32 * 1e6

// UnmarshalText accepts a duration such as "7 days" or "1h 30m", of up to 2^32-1
// seconds, or "unlimited".
func (e *Expiry) UnmarshalText(text []byte) error {
	switch strings.ToLower(strings.TrimSpace(string(text))) {
	case "unlimited", "none", "never", "never_expire":
		*e = Unlimited
		return nil
	case "0", "server_default":
		*e = 0
		return nil
	}
	duration, _ := schema.ParseDuration(string(text))
	micros := duration.Round(time.Microsecond).Microseconds()
	if micros < 1 || micros > maxExpiry {
		return fmt.Errorf(`must be a duration of up to 136 years, such as "7 days" or "1h 30m", or "unlimited", not %.40q`, text)
	}
	*e = Expiry(micros)
	return nil
}
