package sheet

import (
	"fmt"
	"iter"
	"regexp"
	"strconv"
	"strings"

	"github.com/tadka/tadka/shared/value"
)

// maxFooterRows is the maximum of footer_rows, and of the rows that are buffered as a possible footer.
const maxFooterRows = 100

func checkFooterRows(rowCount int) error {
	if rowCount < 0 || rowCount > maxFooterRows {
		return &value.Mismatch{Path: "footer_rows", Problem: fmt.Sprintf("must be from 0 to %d", maxFooterRows)}
	}
	return nil
}

// dropLastRows omits the last rowCount rows that are not empty.
func dropLastRows(rows iter.Seq2[Row, error], rowCount int) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		var buffer []Row
		for row, err := range rows {
			if err != nil {
				yield(row, err)
				return
			}
			if !row.Blank() {
				buffer = append(buffer, row.Clone())
			}
			if len(buffer) > rowCount {
				if !yield(buffer[0], nil) {
					return
				}
				buffer = buffer[1:]
			}
		}
	}
}

// rowCountLine is the last line of a result from sqlcmd or psql.
var rowCountLine = regexp.MustCompile(`^\((\d+) (?:rows?|row\(s\))(?: affected)?\)$`)

// parseRowCount returns the number in a rowCountLine, and false for any other row.
func parseRowCount(row Row) (int, bool) {
	text := row.Cells[0].Text
	if !strings.HasPrefix(text, "(") || row.extent() != 1 {
		return 0, false
	}
	match := rowCountLine.FindStringSubmatch(trim(text))
	if match == nil {
		return 0, false
	}
	rowCount, err := strconv.Atoi(match[1])
	return rowCount, err == nil
}

// isNote reports whether row is a single text, or a label and its value, in a wider table.
func (t *table) isNote(row Row) bool {
	switch width := t.header.Filled(); row.Filled() {
	case 1:
		return width > 1
	case 2:
		return !row.isTotals() && (width > 3 || hasLabel(row))
	}
	return false
}

// addRow buffers row if it may belong to a footer, and otherwise adds the buffered rows and row as data.
func (t *table) addRow(row Row) error {
	followsEmptyRow := row.Number > max(t.lastRowNumber, t.header.Number, t.skipped)+1
	t.lastRowNumber = row.Number
	if isHandled, err := t.handleRepeatedHeader(row); isHandled {
		return err
	}
	if t.FooterRows == nil && len(t.footer) < maxFooterRows {
		_, isRowCount := parseRowCount(row)
		if isRowCount || (followsEmptyRow || len(t.footer) > 0) && t.isNote(row) {
			t.footer = append(t.footer, row.Clone())
			return nil
		}
	}
	for _, buffered := range t.footer {
		if err := t.add(buffered); err != nil {
			return err
		}
	}
	t.footer = nil
	return t.add(row)
}

// checkFooter returns an error if the file ends with possible footer rows, other than a correct row count.
func (t *table) checkFooter() error {
	if len(t.footer) == 0 {
		return nil
	}
	first := t.footer[0]
	rowCount, isRowCount := parseRowCount(first)
	switch {
	case isRowCount && rowCount != t.dataRowCount:
		return fmt.Errorf("row %d reports %d rows, and the file has %d; if the file is complete, set footer_rows to %d", first.Number, rowCount, t.dataRowCount, len(t.footer))
	case isRowCount && len(t.footer) == 1:
		return nil
	}
	return fmt.Errorf("row %d could start a footer; set footer_rows to %d, or to 0 if it is data", first.Number, len(t.footer))
}
