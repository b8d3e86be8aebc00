package sql

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

type verb uint8

const (
	verbInsert verb = iota
	verbUpdate
	verbUpsert
	verbDelete
)

const typeNoMatch = "no_match"

// A chunk is the rows that are held at once and written under one savepoint.
const (
	chunkRows  = 50_000
	chunkBytes = 4 << 20
)

// batch is a write of rows, as its step asked for it.
type batch struct {
	rowsInputs
	verb                     verb
	keyNames, returningNames []string
	requireMatch             bool
}

// Row is one record, fitted to its table.
type Row struct {
	index   int
	columns []*Column
	Values  []value.Value
	size    int // roughly, in bytes
}

// Get returns the encoded value of c, or nil if r has none.
func (r *Row) Get(c *Column) value.Value {
	if i := slices.Index(r.columns, c); i >= 0 {
		return r.Values[i]
	}
	return nil
}

// tally is what a write has done.
type tally struct {
	inserted, matched int64
	returned          value.List
}

// writer writes one batch, inside a transaction.
type writer struct {
	*Session
	batch
	*Table
	key, returning []*Column
	hint           string // byPrimaryKey, if the key holds the primary key
	primaryKey     []*Column
	// needsLock reports an upsert whose key no unique index protects.
	needsLock bool
	total     int
	done      tally
	returned  *value.ListWriter
	failures  *value.ListWriter
	// names and named are the fields of the last record and their columns, which most records share.
	names []string
	named []*Column
	// valueIndexes has, for each of named, the index of its field. Generated columns are omitted.
	valueIndexes []int
}

