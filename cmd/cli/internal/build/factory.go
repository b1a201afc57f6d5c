package build

import (
	"fmt"
	"slices"
	"strings"
)

// factory is a function that returns a module.Factory.
type factory struct {
	// id is the module's, such as "transport.tcp".
	id string
	// path is the import path of the function's package, and name what a main calls it.
	path, name string
	function   string
}

func (f factory) String() string { return f.path + "." + f.function }

func idsOf(factories []factory) (ids []string) {
	for _, f := range factories {
		ids = append(ids, f.id)
	}
	return ids
}

// choose returns the factories of a build. Where a standard module and an added
// one have a name in without, only the standard one goes: that replaces it.
func choose(standard, added []factory, without []string) ([]factory, error) {
	all := slices.Clone(standard)
	for _, f := range added {
		if !slices.ContainsFunc(all, func(other factory) bool { return other.String() == f.String() }) {
			all = append(all, f)
		}
	}
	ids := idsOf(all)
	for _, id := range without {
		if !slices.Contains(ids, id) {
			return nil, fmt.Errorf("--without %s: there is no such module, only %s", id, strings.Join(ids, ", "))
		}
	}
	isStandard := func(id string) bool { return slices.Contains(ids[:len(standard)], id) }
	var chosen []factory
	for i, f := range all {
		if slices.Contains(without, f.id) && (i < len(standard) || !isStandard(f.id)) {
			continue
		}
		if first := slices.Index(idsOf(chosen), f.id); first >= 0 {
			advice := "leave one of the packages out"
			if slices.Contains(standard, chosen[first]) {
				advice = "to replace the standard one, add --without " + f.id
			}
			return nil, fmt.Errorf("two modules are named %s, from %s and %s; %s", f.id, chosen[first], f, advice)
		}
		chosen = append(chosen, f)
	}
	return chosen, nil
}
