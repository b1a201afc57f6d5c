package config

import (
	"maps"
	"slices"

	"github.com/galgo-mq/galgo/sdk/module"
)

// Changes returns the keys whose values differ between two resolved Configs,
// sorted, such as "log_level" and "transport.tcp.listen". A module that only
// one of them has is named by its ID. Resources and the order of modules are
// not compared.
func Changes(before, after Config) []string {
	changed := differing("", module.ValuesOf((*rootKeys)(&before)), module.ValuesOf((*rootKeys)(&after)))
	gone := map[string]Module{}
	for _, m := range before.Modules {
		gone[m.ID()] = m
	}
	for _, m := range after.Modules {
		if old, found := gone[m.ID()]; found {
			changed = append(changed, differing(m.ID(), old.values(), m.values())...)
		} else {
			changed = append(changed, m.ID())
		}
		delete(gone, m.ID())
	}
	return slices.Sorted(slices.Values(slices.AppendSeq(changed, maps.Keys(gone))))
}

func differing(id string, before, after module.Values) []string {
	var keys []string
	for key, items := range before {
		if now, present := after[key]; !present || !slices.Equal(items, now) {
			keys = append(keys, joinKey(id, key))
		}
	}
	for key := range after {
		if _, present := before[key]; !present {
			keys = append(keys, joinKey(id, key))
		}
	}
	return keys
}
