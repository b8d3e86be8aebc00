package store

import (
	"context"
	"iter"
)

// Pages yields the rows that match q in ascending order, q.Limit rows per page.
func Pages(ctx context.Context, s Store, q Query) iter.Seq2[[]*Row, error] {
	return func(yield func([]*Row, error) bool) {
		for {
			rows, err := s.Query(ctx, q)
			if (err == nil && len(rows) == 0) || !yield(rows, err) || len(rows) < q.Limit {
				return
			}
			q.From = rows[len(rows)-1].GetSortKey(q.Index) + "\x00"
			if q.To != "" && q.From > q.To {
				return
			}
		}
	}
}

// Visit decodes each row of partition as a T and passes it to visit, in order. It stops at the first error.
func Visit[T any](ctx context.Context, s Store, partition string, visit func(*Row, *T) error) error {
	const pageSize = 500
	for rows, err := range Pages(ctx, s, Query{Partition: partition, Limit: pageSize}) {
		for i := 0; i < len(rows) && err == nil; i++ {
			data := new(T)
			err = Unmarshal(rows[i].Data, data)
			if err == nil {
				err = visit(rows[i], data)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
