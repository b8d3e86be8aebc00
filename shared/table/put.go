package table

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/value"
)

// Rows are records to write. They are read twice: every one is checked before any is written.
type Rows = iter.Seq2[value.Value, error]

// Counts say what a write did.
type Counts struct {
	Added   int `json:"added"`
	Updated int `json:"updated"`
	Deleted int `json:"deleted"`
}

// mode is what a write does about a row that has the same key.
type mode int

const (
	add     mode = iota // refuses
	seed                // leaves it
	upsert              // changes the given columns
	replace             // overwrites it
)

// writing is one write of many rows.
type writing struct {
	mode mode
	// once names an add, so that repeating it adds nothing twice.
	once string
	// batch starts the IDs in a table with no key.
	batch string
	// checking is the pass that writes nothing, and seen holds the IDs that it has met.
	checking bool
	seen     map[string]int
	counts   Counts
}

// Add adds rows, and refuses a key that is taken. A repeat with the same once adds nothing more.
func (t *Table) Add(ctx context.Context, rows Rows, once string) (Counts, error) {
	return t.put(ctx, rows, writing{mode: add, once: once})
}

// ErrDuplicateKey is returned by AddRow for a row whose key is in use.
var ErrDuplicateKey = errors.New("the key is in use")

// AddRow is Add for one row, and returns its ID.
func (t *Table) AddRow(ctx context.Context, row *value.Record) (id string, _ error) {
	rowNumbers := map[string]int{}
	_, err := t.put(ctx, value.List{row}.All(), writing{mode: add, seen: rowNumbers})
	for addedID := range rowNumbers {
		id = addedID
	}
	if _, isRejected := errors.AsType[*action.Error](err); isRejected && id != "" && !t.rekeyed {
		stored, readErr := t.store.get(ctx, store.Key{Partition: t.partition(false), Sort: id})
		if readErr == nil && stored[0] != nil {
			return "", ErrDuplicateKey
		}
	}
	return id, err
}

// Upsert adds the rows whose key is new, and changes the given columns of the rest.
func (t *Table) Upsert(ctx context.Context, rows Rows) (Counts, error) {
	if len(t.Key) == 0 {
		return Counts{}, refuse("%s has no key to upsert by; declare one, or add the rows", t.Name)
	}
	return t.put(ctx, rows, writing{mode: upsert})
}

// Replace makes these the only rows. The others are deleted last, so that a reader never finds the table empty.
func (t *Table) Replace(ctx context.Context, rows Rows) (Counts, error) {
	kept := map[string]int{}
	counts, err := t.put(ctx, rows, writing{mode: replace, seen: kept})
	if err == nil {
		counts.Deleted, err = t.delete(ctx, Query{}, kept)
	}
	if err == nil && t.rekeyed {
		err = t.storeKeySignature(ctx, true)
	}
	return counts, err
}

func (t *Table) errRekeyed() error {
	return refuse("the key of %s has changed since its rows were written; run `tadka tables export`, and then `tadka tables import --replace`", t.Name)
}

// pending is a row on its way into the table.
type pending struct {
	number int
	id     string
	cells  *value.Record
}

func (t *Table) put(ctx context.Context, rows Rows, w writing) (_ Counts, err error) {
	if t.rekeyed && w.mode != replace {
		return Counts{}, t.errRekeyed()
	}
	if w.seen == nil {
		w.seen = map[string]int{}
	}
	if len(t.Key) == 0 && w.mode != seed {
		if w.batch, err = t.newBatch(ctx, w.once); err != nil {
			return Counts{}, err
		}
	}
	for _, w.checking = range []bool{true, false} {
		var page []pending
		inPage, number, flushed := map[string]bool{}, 0, false
		for given, err := range rows {
			if number++; err != nil {
				return w.counts, refuse("%w", err)
			}
			p, err := t.prepare(given, number, &w)
			if err != nil {
				return w.counts, within(fmt.Sprint("row ", number), err)
			}
			if len(page) == pageRows || inPage[p.id] {
				if err := t.putPage(ctx, page, &w); err != nil {
					return w.counts, err
				}
				page, flushed = page[:0], true
				clear(inPage)
			}
			page, inPage[p.id] = append(page, p), true
		}
		w.checking = w.checking && flushed // a page is checked before it is written, so one page needs one pass
		if err := t.putPage(ctx, page, &w); err != nil || !w.checking {
			return w.counts, err
		}
	}
	return w.counts, nil
}

