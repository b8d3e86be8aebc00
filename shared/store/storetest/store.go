// Package storetest is the conformance suite for the storage ports. Every host
// runs it, so the engine can rely on the same behaviour everywhere.
package storetest

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tadka/tadka/shared/store"
)

// Store tests a store.Store. open must give an empty one each time.
func Store(t *testing.T, open func(t *testing.T) store.Store) {
	for name, test := range map[string]func(harness){
		"RoundTrip":        roundTrip,
		"GetMany":          getMany,
		"Conditions":       conditions,
		"Nonce":            nonce,
		"Updates":          updates,
		"Atomic":           atomicWrites,
		"InOrder":          inOrder,
		"Independent":      independent,
		"QueryRanges":      queryRanges,
		"QueryLargeRows":   queryLargeRows,
		"Indexes":          indexes,
		"AtTheLimits":      atTheLimits,
		"PastTheLimits":    pastTheLimits,
		"OneCreatorWins":   oneCreatorWins,
		"NoLostUpdates":    noLostUpdates,
		"LastWriterSeesIt": lastWriterSeesIt,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(harness{t, open(t)})
		})
	}
}

// store is a Store whose errors fail the test.
type harness struct {
	*testing.T
	port store.Store
}

func key(sort string) store.Key { return store.Key{Partition: "p", Sort: sort} }

func row(sort string, version uint64) store.Row {
	return store.Row{Key: key(sort), Version: version, Data: fmt.Appendf(nil, "%s at %d", sort, version)}
}

func put(r store.Row) store.Write    { return store.Write{Row: r} }
func create(r store.Row) store.Write { return store.Write{Row: r, If: store.IfAbsent} }
func swap(r store.Row, expect uint64) store.Write {
	return store.Write{Row: r, If: store.IfVersion, Expect: expect}
}

func (s harness) write(mode store.Mode, writes ...store.Write) []store.Outcome {
	s.Helper()
	outcomes, err := s.port.Write(s.Context(), mode, writes...)
	if err != nil || len(outcomes) != len(writes) {
		s.Fatalf("%d writes gave %d outcomes and the error %v", len(writes), len(outcomes), err)
	}
	return outcomes
}

// conflicts makes the writes, and wants a conflict at just those positions.
func (s harness) conflicts(mode store.Mode, want []int, writes ...store.Write) []store.Outcome {
	s.Helper()
	outcomes := s.write(mode, writes...)
	var got []int
	for i, outcome := range outcomes {
		if outcome.Conflict {
			got = append(got, i)
		}
	}
	s.same("the writes in conflict", got, want)
	return outcomes
}

func (s harness) seed(rows ...store.Row) {
	s.Helper()
	var writes []store.Write
	for _, r := range rows {
		writes = append(writes, put(r))
	}
	s.conflicts(store.Independent, nil, writes...)
}

func (s harness) get(keys ...store.Key) []*store.Row {
	s.Helper()
	rows, err := s.port.Get(s.Context(), keys...)
	if err != nil || len(rows) != len(keys) {
		s.Fatalf("%d keys gave %d rows and the error %v", len(keys), len(rows), err)
	}
	return rows
}

func (s harness) holds(rows ...store.Row) {
	s.Helper()
	for _, r := range rows {
		s.same("the stored row", s.get(r.Key)[0], &r)
	}
}

func (s harness) lacks(sorts ...string) {
	s.Helper()
	for _, sort := range sorts {
		s.same("row "+sort, s.get(key(sort))[0], (*store.Row)(nil))
	}
}

var likeRows = cmp.Options{
	cmpopts.EquateEmpty(),
	cmp.FilterValues(func(a, b []byte) bool { return len(a)+len(b) > 0 }, cmp.Comparer(bytes.Equal)),
}

func (s harness) same(what string, got, want any) {
	s.Helper()
	if diff := cmp.Diff(want, got, likeRows); diff != "" {
		s.Fatalf("%s (-want +got):\n%.2000s", what, diff)
	}
}

