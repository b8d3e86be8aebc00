package csv

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/connector/content"
	"github.com/tadka/tadka/shared/connector/sheet"
	"github.com/tadka/tadka/shared/value"
)

// ReadOptions say how to read a file. The zero value is the defaults; give
// Columns a record type to have typed cells.
type ReadOptions struct {
	sheet.Settings
	Separator string `input:"separator" help:"One character, or tab. Unless set, a comma, semicolon, tab or | as the file shows."`
	Quote     string `input:"quote" choices:"double,backslash,none" help:"How a quote is written inside quotes: doubled, as it is unless set, or after a backslash. With none, a quote is an ordinary character."`
	Encoding  string `input:"encoding" help:"The file's encoding, such as windows-1252. A byte order mark overrides it. UTF-8 unless set."`
	Ragged    bool   `input:"ragged" help:"Accept rows with fewer or more cells than the header."`
	Unescape  bool   `input:"unescape" help:"Remove the apostrophe that csv.format puts before text that looks like a formula."`
	// Zone is that of times with no offset. Nil is UTC.
	Zone   *time.Location
	reject sheet.RejectFunc
}

// Read yields a record for each row, in bounded memory, and stops after an error.
func Read(r io.Reader, options ReadOptions) iter.Seq2[*value.Record, error] {
	return func(yield func(*value.Record, error) bool) {
		s, err := options.open(r)
		if err != nil {
			yield(nil, err)
			return
		}
		sheet.Reader{
			Settings: options.Settings, Zone: options.Zone, Reject: options.reject,
			Even: !options.Ragged, Bounded: !options.Ragged, PointIsUsual: s.separator == ',',
		}.Records(options.decodeCells(s.rows()))(yield)
	}
}

var separatorLine = regexp.MustCompile(`^(?i)"?sep=([[:punct:]\t ])"?[,;\t]*(\r\n?|\n|$)`)

func (o ReadOptions) open(r io.Reader) (*scanner, error) {
	separator, err := separatorOf(o.Separator)
	if err != nil {
		return nil, fmt.Errorf("separator %w", err)
	}
	if r, err = content.NewTextReader(r, o.Encoding, "CSV"); err != nil {
		return nil, err
	}
	s := &scanner{r: r, separator: separator, quote: o.Quote, keepsCRLF: o.Verbatim, keepsMisquotedCells: o.reject != nil}
	if err := s.fill(); err != nil {
		return nil, err
	}
	if strings.Contains(s.text[:min(len(s.text), 2)], "\x00") {
		return nil, errors.New("the file starts with a NUL byte; if it is UTF-16, set encoding to utf-16le or utf-16be")
	}
	if m := separatorLine.FindStringSubmatch(s.text); m != nil {
		s.text, s.separator = s.text[len(m[0]):], cmp.Or(s.separator, m[1][0])
		s.row.ExtraLineCount = 1
	}
	if s.separator == 0 {
		s.separator, err = o.findSeparator(s.text, s.ended)
	}
	return s, err
}

// separatorOf is zero for no text.
func separatorOf(text string) (byte, error) {
	switch {
	case text == "":
		return 0, nil
	case strings.EqualFold(text, "tab") || text == `\t`:
		return '\t', nil
	case len(text) != 1 || strings.ContainsAny(text, "\"\r\n\x00"):
		return 0, errors.New("must be tab, or one ASCII character other than a quote or a line end")
	}
	return text[0], nil
}

// trial is how well a separator splits the first rows.
type trial struct {
	separator byte
	// named counts the declared columns in the header, and even the rows that
	// have the commonest width.
	named, even, width int
}

func (a trial) compare(b trial) int {
	return cmp.Or(cmp.Compare(b.named, a.named), cmp.Compare(b.even, a.even), cmp.Compare(b.width, a.width))
}

func (o ReadOptions) findSeparator(text string, whole bool) (byte, error) {
	var trials []trial
	for _, separator := range []byte{',', ';', '\t', '|'} {
		trials = append(trials, o.try(separator, text, whole))
	}
	slices.SortStableFunc(trials, trial.compare)
	if best, next := trials[0], trials[1]; best.width > 1 && best.compare(next) == 0 {
		return 0, fmt.Errorf("the cells could be separated by %q or by %q; set separator", best.separator, next.separator)
	}
	return trials[0].separator, nil
}

func (o ReadOptions) try(separator byte, text string, whole bool) trial {
	var rows []sheet.Row
	s := &scanner{r: strings.NewReader(""), separator: separator, text: text, quote: cmp.Or(o.Quote, quoteDouble), keepsMisquotedCells: o.reject != nil}
	for row, err := range s.rows() {
		if err != nil || len(rows) == sheet.HeaderRows || !whole && s.text == "" && len(rows) > 0 {
			break
		}
		if !row.Blank() && row.Number >= o.HeaderRow {
			rows = append(rows, row.Clone())
		}
	}
	t := trial{separator: separator}
	at, named, _ := o.Named(rows)
	if named > 0 {
		rows, t.named = rows[at:], named
	}
	counts := map[int]int{}
	for _, row := range rows {
		counts[len(row.Cells)]++
	}
	for width, count := range counts {
		// A separator that only a few cells of a single column hold is none.
		if width == 1 || named > 0 && len(rows[0].Cells) == 1 || len(rows[0].Cells) == 1 && len(rows[len(rows)-1].Cells) == 1 && count <= counts[1] {
			continue
		}
		if count > t.even || count == t.even && width > t.width {
			t.even, t.width = count, width
		}
	}
	return t
}

// decodeCells removes the forms that protect a cell's text from a spreadsheet.
func (o ReadOptions) decodeCells(rows iter.Seq2[sheet.Row, error]) iter.Seq2[sheet.Row, error] {
	decodesFormulas := !o.Verbatim && o.Quote != quoteNone
	return func(yield func(sheet.Row, error) bool) {
		for row, err := range rows {
			for index := range row.Cells {
				switch cell := &row.Cells[index]; {
				case decodesFormulas && strings.HasPrefix(cell.Text, `="`):
					if text, end := unquote(cell.Text, len(`="`)); end == len(cell.Text) { // exports write 00420 as ="00420"
						*cell = sheet.Cell{Text: text, Quoted: true}
					}
				case o.Unescape && strings.HasPrefix(cell.Text, "'") && needsEscape(cell.Text[1:]):
					*cell = sheet.Cell{Text: cell.Text[1:], Quoted: true}
				}
			}
			if !yield(row, err) {
				return
			}
		}
	}
}
