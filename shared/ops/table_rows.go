package ops

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/table"
	"github.com/tadka/tadka/shared/value"
)

// maxCountedRows is how many rows BrowseTable counts beyond the requested page.
const maxCountedRows = 10_000

// ErrNoRow is wrapped by the error for an edit of a row that has been deleted.
var ErrNoRow = errors.New("the row is no longer")

// BrowseTable returns up to limit of the rows that q selects, from the zero-based offset, and
// their total. With ErrMasked, it returns a page with no rows.
func (o *Ops) BrowseTable(ctx context.Context, name string, q TableQuery, offset, limit int) (page TablePage, total Count, _ error) {
	t, err := o.openTable(ctx, name, &q)
	if err != nil {
		return page, total, err
	}
	page.Table = tableOf(t.Table)
	for row, err := range t.Search(ctx, q) {
		if err != nil {
			return TablePage{Table: page.Table}, Count{}, err
		}
		if total.Value >= max(offset+2*limit, (offset/maxCountedRows+1)*maxCountedRows) {
			total.IsLowerBound = true
			break
		}
		if total.Value >= offset && len(page.Rows) < limit {
			page.Rows = append(page.Rows, newTableRow(row))
		}
		total.Value++
	}
	return page, total, nil
}

// RowEdit is a row as a user submitted it. Its texts are those of ParseField and FormatField, by column.
type RowEdit struct {
	// ID is empty for a new row.
	ID    string
	Cells map[string]string
	// Original has the texts that the user saw. A cell that equals its original is not saved.
	Original map[string]string
}

// RowConflictError is returned if an edited cell has been changed since the user read it. Nothing is saved.
type RowConflictError struct {
	// Current has the stored text of each such cell.
	Current map[string]string
}

func (e *RowConflictError) Error() string {
	return "the row was changed after it was opened, in " + strings.Join(slices.Sorted(maps.Keys(e.Current)), ", ")
}

// SaveRow adds or edits a row, and returns its ID. Invalid cells are reported as FieldErrors.
func (o *Ops) SaveRow(ctx context.Context, name string, edit RowEdit) (id string, _ error) {
	entry := AuditEntry{Action: OperationAddRow, Target: name}
	if edit.ID != "" {
		edit.Cells = maps.Clone(edit.Cells)
		maps.DeleteFunc(edit.Cells, func(column, text string) bool {
			original, hasOriginal := edit.Original[column]
			return hasOriginal && lineBreaks.Replace(text) == lineBreaks.Replace(original)
		})
		entry.Action, entry.Detail = OperationEditRow, "columns: "+strings.Join(slices.Sorted(maps.Keys(edit.Cells)), ", ")
	}
	err := o.Perform(ctx, entry, func(*AuditEntry) error {
		q := TableQuery{IDs: []string{edit.ID}, Reader: table.Owner}
		t, err := o.openTable(ctx, name, &q)
		if err != nil {
			return err
		}
		if edit.ID == "" {
			id, err = addRow(ctx, t, edit)
			return err
		}
		id = edit.ID
		return updateRow(ctx, t, q, edit)
	})
	return id, err
}

// parseCells converts the cells of edit. A new row needs every required column, and its key is trimmed.
func parseCells(t *table.Table, edit RowEdit) (*value.Record, error) {
	cells, problems := value.NewRecord(), FieldErrors{}
	for _, column := range t.Columns {
		text, isProvided := edit.Cells[column.Name]
		if !isProvided && edit.ID != "" {
			continue
		}
		if slices.Contains(t.Key, column.Name) {
			text = strings.TrimSpace(text)
		}
		cell, err := ParseField(column, text, nil, t.GetZone())
		if err != nil {
			problems[column.Name] = err.Error()
		}
		cells.Set(column.Name, cell)
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return cells, nil
}

func addRow(ctx context.Context, t *table.Table, edit RowEdit) (string, error) {
	cells, err := parseCells(t, edit)
	if err != nil {
		return "", err
	}
	id, err := t.AddRow(ctx, cells)
	if errors.Is(err, table.ErrDuplicateKey) {
		problems := FieldErrors{}
		for _, column := range t.Key {
			problems[column] = "is the key of another row; edit that row, or enter a different key"
		}
		return "", problems
	}
	return encodeRowID(id), err
}

func updateRow(ctx context.Context, t *table.Table, q TableQuery, edit RowEdit) error {
	cells, err := parseCells(t, edit)
	if err != nil {
		return err
	}
	for row, err := range t.Search(ctx, q) {
		if err != nil {
			return err
		}
		for column := range edit.Cells {
			if cell, isColumn := cells.Lookup(column); isColumn {
				cells.Set(column, restoreTypes(cell, row.Values.Get(column), t.GetZone()))
			}
		}
	}
	conflict := &RowConflictError{Current: map[string]string{}}
	q.Match = func(row table.Row) bool { // called again if the row changes before the write
		for _, column := range t.Columns {
			original, hasOriginal := edit.Original[column.Name]
			cell, isEdited := cells.Lookup(column.Name)
			current, _ := FormatField(column, row.Values.Get(column.Name), t.GetZone()) // only a streamed list can fail
			edited, _ := FormatField(column, cell, t.GetZone())
			if isEdited && hasOriginal && current != lineBreaks.Replace(original) && current != edited {
				conflict.Current[column.Name] = current
			}
		}
		return len(conflict.Current) == 0
	}
	rowCount, err := t.Update(ctx, q, cells)
	switch {
	case err != nil || rowCount > 0:
		return err
	case len(conflict.Current) > 0:
		return conflict
	}
	return fmt.Errorf("%w in %s", ErrNoRow, t.Name)
}
