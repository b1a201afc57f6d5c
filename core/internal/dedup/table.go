package dedup

import "iter"

// table holds at most MaxEntries values, ordered by their latest use.
type table[K comparable, V any] struct {
	byKey          map[K]*entry[K, V]
	idlest, latest *entry[K, V]
}

type entry[K comparable, V any] struct {
	key            K
	value          V
	earlier, later *entry[K, V]
}

// peek returns a value, or nil, without counting as a use: only committed
// records may change the order.
func (t *table[K, V]) peek(key K) *V {
	if e := t.byKey[key]; e != nil {
		return &e.value
	}
	return nil
}

// use returns the value at key, made if need be, as the latest. It adds to
// *evicted if another had to go.
func (t *table[K, V]) use(key K, evicted *int) *V {
	e := t.byKey[key]
	switch {
	case e != nil:
		t.unlink(e)
	case len(t.byKey) == MaxEntries:
		e = t.idlest
		t.unlink(e)
		delete(t.byKey, e.key)
		*evicted++
		*e = entry[K, V]{key: key}
		t.byKey[key] = e
	default:
		if t.byKey == nil {
			t.byKey = map[K]*entry[K, V]{}
		}
		e = &entry[K, V]{key: key}
		t.byKey[key] = e
	}
	e.earlier, e.later = t.latest, nil
	if t.latest == nil {
		t.idlest = e
	} else {
		t.latest.later = e
	}
	t.latest = e
	return &e.value
}

func (t *table[K, V]) unlink(e *entry[K, V]) {
	if e.earlier == nil {
		t.idlest = e.later
	} else {
		e.earlier.later = e.later
	}
	if e.later == nil {
		t.latest = e.earlier
	} else {
		e.later.earlier = e.earlier
	}
}

// all yields the entries, idlest first.
func (t *table[K, V]) all() iter.Seq2[K, *V] {
	return func(yield func(K, *V) bool) {
		for e := t.idlest; e != nil && yield(e.key, &e.value); {
			e = e.later
		}
	}
}
