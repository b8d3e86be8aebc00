package csv

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/tadka/tadka/shared/connector/sheet"
)

const (
	maxRowBytes = 16 << 20
	maxCells    = 16_384
	chunkBytes  = 64 << 10
)

// scanner splits text into rows. encoding/csv will not do: it takes no lone CR
// as a line end, holds a row of any size, and accepts an inch mark inside a
// cell only together with a quote that is never closed.
type scanner struct {
	r         io.Reader
	separator byte
	quote     string
	keepsCRLF bool
	// keepsMisquotedCells marks such a cell, so that only its row is rejected.
	keepsMisquotedCells bool
	text                string // read and not yet scanned
	ended               bool
	row                 sheet.Row
	buffer              []byte
	// innerLineBreakCount is the number of line breaks inside the cells of row.
	innerLineBreakCount int
}

// fill reads at least as much again as is held, so that a long row is scanned
// only a few times.
func (s *scanner) fill() error {
	if len(s.text) > maxRowBytes {
		return fmt.Errorf("row %d is longer than %d MB; is a quote left open?", s.row.Number+1, maxRowBytes>>20)
	}
	size := min(max(chunkBytes, len(s.text)), maxRowBytes+1-len(s.text))
	if len(s.buffer) < size {
		s.buffer = make([]byte, size)
	}
	n := 0
	for n < size && !s.ended {
		more, err := s.r.Read(s.buffer[n:size])
		if n, s.ended = n+more, errors.Is(err, io.EOF); err != nil && !s.ended {
			return err
		}
	}
	s.text += string(s.buffer[:n])
	return nil
}

// rows yields every row, empty ones too, reusing its Cells.
func (s *scanner) rows() iter.Seq2[sheet.Row, error] {
	return func(yield func(sheet.Row, error) bool) {
		for s.text != "" || !s.ended {
			length, err := s.scan()
			if err == nil && length == 0 {
				if err = s.fill(); err == nil {
					continue
				}
			}
			if err == nil && s.isQuoteAmbiguous(length) {
				err = fmt.Errorf("row %d could be one row with a quoted line break, or several rows with literal quotes; set quote to double or none", s.row.Number+1)
			}
			s.text = s.text[length:]
			s.row.Number++
			if !yield(s.row, err) || err != nil {
				return
			}
			s.row.ExtraLineCount += s.innerLineBreakCount
		}
	}
}

// scan reads the next row and returns its length, or zero if it needs more text.
func (s *scanner) scan() (int, error) {
	text, i := s.text, 0
	s.row.Cells, s.innerLineBreakCount = s.row.Cells[:0], 0
	for {
		if len(s.row.Cells) == maxCells {
			return 0, fmt.Errorf("row %d has more than %d cells", s.row.Number+1, maxCells)
		}
		start := i
		if i = s.skipSpaces(i); i < len(text) && text[i] == '"' && s.quote != quoteNone {
			cell, end := s.scanQuoted(i + 1)
			if end < 0 && !s.ended {
				return 0, nil
			}
			if end < 0 {
				return 0, s.fault("a quote is opened and never closed; if the file has no quoting, set quote to none")
			}
			lineBreakCount := countLineBreaks(text[start:end])
			s.innerLineBreakCount += lineBreakCount
			i = s.skipSpaces(end)
			switch {
			case i == len(text) || s.endsCell(text[i]):
				s.row.Cells = append(s.row.Cells, sheet.Cell{Text: cell, Quoted: true})
			// After a line break the row's end is unclear, and a backslash suggests another quoting for the whole file.
			case s.keepsMisquotedCells && lineBreakCount == 0 && text[end-2] != '\\':
				for i < len(text) && !s.endsCell(text[i]) {
					i++
				}
				s.row.Cells = append(s.row.Cells, sheet.Cell{Text: text[start:i], IsMisquoted: true})
			default:
				return 0, s.fault(`text follows the closing quote; set quote to backslash if the file writes a quote as \", or to none if it has no quoting, or set separator`)
			}
		} else if s.quote == quoteBackslash {
			var cell string
			cell, i = s.scanEscaped(start, false)
			s.row.Cells = append(s.row.Cells, sheet.Cell{Text: cell})
			s.innerLineBreakCount += countLineBreaks(text[start:i])
		} else {
			for separator := s.separator; i < len(text) && text[i] != separator && text[i] != '\n' && text[i] != '\r'; {
				i++
			}
			s.row.Cells = append(s.row.Cells, sheet.Cell{Text: text[start:i]})
		}
		switch {
		case i+1 >= len(text) && !s.ended: // the next byte may be the LF of a CRLF
			return 0, nil
		case i == len(text):
			return i, nil
		case strings.HasPrefix(text[i:], "\r\n"):
			return i + 2, nil
		case text[i] != s.separator:
			return i + 1, nil
		}
		i++
	}
}

func countLineBreaks(text string) int {
	lineBreakCount := strings.Count(text, "\n")
	if strings.IndexByte(text, '\r') >= 0 {
		lineBreakCount += strings.Count(text, "\r") - strings.Count(text, "\r\n")
	}
	return lineBreakCount
}

func (s *scanner) endsCell(b byte) bool { return b == s.separator || b == '\n' || b == '\r' }

func (s *scanner) skipSpaces(i int) int {
	for i < len(s.text) && s.text[i] == ' ' && s.separator != ' ' {
		i++
	}
	return i
}

func (s *scanner) fault(problem string) error {
	return fmt.Errorf("row %d, cell %d: %s", s.row.Number+1, len(s.row.Cells)+1, problem)
}

// unquote reads from just inside an opening quote. end is the place after the
// closing one, or negative if there is none.
func unquote(text string, start int) (cell string, end int) {
	for end = start; ; end++ {
		next := strings.IndexByte(text[end:], '"')
		if next < 0 {
			return "", -1
		}
		if end += next + 1; end == len(text) || text[end] != '"' {
			if cell = text[start : end-1]; len(cell) > next {
				cell = strings.ReplaceAll(cell, `""`, `"`)
			}
			return cell, end
		}
	}
}
