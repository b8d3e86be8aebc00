package sheet

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// checkHeader returns an error if rows[headerIndex] could be export details above another header.
func (t *table) checkHeader(rows []Row, headerIndex int) error {
	header := rows[headerIndex]
	_, declaredCount, _ := t.Named(rows[headerIndex : headerIndex+1])
	for index := headerIndex + 1; index < len(rows)-1; index++ {
		candidate, below := rows[index], rows[index+1:]
		isSkipped := t.SkipRows != nil && candidate.Number <= header.Number+*t.SkipRows
		if isSkipped || !t.isPossibleHeader(candidate, below) || slices.EqualFunc(candidate.Cells, header.Cells, hasSameLabel) {
			continue
		}
		if _, count, _ := t.Named(rows[index : index+1]); count < declaredCount {
			continue
		}
		if t.Bounded && candidate.extent() > len(header.Cells) { // emit reports the row's width
			continue
		}
		if isMetadataAbove(rows[headerIndex:index], candidate, below, setApart(rows, index)) {
			return fmt.Errorf("row %d could be the header, or export details above a header in row %d; set header_row", header.Number, candidate.Number)
		}
	}
	return nil
}

func hasSameLabel(a, b Cell) bool { return label(a) == label(b) }

var placeholder = regexp.MustCompile(`(?i)^(n/?a|nan|null|nil|none|unknown|tbd|\\N|#.+|\PL+)$`)

// isPossibleHeader reports whether row has distinct names for all of the columns in below.
func (t *table) isPossibleHeader(row Row, below []Row) bool {
	names := map[string]bool{}
	for _, cell := range row.Cells {
		name := label(cell)
		if name == "" {
			continue
		}
		if cell.isFigure() || names[name] || name != "#" && placeholder.MatchString(name) || slices.Contains(t.Nulls, name) {
			return false
		}
		names[name] = true
	}
	return len(names) >= max(2, widest(below)) && !areUnits(row, below[0])
}

// hasLabel reports whether row has a cell that ends in a colon, followed by one that does not.
func hasLabel(row Row) bool {
	isLabel := func(cell Cell) bool { return strings.HasSuffix(trim(cell.Text), ":") }
	index := slices.IndexFunc(row.Cells, isLabel)
	return index >= 0 && slices.ContainsFunc(row.Cells[index:], func(cell Cell) bool { return !cell.blank() && !isLabel(cell) })
}

// countCells returns how many of rows have a value, and how many have a figure, in one column.
func countCells(rows []Row, columnIndex int) (valueCount, figureCount int) {
	for _, row := range rows {
		cell := row.cell(columnIndex)
		if !cell.blank() {
			valueCount++
		}
		if cell.isFigure() {
			figureCount++
		}
	}
	return valueCount, figureCount
}

// isMetadataAbove reports whether candidate fits as the header of below at least as well as above[0] does.
func isMetadataAbove(above []Row, candidate Row, below []Row, followsEmptyRow bool) bool {
	header := above[0]
	if hasFigure(header) || hasLabel(header) || followsEmptyRow && candidate.Filled() < header.Filled() {
		return true
	}
	firstIndex := slices.IndexFunc(candidate.Cells, func(cell Cell) bool { return !cell.blank() })
	numericColumnCount := 0
	for index, cell := range candidate.Cells {
		if cell.blank() {
			continue
		}
		valueCount, figureCount := countCells(below, index)
		if index > firstIndex && header.cell(index).blank() && 2*valueCount >= len(below) {
			return true // only candidate names this column
		}
		if figureCount == 0 || figureCount < valueCount || strings.ContainsFunc(cell.Text, unicode.IsDigit) {
			continue
		}
		numericColumnCount++
		_, figuresAbove := countCells(above, index)
		if followsEmptyRow || numericColumnCount > 1 || header.Filled() <= 2 && figuresAbove == 0 && figureCount > 1 {
			return true
		}
	}
	return false
}

// checkUnderline reports whether row underlines each cell of header to its exact width, as
// sqlcmd does. It returns an error for any other row that has only dashes in those cells.
func checkUnderline(header, row Row) (bool, error) {
	hasSameWidths, maxWidth := true, 0
	for index, name := range header.Cells {
		text := trim(row.cell(index).Text)
		if strings.Trim(text, "-=:") != "" || text == "" && !name.blank() {
			return false, nil
		}
		hasSameWidths, maxWidth = hasSameWidths && len(text) == utf8.RuneCountInString(name.Text), max(maxWidth, len(text))
	}
	switch {
	case hasSameWidths && maxWidth > 1:
		return true, nil
	case maxWidth < 2 && (!hasSameWidths || header.Filled() < 2): // a single dash is a common placeholder
		return false, nil
	}
	return false, fmt.Errorf("row %d could be a line under the header; set skip_rows to %d, or to 0 if it is data", row.Number, row.Number-header.Number)
}
