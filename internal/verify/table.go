package verify

import (
	"github.com/go-json-experiment/json"
)

// A table keeps the rows that were used in the last two generations in memory, and the rest on a shelf.
type table[V any] struct {
	shelf      *shelf
	id         byte
	young, old map[key]row[V]
	encode     func(V) []byte
	decode     func([]byte) V
}

type row[V any] struct {
	value V
	dirty bool
}

func encodeJSON[V any](value V) []byte {
	encoded, err := json.Marshal(value)
	must(err)
	return encoded
}

func decodeJSON[V any](encoded []byte) (value V) {
	must(json.Unmarshal(encoded, &value))
	return value
}

// newTable adds a table to the store, with its rows in JSON.
func newTable[V any](s *store) *table[V] {
	t := &table[V]{s.shelf, byte(len(s.tables)), map[key]row[V]{}, map[key]row[V]{}, encodeJSON[V], decodeJSON[V]}
	s.tables = append(s.tables, t)
	return t
}

// get returns the zero value for what was never put.
func (t *table[V]) get(k key) V {
	return t.remember(k, func() (value V) {
		if encoded := t.shelf.get(t.id, k); encoded != nil {
			value = t.decode(encoded)
		}
		return value
	})
}

// remember returns a row from memory, or else loads it.
func (t *table[V]) remember(k key, load func() V) V {
	r, found := t.young[k]
	if found {
		return r.value
	}
	if r, found = t.old[k]; !found {
		r.value = load()
	}
	t.young[k] = r
	return r.value
}

func (t *table[V]) put(k key, value V) { t.young[k] = row[V]{value, true} }

// age begins a generation.
func (t *table[V]) age() {
	for k, r := range t.old {
		if _, used := t.young[k]; r.dirty && !used {
			t.shelf.put(t.id, k, t.encode(r.value))
		}
	}
	clear(t.old)
	t.young, t.old = t.old, t.young
}
