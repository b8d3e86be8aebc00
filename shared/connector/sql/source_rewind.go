package sql

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"slices"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

// Counter is the state of the generator of an auto-increment column.
type Counter struct {
	// Position rises with each generated key. It is nil if the server does not report it.
	Position value.Value
	// Generation changes when the counter is restarted. Maintenance can change it too. It may be empty.
	Generation string
}

// sampleSize is the number of rows at each end of the table that identify its content.
const sampleSize = 4

// sampledRow is a row's key and a hash of its columns.
type sampledRow struct {
	key  value.Value
	hash string
}

// keyState is what a poll stores to detect that the keys of its table went backwards.
type keyState struct {
	Counter
	// schemaHash identifies the columns that the rows' hashes cover.
	schemaHash string
	// firstRows and lastRows are in ascending order.
	firstRows, lastRows []sampledRow
}

func (k keyState) encode() value.Value {
	encodeRows := func(rows []sampledRow) (list value.List) {
		for _, row := range rows {
			list = append(list, row.key, value.Bytes(row.hash))
		}
		return list
	}
	return value.List{k.Position, value.String(k.Generation), value.Bytes(k.schemaHash), encodeRows(k.firstRows), encodeRows(k.lastRows)}
}

// decodeKeyState returns the zero state if stored is nil.
func decodeKeyState(stored value.Value) keyState {
	fields, _ := stored.(value.List)
	if len(fields) == 0 {
		return keyState{}
	}
	decodeRows := func(list value.Value) (rows []sampledRow) {
		for pair := range slices.Chunk(list.(value.List), 2) {
			rows = append(rows, sampledRow{pair[0], string(pair[1].(value.Bytes))})
		}
		return rows
	}
	return keyState{Counter{fields[0], string(fields[1].(value.String))}, string(fields[2].(value.Bytes)), decodeRows(fields[3]), decodeRows(fields[4])}
}

func (k keyState) getMaxKey() value.Value { return k.lastRows[len(k.lastRows)-1].key }

func isLess(a, b value.Value) bool {
	order, isComparable := value.Compare(a, b)
	return isComparable && order < 0
}

func hashValues(values ...any) string {
	hash := sha256.New()
	for _, v := range values {
		fmt.Fprint(hash, v, "\x00")
	}
	return string(hash.Sum(nil)[:8])
}

// additions is the source of sql.new_rows.
type additions struct{ *source }

var _ action.Rewindable = additions{}

// sampleRows returns rows of the table, regardless of `where`. buildSuffix returns what follows a condition.
func (s additions) sampleRows(ctx context.Context, buildSuffix func(*Statement) string) (sample []sampledRow, _ error) {
	columns := s.listReadColumns()
	err := s.query(ctx, func(st *Statement) error {
		sample = nil
		raw, targets := make([]any, len(columns)), make([]any, len(columns))
		for i := range raw {
			targets[i] = &raw[i]
		}
		return st.queryValues("select "+JoinQuotedNames(columns)+" from "+s.Quoted+" where "+s.sort.Quoted+" is not null"+buildSuffix(st), func(rows *sql.Rows) error {
			for rows.Next() {
				err := rows.Scan(targets...)
				if err != nil {
					return err
				}
				key, err := st.decodePosition(raw[slices.Index(columns, s.sort)], s.sort)
				if err != nil {
					return err
				}
				sample = append(sample, sampledRow{key, hashValues(raw...)})
			}
			return nil
		})
	})
	return sample, err
}

// sampleEnd returns the first sampleSize rows in direction, which is "asc" or "desc".
func (s additions) sampleEnd(ctx context.Context, direction string) ([]sampledRow, error) {
	return s.sampleRows(ctx, func(*Statement) string {
		return " order by " + s.sort.Quoted + " " + direction + s.FormatPage(true, sampleSize, 0)
	})
}

func (s additions) readKeyState(ctx context.Context) (state keyState, err error) {
	state.schemaHash = hashValues(JoinFunc(s.listReadColumns(), ",", func(_ int, c *Column) string { return fmt.Sprint(c.Quoted, c.TypeName, c.Scale) }))
	if s.sort.IsAutoIncrement && s.ReadCounter != nil {
		state.Counter, err = s.ReadCounter(s.newSession(ctx), s.Table, s.sort)
		if err != nil {
			return state, err
		}
	}
	state.firstRows, err = s.sampleEnd(ctx, "asc")
	if err != nil {
		return state, err
	}
	state.lastRows, err = s.sampleEnd(ctx, "desc")
	slices.Reverse(state.lastRows)
	return state, err
}

// DetectRewind implements action.Rewindable. A view or a query has no state, since a row can leave it and return.
func (s additions) DetectRewind(ctx context.Context, storedState value.Value) (value.Value, *action.Rewind, error) {
	if !s.stored || s.sort.Class.IsTime() {
		return nil, nil, nil
	}
	current, err := s.readKeyState(ctx)
	if err != nil {
		return nil, nil, err
	}
	rewind, err := s.findRewind(ctx, decodeKeyState(storedState), current)
	return current.encode(), rewind, err
}

func (s additions) findRewind(ctx context.Context, previous, current keyState) (*action.Rewind, error) {
	if len(previous.firstRows) == 0 || len(previous.lastRows) == 0 {
		return nil, nil
	}
	if len(current.firstRows) == 0 || len(current.lastRows) == 0 {
		return &action.Rewind{}, nil
	}
	var rewind *action.Rewind
	maxKey := current.getMaxKey()
	if isLess(maxKey, previous.getMaxKey()) {
		rewind = &action.Rewind{To: &action.Position{Sort: maxKey, Key: maxKey}}
	}
	// Deleting the last rows lowers the maximum too, so a counter is the better evidence.
	mayHaveReusedKeys := isLess(current.Position, previous.Position) || current.Generation != previous.Generation || (current.Position == nil && rewind != nil)
	if !mayHaveReusedKeys {
		return rewind, nil
	}
	previousRows := slices.Concat(previous.firstRows, previous.lastRows)
	currentRows, err := s.sampleRows(ctx, func(st *Statement) string {
		return " and " + s.sort.Quoted + " in (" + JoinFunc(previousRows, ", ", func(_ int, row sampledRow) string { return st.bindPosition(row.key, s.sort) }) +
			") order by " + s.sort.Quoted
	})
	if err != nil {
		return nil, err
	}
	// The rows after the last unchanged one may be new rows with reused keys.
	replacedRows := currentRows
	for i, row := range currentRows {
		if current.schemaHash != previous.schemaHash || slices.ContainsFunc(previousRows, func(old sampledRow) bool { return old.hash == row.hash }) {
			replacedRows = currentRows[i+1:]
		}
	}
	if len(replacedRows) == len(currentRows) && !isLess(previous.firstRows[len(previous.firstRows)-1].key, current.firstRows[0].key) {
		return &action.Rewind{}, nil
	}
	for _, row := range replacedRows {
		if !isLess(row.key, previous.lastRows[0].key) {
			return &action.Rewind{To: &action.Position{Sort: row.key}}, nil
		}
	}
	return rewind, nil
}