func (s *Session) write(b batch) (out value.Value, err error) {
	if b.verb != verbInsert && len(b.keyNames) == 0 {
		return nil, action.Errorf(action.TypeInput, "key names no column, and the step %s", noCondition)
	}
	if b.Row != nil {
		b.Rows = b.Row
	}
	rows, isList := b.Rows.(value.Sequence)
	if b.Rows == nil {
		return nil, action.Errorf(action.TypeInput, "row or rows is required, and is missing or null")
	} else if !isList {
		rows = value.List{b.Rows}
	}
	w := writer{batch: b, total: rows.Len()}
	if w.Table, err = s.describeTable(b.Table); err != nil {
		return nil, err
	}
	if w.key, err = w.findColumns(b.keyNames); err != nil {
		return nil, err
	}
	if w.returning, err = w.findColumns(b.returningNames); err != nil {
		return nil, err
	}
	err = w.applyKeys(s)
	if err != nil {
		return nil, err
	}
	err = s.RunInTransaction(func(s *Session) (err error) {
		if w.needsLock {
			err = s.LockUpserts(s, w.Table)
			if err != nil {
				return err
			}
		}
		attempt := w
		attempt.Session, attempt.returned, attempt.failures = s, value.NewListWriter(s.blobs), value.NewListWriter(s.blobs)
		if err = attempt.all(rows); err == nil {
			out, err = attempt.output()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return out, nil
}

// applyKeys sets the fields that depend on the table's unique indexes, if the write needs any of them.
func (w *writer) applyKeys(s *Session) error {
	mayNeedLock := w.verb == verbUpsert && s.LockUpserts != nil
	mayNeedHint := s.ByPrimaryKey != "" && w.key != nil && w.total > 1
	if !mayNeedLock && !mayNeedHint && w.returning == nil {
		return nil
	}
	keys, err := s.loadKeys(w.Table)
	if err != nil {
		return err
	}
	w.needsLock = mayNeedLock && (s.HasUnenforcedKeys || !keys.isUnique(w.key))
	if includesNames(w.key, keys.primaryNames) {
		w.hint = s.ByPrimaryKey
	}
	w.primaryKey, err = w.findColumns(keys.primaryNames)
	return err
}

func (w *writer) all(records value.Sequence) error {
	var chunk []*Row
	index, size := 0, 0
	flush := func() error {
		rows := chunk
		chunk, size = nil, 0
		return w.chunk(rows)
	}
	for record, err := range records.All() {
		if err != nil {
			return err
		}
		r, err := w.parse(index, record)
		if index++; err != nil {
			// An earlier row may fail too, and is named first.
			if flushErr := flush(); flushErr != nil {
				return flushErr
			}
			err = w.failed(r, err)
		} else if chunk, size = append(chunk, r), size+r.size; len(chunk) == chunkRows || w.IsNonTransactional || size > chunkBytes {
			err = flush()
		}
		if err != nil {
			return err
		}
	}
	return flush()
}

// parse returns a row even with an error, to name it by.
func (w *writer) parse(index int, v value.Value) (*Row, error) {
	r := &Row{index: index}
	record, ok := v.(*value.Record)
	if !ok {
		return r, action.Errorf(action.TypeInput, "it must be a record, not %s", value.Describe(v))
	}
	names, values := record.Names(), record.Values()
	if w.verb == verbDelete || slices.ContainsFunc(values, func(v value.Value) bool { return v == value.Skip }) {
		names, values = nil, nil
		for name, v := range record.All() {
			isKey := slices.ContainsFunc(w.key, func(c *Column) bool { return strings.EqualFold(c.Name, name) })
			if v != value.Skip && (w.verb != verbDelete || isKey) {
				names, values = append(names, name), append(values, v)
			}
		}
	}
	if !slices.Equal(names, w.names) {
		columns, err := w.findColumns(names)
		if err != nil {
			return r, err
		}
		w.names, w.named, w.valueIndexes = names, nil, nil
		for i, c := range columns {
			if !c.IsGenerated || slices.Contains(w.key, c) {
				w.named, w.valueIndexes = append(w.named, c), append(w.valueIndexes, i)
			}
		}
	}
	r.columns, r.Values = w.named, make([]value.Value, len(w.named))
	for i, valueIndex := range w.valueIndexes {
		var err error
		r.Values[i], err = w.EncodeValue(values[valueIndex], r.columns[i])
		if err == nil && r.Values[i] == nil && r.columns[i].ReplacesNull {
			err = errors.New("the column is NOT NULL and the value is nil; omit the field to use the column's default")
		}
		if err != nil {
			r.Values[i] = nil
			return r, action.Errorf(action.TypeInput, "%s: %w", r.columns[i].Name, err)
		}
		text, _ := r.Values[i].(value.String)
		data, _ := r.Values[i].(value.Bytes)
		r.size += 16 + len(text) + len(data)
	}
	for _, c := range w.key {
		if r.Get(c) == nil {
			return r, action.Errorf(action.TypeInput, "the key column %s is missing or null", c.Name)
		}
		t, isTime := r.Get(c).(value.Time)
		if isTime && c.Class == ClassWallTime && !w.HasDynamicTypes && !IsRecoverableFromWallTime(t.Time, w.Zone) {
			return r, action.Errorf(action.TypeInput, "the key column %s has no time zone, and %s occurs twice in %s, so the key identifies another instant; use a column with a zone, or set timezone: UTC on the connection",
				c.Name, t.Format(WallTimeLayout), w.Zone)
		}
		if w.HasNoEmptyText && r.Get(c) == value.String("") {
			return r, action.Errorf(action.TypeInput, "the key column %s is empty text, which this database stores as null", c.Name)
		}
	}
	return r, nil
}

// errRaced says that another transaction added or removed one of an upsert's rows meanwhile.
var errRaced = errors.New("the row was neither changed nor added; a trigger or a policy may be hiding it")

// chunk writes rows. If they fail together it writes each half, which either
// finds the row at fault or shows that they only had to go in order.
func (w *writer) chunk(rows []*Row) error {
	if len(rows) == 0 {
		return nil
	}
	err := w.attempt(rows)
	if err != nil && len(rows) == 1 && w.verb == verbUpsert && !w.IsNonTransactional && w.recoverable(err) {
		err = w.attempt(rows) // another transaction may have just added the key
	}
	switch {
	case err == nil:
		return nil
	case !w.recoverable(err):
		return w.addRowRange(rows, err)
	case len(rows) == 1:
		return w.failed(rows[0], err)
	}
	if err := w.chunk(rows[:len(rows)/2]); err != nil {
		return err
	}
	return w.chunk(rows[len(rows)/2:])
}

// addRowRange adds the numbers of rows to err, if err is a server error that ended the transaction.
func (w *writer) addRowRange(rows []*Row, err error) error {
	code := w.GetErrorCode(err)
	if code == "" || code == w.DeadlockCode {
		return err
	}
	location := fmt.Sprint("row ", rows[0].index+1)
	if len(rows) > 1 {
		location = fmt.Sprintf("one of rows %d to %d", rows[0].index+1, rows[len(rows)-1].index+1)
	}
	return fmt.Errorf("%s of %d failed, and the database rolled back the transaction: %w", location, w.total, err)
}

func (w *writer) recoverable(err error) bool {
	_, storage := errors.AsType[*value.StorageError](err)
	return !storage && w.tx.lost == nil && w.Context.Err() == nil && w.GetErrorCode(err) != w.DeadlockCode
}

func (w *writer) attempt(rows []*Row) error {
	var t tally
	err := w.RunWithExactTimestamps(func(s *Session) error {
		scoped := *w
		scoped.Session, t = s, tally{}
		return s.RunWithSavepoint(func() error {
			for _, g := range w.groups(rows) {
				err := scoped.writeGroup(g, &t)
				if err != nil {
					return err
				}
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	w.done.inserted += t.inserted
	w.done.matched += t.matched
	for _, returned := range t.returned {
		if err := w.returned.Append(returned); err != nil {
			return err
		}
	}
	return nil
}

// failed names the row in its error, which ends the batch unless that is to go on.
func (w *writer) failed(r *Row, err error) error {
	failure, ok := errors.AsType[*action.Error](w.failure(err))
	if !ok {
		return err
	}
	if w.OnError == "continue" {
		return w.failures.Append(value.NewRecord().Set("index", value.Int(r.index)).Set("error", value.String(failure.Message)))
	}
	var key []string
	for _, c := range w.key {
		if v := r.Get(c); v != nil {
			key = append(key, c.Name+" "+fmt.Sprintf("%.60v", FormatText(v)))
		}
	}
	place := fmt.Sprintf("row %d of %d", r.index+1, w.total)
	if key != nil {
		place += " (" + strings.Join(key, ", ") + ")"
	}
	body, _ := failure.Body.(*value.Record)
	failure.Body = value.NewRecord().Set("code", body.Get("code")).Set("index", value.Int(r.index))
	outcome := "so nothing was written to " + w.Original
	writtenCount := w.done.inserted + w.done.matched
	if w.IsNonTransactional && writtenCount > 0 {
		outcome = fmt.Sprintf("and %d earlier rows were written to %s, whose storage engine has no transactions", writtenCount, w.Original)
	}
	failure.Message = fmt.Sprintf("%s failed, %s: %s", place, outcome, failure.Message)
	return failure
}

func (w *writer) output() (value.Value, error) {
	failures, err := w.failures.Finish()
	if err != nil {
		return nil, err
	}
	out := value.NewRecord().Set("count", value.Int(w.done.inserted+w.done.matched))
	switch w.verb {
	case verbUpsert:
		out.Set("inserted_count", value.Int(w.done.inserted)).Set("updated_count", value.Int(w.done.matched))
	case verbInsert:
		rows, err := w.returned.Finish()
		if err != nil {
			return nil, err
		}
		out.Set("rows", rows)
	}
	return out.Set("failed_count", value.Int(failures.Len())).Set("failures", failures), nil
}
