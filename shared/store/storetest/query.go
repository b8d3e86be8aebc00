package storetest

import (
	"slices"
	"time"

	"github.com/tadka/tadka/shared/store"
)

func (s harness) query(q store.Query) []*store.Row {
	s.Helper()
	rows, err := s.port.Query(s.Context(), q)
	if err != nil {
		s.Fatalf("%+v: %v", q, err)
	}
	return rows
}

func (s harness) sorts(q store.Query) []string {
	s.Helper()
	var sorts []string
	for _, r := range s.query(q) {
		sorts = append(sorts, r.Sort)
	}
	return sorts
}

// settles waits for an index, which may lag, to give those rows.
func (s harness) settles(q store.Query, want ...string) {
	s.Helper()
	for end := time.Now().Add(10 * time.Second); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
		if slices.Equal(s.sorts(q), want) {
			return
		}
	}
	s.same("the rows in the index", s.sorts(q), want)
}

func queryRanges(s harness) {
	// In the order of UTF-8 bytes, which is not that of UTF-16 or of any language.
	all := []string{"10", "9", "B", "a", "a/1", "ab", "é", "\uff5e", "😀"}
	for _, sort := range slices.Backward(all) {
		s.seed(row(sort, 1))
	}
	s.seed(store.Row{Key: store.Key{Partition: "p2", Sort: "a"}})

	for _, c := range []struct {
		query store.Query
		want  []string
	}{
		{store.Query{Limit: 100}, all},
		{store.Query{Limit: 2}, all[:2]},
		{store.Query{Limit: 100, From: "ab"}, all[5:]},
		{store.Query{Limit: 100, To: "a"}, all[:4]},
		{store.Query{Limit: 100, From: "A", To: "aa"}, all[2:5]},
		{store.Query{Limit: 100, From: "a", To: "a"}, all[3:4]},
		{store.Query{Limit: 100, From: "b", To: "a"}, nil},
		{store.Query{Limit: 2, From: "9", To: "ab", Reverse: true}, []string{"ab", "a/1"}},
	} {
		c.query.Partition = "p"
		s.same("the range "+c.query.From+".."+c.query.To, s.sorts(c.query), c.want)
	}
	s.same("an unknown partition", s.sorts(store.Query{Partition: "q", Limit: 1}), []string{})

	whole := row("0", 3)
	whole.Members, whole.Due, whole.Listed, whole.Expires = []int{1}, key("due"), key("listed"), time.Unix(4e9, 0)
	s.seed(whole)
	s.same("a row just written", s.query(store.Query{Partition: "p", Limit: 1}), []*store.Row{&whole})
}

// queryLargeRows reads more than one of DynamoDB's 1 MB pages.
func queryLargeRows(s harness) {
	s.conflicts(store.Independent, nil, batch(9, 300<<10)...)
	s.same("the rows", len(s.query(store.Query{Partition: "p", Limit: 8})), 8)
	s.same("the rows in reverse", len(s.query(store.Query{Partition: "p", Limit: 20, Reverse: true})), 9)
}

func indexes(s harness) {
	at := func(sort string) store.Key { return store.Key{Partition: "shard", Sort: sort} }
	a, b, c := row("a", 1), row("b", 1), row("c", 1)
	a.Due, b.Due, c.Due = at("3"), at("1"), at("2")
	a.Listed, b.Listed = at("x"), at("y")
	s.seed(a, b, c, row("in neither", 1))

	due := store.Query{Index: store.ByDue, Partition: "shard", Limit: 10}
	listed := store.Query{Index: store.ByListed, Partition: "shard", Limit: 10}
	s.settles(due, "b", "c", "a")
	s.settles(listed, "a", "b")
	s.same("a row of ByDue", s.query(due)[0], &store.Row{Key: b.Key, Due: b.Due})
	s.same("a row of ByListed", s.query(listed)[0], &store.Row{Key: a.Key, Listed: a.Listed})
	s.settles(store.Query{Index: store.ByDue, Partition: "shard", To: "2", Limit: 10}, "b", "c")
	s.settles(store.Query{Index: store.ByDue, Partition: "shard", From: "2", Reverse: true, Limit: 1}, "a")

	a.Due, b.Due = at("0"), store.Key{}
	s.seed(a, b)
	s.settles(due, "a", "c")
	s.conflicts(store.Atomic, nil, store.Write{Verb: store.Delete, Row: store.Row{Key: a.Key}})
	s.settles(due, "c")
	s.settles(listed, "b")

	twin := row("twin", 1)
	twin.Due = c.Due
	s.seed(twin)
	for end := time.Now().Add(10 * time.Second); len(s.query(due)) != 2; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(end) {
			s.Fatal("two rows cannot share a key in an index")
		}
	}
}