func roundTrip(s harness) {
	s.lacks("a")
	full := store.Row{
		Key: store.Key{Partition: "jobs/é #1", Sort: "a b/日本"}, Version: math.MaxUint64,
		Data: []byte{0, 255, 1, 128}, Members: []int{0, 2, 10, 249},
		Due: store.Key{Partition: "due", Sort: "1"}, Listed: store.Key{Partition: "list", Sort: "2"},
		Expires: time.Unix(4_000_000_000, 0),
	}
	s.seed(full)
	s.holds(full)

	bare := store.Row{Key: full.Key}
	s.seed(bare)
	s.holds(bare)

	expired := row("expired", 1)
	expired.Expires = time.Unix(1_700_000_000, 250e6)
	s.seed(expired)
	expired.Expires = time.Unix(1_700_000_000, 0)
	s.holds(expired)

	for range 2 {
		s.conflicts(store.Atomic, nil, store.Write{Verb: store.Delete, Row: row("expired", 0)})
		s.lacks("expired")
	}
	s.get()
	for _, mode := range modes {
		s.write(mode)
	}
}

func getMany(s harness) {
	var keys []store.Key
	var stored []store.Row
	var want []*store.Row
	for i := 250; i > 0; i-- {
		r := row(fmt.Sprint(i), uint64(i))
		r.Partition = fmt.Sprint("p", i%7)
		keys = append(keys, r.Key)
		if i%3 == 0 {
			stored, want = append(stored, r), append(want, &r)
		} else {
			want = append(want, nil)
		}
	}
	s.seed(stored...)
	s.same("the rows", s.get(keys...), want)
}

func atTheLimits(s harness) {
	long := func(n int) string { return strings.Repeat("k", n) }
	indexKey := store.Key{Partition: long(store.MaxIndexKeyBytes), Sort: long(store.MaxIndexKeyBytes)}
	largest := store.Row{
		Key:  store.Key{Partition: long(store.MaxPartitionKey), Sort: long(store.MaxSortKey)},
		Data: bytes.Repeat([]byte{0xfe}, store.MaxRowBytes), Version: 1, Due: indexKey, Listed: indexKey,
	}
	s.seed(largest)
	s.holds(largest)

	writes := batch(store.MaxAtomicWrites, store.MaxAtomicBytes/store.MaxAtomicWrites)
	s.conflicts(store.Atomic, nil, writes...)
	s.holds(writes[0].Row, writes[len(writes)-1].Row)
}

// batch makes n puts of that size, with the sort keys 000, 001 and so on.
func batch(n, size int) []store.Write {
	writes := make([]store.Write, n)
	for i := range writes {
		writes[i] = put(store.Row{Key: key(fmt.Sprintf("%03d", i)), Version: 1, Data: slices.Repeat([]byte{byte(i)}, size)})
	}
	return writes
}

func pastTheLimits(s harness) {
	refused := func(what string, mode store.Mode, writes ...store.Write) {
		s.Helper()
		if _, err := s.port.Write(s.Context(), mode, writes...); err == nil {
			s.Errorf("%s was accepted", what)
		}
	}
	over := func(n int) string { return strings.Repeat("k", n+1) }
	for what, r := range map[string]store.Row{
		"an empty partition key": {Key: store.Key{Sort: "a"}},
		"an empty sort key":      {Key: key("")},
		"a long partition key":   {Key: store.Key{Partition: over(store.MaxPartitionKey), Sort: "a"}},
		"a long sort key":        {Key: key(over(store.MaxSortKey))},
		"a long due key":         {Key: key("a"), Due: key(over(store.MaxIndexKeyBytes))},
		"a long listed key":      {Key: key("a"), Listed: key(over(store.MaxIndexKeyBytes))},
		"a large row":            {Key: key("a"), Data: make([]byte, store.MaxRowBytes+1)},
	} {
		refused(what, store.Atomic, put(r))
	}
	refused("too many atomic writes", store.Atomic, batch(store.MaxAtomicWrites+1, 1)...)
	refused("too many atomic bytes", store.Atomic, batch(20, store.MaxAtomicBytes/20+1)...)
	refused("a key twice in an atomic call", store.Atomic, put(row("a", 1)), put(row("a", 2)))
	refused("an update in a transaction", store.Atomic, put(row("a", 1)), store.Write{Verb: store.SetData, Row: row("b", 0)})
	s.same("what the refused writes left", s.sorts(store.Query{Partition: "p", Limit: 10}), []string{})
}
