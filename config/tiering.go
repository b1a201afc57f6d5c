package config

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/galgo-mq/galgo/sdk/module"
)

// Tiering says how the broker uses its object store. A field left at zero
// takes its default, except for LocalRetention.
type Tiering struct {
	LocalRetention time.Duration `setting:"local_retention" help:"How long an uploaded segment also stays on disk."`
	LocalSize      Size          `setting:"local_size" help:"The budget for the local segments of all tiered topics on the node. Beyond it, uploaded ones go early."`
	UploadRate     Size          `setting:"upload_rate" help:"The most bytes to upload in a second."`
	Uploads        int           `setting:"uploads" help:"How many uploads run at once."`
	ColdReads      int           `setting:"cold_reads" help:"How many reads from the store run at once."`
	CacheSize      Size          `setting:"cache_size" help:"The memory for what was read from the store."`
}

var defaultTiering = Tiering{
	LocalRetention: time.Hour, LocalSize: Unlimited, UploadRate: Unlimited, Uploads: 2, ColdReads: 16, CacheSize: 64 << 20,
}

const maxTransfers = 1024

// withDefaults returns a complete copy of t, which may be nil.
func (t *Tiering) withDefaults() *Tiering {
	full := *cmp.Or(t, &defaultTiering)
	full.LocalSize = cmp.Or(full.LocalSize, defaultTiering.LocalSize)
	full.UploadRate = cmp.Or(full.UploadRate, defaultTiering.UploadRate)
	full.Uploads = cmp.Or(full.Uploads, defaultTiering.Uploads)
	full.ColdReads = cmp.Or(full.ColdReads, defaultTiering.ColdReads)
	full.CacheSize = cmp.Or(full.CacheSize, defaultTiering.CacheSize)
	return &full
}

type tieringKeys Tiering

func (k *tieringKeys) Validate() error {
	var errs []error
	require := func(key string, ok bool, rule string) {
		if !ok {
			errs = append(errs, &module.SettingError{Key: key, Err: errors.New(rule)})
		}
	}
	const aboveZero = `must be a size above 0, or "unlimited"`
	transfers := fmt.Sprintf("must be from 1 to %d", maxTransfers)
	require("local_retention", k.LocalRetention >= 0, "cannot be negative")
	require("local_size", k.LocalSize > 0, aboveZero)
	require("upload_rate", k.UploadRate > 0, aboveZero)
	require("uploads", k.Uploads >= 1 && k.Uploads <= maxTransfers, transfers)
	require("cold_reads", k.ColdReads >= 1 && k.ColdReads <= maxTransfers, transfers)
	require("cache_size", k.CacheSize >= 4<<20 && k.CacheSize <= 1<<40, "must be a size from 4MiB to 1TiB")
	return errors.Join(errs...)
}
