package config_test

import (
	"testing"

	"github.com/galgo-mq/galgo/config"
)

func TestSizesAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]config.Size{
		"1048576": 1 << 20, "128MiB": 128 << 20, " 1 GB ": 1e9, "1.5 gib": 3 << 29,
		"unlimited": config.Unlimited, "18446744073709551615": config.Unlimited, "server_default": 0,
	} {
		var got, again config.Size
		if err := got.UnmarshalText([]byte(text)); err != nil || got != want {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
		if err := again.UnmarshalText([]byte(want.String())); err != nil || again != want {
			t.Errorf("%s reads back as %d, %v", want, again, err)
		}
	}
	for _, text := range []string{"", "-1", "1,5 GB", "5 apples", "GiB", "99999999999 EiB"} {
		if err := new(config.Size).UnmarshalText([]byte(text)); err == nil {
			t.Errorf("%q passed as a size", text)
		}
	}
}

func TestExpiriesAsPeopleWriteThem(t *testing.T) {
	const second = 1e6
	for text, want := range map[string]config.Expiry{
		"7 days": 7 * 86400 * second, "1h 30m": 5400 * second, "1h30m0s": 5400 * second, "250ms": second / 4,
		"1.5 Hours": 5400 * second, "2 secs": 2 * second, "never_expire": config.Unlimited,
	} {
		var got, again config.Expiry
		if err := got.UnmarshalText([]byte(text)); err != nil || got != want {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
		if err := again.UnmarshalText([]byte(want.String())); err != nil || again != want {
			t.Errorf("%s reads back as %d, %v", want, again, err)
		}
	}
	for _, text := range []string{"", "60", "-1h", "1h 30", "3 fortnights", "137 years", "1,5h"} {
		if err := new(config.Expiry).UnmarshalText([]byte(text)); err == nil {
			t.Errorf("%q passed as an expiry", text)
		}
	}
}