// newBatch gives a start for IDs that sorts after earlier ones, and is the same for a repeat.
func (t *Table) newBatch(ctx context.Context, once string) (string, error) {
	batch := fmt.Sprintf("%s%016x%08x", t.store.stamp(), t.store.batches.Add(1), rand.Uint32())
	if once == "" {
		return batch, nil
	}
	outcomes, err := t.store.write(ctx, store.Write{If: store.IfAbsent, Row: store.Row{
		Key: store.Key{Partition: "table-add/" + once, Sort: t.storageName}, Version: rand.Uint64(), Data: []byte(batch),
		Expires: t.store.clock.Now().Add(plan.DefaultJobTimeout + t.retention + time.Hour),
	}})
	if err == nil && outcomes[0].Conflict {
		batch = string(outcomes[0].Row.Data)
	}
	return batch, err
}

func (t *Table) prepare(given value.Value, number int, w *writing) (p pending, err error) {
	p.number = number
	if p.cells, err = t.cells(given); err != nil {
		return p, err
	}
	if len(t.Key) == 0 {
		p.id = fmt.Sprintf("%046s", fmt.Sprintf("%s%08x", w.batch, number))
	} else if p.id, err = t.idOf(p.cells); err != nil {
		return p, err
	}
	if first := w.seen[p.id]; first == 0 {
		w.seen[p.id] = number
	} else if first != number && w.mode != upsert {
		return p, refuse("row %d has the same key, %s", first, t.keyPhrase(p.cells))
	}
	return p, nil
}

// putPage writes rows of different IDs, each on condition that nobody has changed it meanwhile.
func (t *Table) putPage(ctx context.Context, page []pending, w *writing) error {
	if len(page) == 0 {
		return nil
	}
	keys := make([]store.Key, len(page))
	for i, p := range page {
		keys[i] = store.Key{Partition: t.partition(false), Sort: p.id}
	}
	old, err := t.store.get(ctx, keys...)
	for err == nil && len(page) > 0 {
		var writes []store.Write
		var written []pending
		for i, p := range page {
			write, err := t.writeOf(p, old[i], w)
			if err != nil {
				return within(fmt.Sprint("row ", p.number), err)
			} else if write != nil && !w.checking {
				writes, written = append(writes, *write), append(written, p)
			}
		}
		var outcomes []store.Outcome
		outcomes, err = t.store.write(ctx, writes...)
		page, old = nil, nil
		for i, outcome := range outcomes {
			switch {
			case outcome.Conflict:
				page, old = append(page, written[i]), append(old, outcome.Row)
			case writes[i].If == store.IfAbsent:
				w.counts.Added++
			default:
				w.counts.Updated++
			}
		}
	}
	return err
}

// versionOf is random, unless once names a write that must know its own rows again.
func versionOf(once, id string) uint64 {
	if once == "" {
		return rand.Uint64()
	}
	return xxhash.Sum64String(once + id)
}

// writeOf returns nil for a row that is to be left as it is.
func (t *Table) writeOf(p pending, old *store.Row, w *writing) (_ *store.Write, err error) {
	write := &store.Write{If: store.IfAbsent, Row: store.Row{Key: store.Key{Partition: t.partition(false), Sort: p.id}, Version: versionOf(w.once, p.id)}}
	cells := p.cells
	switch {
	case old == nil && w.checking && w.seen[p.id] < p.number: // an earlier row will have made it
	case old == nil || old.Version == write.Version:
		err = t.complete(cells)
	case w.mode == seed || w.mode == add && len(t.Key) == 0:
		return nil, nil
	case w.mode == add:
		err = refuse("%s already has a row with the key %s; to change it, upsert", t.Name, t.keyPhrase(cells))
	case w.mode == replace:
		write.If, write.Expect, err = store.IfVersion, old.Version, t.complete(cells)
	default:
		var row Row
		row, err = t.decode(old)
		if err == nil {
			err = t.checkSameKey(row.Values, cells)
		}
		write.If, write.Expect, cells = store.IfVersion, old.Version, merge(row.whole, cells)
	}
	if err == nil {
		write.Data, err = t.encodeRow(cells)
	}
	return write, err
}
