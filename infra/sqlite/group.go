package sqlite

import (
	"github.com/tadka/tadka/shared/store"
)

// group is the transaction that the leader runs. Writes are applied in memory
// first, so a row that several of them touch reaches SQLite once.
type group struct {
	*database
	files   []openFile
	touched map[store.Key]*change
	order   []*change
}

type change struct {
	key      store.Key
	old, row *store.Row
}

func (g *group) change(key store.Key) (*change, error) {
	c, ok := g.touched[key]
	if !ok {
		row, err := g.get(key)
		if err != nil {
			return nil, err
		}
		c = &change{key, row, row}
		g.touched[key], g.order = c, append(g.order, c)
	}
	return c, nil
}

// Row implements store.Rows.
func (g *group) Row(key store.Key) (*store.Row, error) {
	c, err := g.change(key)
	if err != nil {
		return nil, err
	}
	return c.row, nil
}

// Set implements store.Rows, which reads a row before it sets it.
func (g *group) Set(key store.Key, row *store.Row) { g.touched[key].row = row }

// run tells the callers of reads when it has served them, and leaves those of writes to its own.
func (g *group) run(reads, writes []*request) {
	begin := "BEGIN"
	if len(writes) > 0 {
		begin = "BEGIN IMMEDIATE"
	}
	err := g.query(begin, nil)
	for _, r := range reads {
		r.rows, r.err = make([]*store.Row, len(r.keys)), err
		for i := 0; i < len(r.keys) && r.err == nil; i++ {
			r.rows[i], r.err = g.get(r.keys[i])
		}
		r.done <- true
	}
	if err == nil {
		err = g.commitToOpenFiles(writes)
	}
	if err != nil {
		if !g.conn.GetAutocommit() {
			_ = g.query("ROLLBACK", nil) // the first error is the one to report
		}
		for _, r := range writes {
			r.err = err
		}
	}
}

// commitToOpenFiles verifies the files before the commit, so that a refused write
// is not stored, and after it, so that an acknowledged write is not lost.
func (g *group) commitToOpenFiles(writes []*request) error {
	if len(writes) == 0 {
		return g.commit(nil)
	}
	if err := verifyOpenFiles(g.files); err != nil {
		return err
	}
	if err := g.commit(writes); err != nil {
		return err
	}
	return verifyOpenFiles(g.files)
}

func (g *group) commit(writes []*request) (err error) {
	if g.touched == nil {
		g.touched = map[store.Key]*change{}
	}
	defer func() {
		clear(g.touched)
		clear(g.order)
		g.order = g.order[:0]
	}()
	for _, r := range writes {
		if r.outcomes, err = store.Apply(g, r.mode, r.writes); err != nil {
			return err
		}
	}
	for _, c := range g.order {
		if c.row != c.old {
			if err := g.set(c.key, c.old, c.row); err != nil {
				return err
			}
		}
	}
	if err := g.logChanges(g.order); err != nil {
		return err
	}
	return g.query("COMMIT", nil)
}
