package csv

import (
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/connector/sheet"
)

// The values of the quote input. An empty one is quoteDouble, except that an ambiguous row is an error.
const (
	quoteDouble    = "double"
	quoteBackslash = "backslash"
	quoteNone      = "none"
)

// isEscape reports whether text[index] is a backslash that makes the next byte literal.
func (s *scanner) isEscape(index int) bool {
	if s.text[index] != '\\' || index+1 == len(s.text) {
		return false
	}
	next := s.text[index+1]
	return next == '\\' || next == '"' || s.endsCell(next)
}

// scanEscaped reads a cell with backslash escapes from start. If isQuoted, start follows the opening
// quote, and end follows the closing quote or is negative. Otherwise end is the end of the cell.
func (s *scanner) scanEscaped(start int, isQuoted bool) (cell string, end int) {
	var text strings.Builder
	for end = start; end < len(s.text); end++ {
		switch {
		case strings.HasPrefix(s.text[end:], "\\\r\n"):
			text.WriteByte('\r')
			end += 2
		case s.isEscape(end), isQuoted && strings.HasPrefix(s.text[end:], `""`):
			end++
		case isQuoted && s.text[end] == '"':
			return text.String(), end + 1
		case !isQuoted && s.endsCell(s.text[end]):
			return text.String(), end
		}
		text.WriteByte(s.text[end])
	}
	if isQuoted {
		return "", -1
	}
	return text.String(), end
}

// scanQuoted reads from start, which follows an opening quote. end follows the closing quote, or is negative.
func (s *scanner) scanQuoted(start int) (cell string, end int) {
	if s.quote == quoteBackslash {
		cell, end = s.scanEscaped(start, true)
	} else {
		cell, end = unquote(s.text, start)
	}
	if !s.keepsCRLF && strings.IndexByte(cell, '\r') >= 0 {
		cell = strings.ReplaceAll(cell, "\r\n", "\n")
	}
	return cell, end
}

// isQuoteAmbiguous reports whether the first length bytes, which were scanned as one row, are
// also several rows of several cells, with a separator whose files often have no quoting.
func (s *scanner) isQuoteAmbiguous(length int) bool {
	if s.quote != "" || s.separator == ',' || s.separator == ';' {
		return false
	}
	spansRows := func(cell sheet.Cell) bool {
		return cell.Quoted && strings.IndexByte(cell.Text, s.separator) >= 0 && strings.ContainsAny(cell.Text, "\r\n")
	}
	if !slices.ContainsFunc(s.row.Cells, spansRows) {
		return false
	}
	for line := range strings.FieldsFuncSeq(s.text[:length], func(r rune) bool { return r == '\r' || r == '\n' }) {
		if strings.IndexByte(line, s.separator) < 0 {
			return false
		}
	}
	return true
}
