package sheet

import (
	"fmt"
	"strings"
)

// handleRepeatedHeader skips or rejects a row that repeats the header. It returns false for any other row.
func (t *table) handleRepeatedHeader(row Row) (bool, error) {
	if t.repeatedHeaderNumber > 0 && row.Number == t.repeatedHeaderNumber+1 {
		if isUnderline, _ := checkUnderline(t.header, row); isUnderline { // an inexact underline is data
			return true, nil
		}
	}
	if t.RepeatedHeader == "keep" || t.Header != nil && !*t.Header || !isSameHeader(t.header, row) {
		return false, nil
	}
	if t.RepeatedHeader == "skip" {
		t.repeatedHeaderNumber = row.Number
		return true, nil
	}
	return true, t.rejectRow(row, "", fmt.Errorf("repeats the header in row %d", t.header.Number), "; set repeated_header to skip or keep")
}

func isSameHeader(header, row Row) bool {
	for index := range max(len(header.Cells), len(row.Cells)) {
		text := trim(row.cell(index).Text)
		if rest, hasBOM := strings.CutPrefix(text, "\ufeff"); hasBOM { // a concatenated file's mark precedes its first quote
			text = strings.Trim(rest, `"`)
		}
		if text != trim(header.cell(index).Text) {
			return false
		}
	}
	return true
}
