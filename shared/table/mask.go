package table

import (
	"errors"
	"fmt"

	"github.com/tadka/tadka/shared/value"
)

// maskedColumn marks a row that was written while its table was masked. The
// mark outlasts the recipe that caused it, and no declared column has its name.
const maskedColumn = "\x00masked"

// ErrMasked is wrapped by the error for a Viewer's query that would show masked rows.
var ErrMasked = errors.New("holds masked data")

// Reader says who receives the rows of a query.
type Reader int

const (
	// Job reads masked rows only if its plan masks the steps that use them.
	Job Reader = iota
	// Viewer reads no masked row.
	Viewer
	// Owner reads every row.
	Owner
)

// markIfMasked returns cells, with maskedColumn if t is masked. It does not modify cells.
func (t *Table) markIfMasked(cells *value.Record) *value.Record {
	if !t.IsMasked {
		return cells
	}
	return cells.Clone().Set(maskedColumn, value.Bool(true))
}

// checkAccess returns an error if reader may not receive row.
func (t *Table) checkAccess(reader Reader, row Row) error {
	hasMark := !t.IsNeverMasked && row.whole.Get(maskedColumn) != nil
	switch {
	case reader == Viewer && (hasMark || t.IsMasked):
		return fmt.Errorf("the table %s %w", t.Name, ErrMasked)
	case reader == Job && hasMark && !t.IsMasked:
		return refuse("the table %s has rows with masked data, but this job's plan does not mask it; "+
			"set mask: true on the table, or mask: false to show them, and restart the job", t.Name)
	}
	return nil
}
