// Package sheet turns the rows of a CSV file or a worksheet into records. It
// finds the header, and reads typed columns as people write them.
package sheet

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

// Settings are the inputs that csv.parse and excel.parse share. The zero value
// is the defaults.
type Settings struct {
	Columns        *value.Type `input:"columns" help:"The columns that the file must have, and their types. name? may be empty or absent. Other columns are kept as they are."`
	Header         *bool       `input:"header" default:"true" help:"Whether the file has a header. Without one, columns names the cells in order, and the rest are column_N."`
	HeaderRow      int         `input:"header_row" help:"The header's row, from 1. Unless set, it is found below any title."`
	SkipRows       *int        `input:"skip_rows" help:"The number of rows to skip below the header, such as a row of units. With no header, they count from the top."`
	FooterRows     *int        `input:"footer_rows" help:"The number of rows to skip at the end, not counting empty ones. Unless set, rows that could be a footer fail the step."`
	Decimal        string      `input:"decimal" choices:"point,comma" help:"The decimal mark, for a column whose numbers could be read both ways, as 1,234 can."`
	DateFormat     string      `input:"date_format" help:"How dates are written, such as DD/MM/YYYY or %d.%m.%y, for a column whose dates could be read both ways."`
	Nulls          []string    `input:"nulls" help:"Texts that stand for an empty cell, such as NULL or n/a."`
	Totals         string      `input:"totals" choices:"skip,keep" help:"What to do with a last row that is labelled Total. Unless set, it fails the step."`
	RepeatedHeader string      `input:"repeated_header" choices:"skip,keep" help:"What to do with a row that equals the header, as in concatenated files. Unless set, it fails the step."`
	Verbatim       bool        `input:"verbatim" help:"Keep the spaces around text and decomposed accents, and in CSV a quoted CRLF and the form =\"text\"."`
	OnError        string      `input:"on_error,literal" default:"stop" choices:"stop,continue" help:"When a row cannot be read, stop fails the step, and continue lists the row in failures."`
	Offset         int         `input:"offset" help:"How many data rows to skip, rejected ones included."`
	Limit          *int        `input:"limit" help:"The most data rows to read after offset, rejected ones included. The output then has has_more."`
}

// Row is one row of a file.
type Row struct {
	// Number counts from 1, as a spreadsheet shows it.
	Number int
	Cells  []Cell
	// ExtraLineCount is the number of earlier lines of a CSV file that start no row.
	ExtraLineCount int
}

// Cell is text, and in a workbook perhaps a number, date or boolean as well.
type Cell struct {
	Text  string
	Value value.Value
	// Quoted says that the spaces around Text are meant.
	Quoted bool
	// IsError is true of a workbook's error value, such as #N/A.
	IsError bool
	// IsCode is true of a number formatted as an identifier. Only a typed column reads its Value.
	IsCode bool
	// IsMisquoted is true of a CSV cell with text after its closing quote. Its row is rejected.
	IsMisquoted bool
}

// Reader makes records of rows.
type Reader struct {
	Settings
	// Zone is that of times with no offset. Nil is UTC.
	Zone *time.Location
	// Even refuses a row with fewer cells than the header, and Bounded one with more.
	Even, Bounded bool
	// PointIsUsual reads 1.234 with a decimal point unless its column says otherwise.
	PointIsUsual bool
	// Reject receives each row that cannot be read. If it is nil, such a row is an error.
	Reject RejectFunc
}

// SampleRows is how many rows are read ahead, to find the header and to learn
// how each column spells numbers and dates.
const SampleRows = 1000

// ErrEmpty is returned for a file with nothing in it.
var ErrEmpty = errors.New("the file is empty; it has not even a header")

// Records yields a record for each row that is not empty, and stops after an
// error. rows may reuse its Cells.
func (r Reader) Records(rows iter.Seq2[Row, error]) iter.Seq2[*value.Record, error] {
	return func(yield func(*value.Record, error) bool) {
		t := &table{Reader: r, yield: yield, names: nameSet{}, extraNames: map[int]string{}}
		if t.Zone == nil {
			t.Zone = time.UTC
		}
		if err := t.read(rows); err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

var errStopped = errors.New("the caller has stopped")

// table is the state of one reading.
type table struct {
	Reader
	yield   func(*value.Record, error) bool
	header  Row
	columns []*column
	shape   *value.Shape
	// unnamed are the header's empty cells that had no data in the sample, and
	// end is the place after the last column.
	unnamed []int
	end     int
	// skipped is the last row that is no data.
	skipped int
	// held is a row of totals, unless another row follows it.
	held *Row
	// footer has the possible footer rows that no data row has followed yet.
	footer []Row
	// lastRowNumber is the number of the last row that addRow received.
	lastRowNumber int
	dataRowCount  int
	// repeatedHeaderNumber is the number of the last repeated header that was skipped, or 0.
	repeatedHeaderNumber int
	names                nameSet
	// extraNames has the names of cells that lie in no column, by index.
	extraNames map[int]string
}

const sampleBytes = 8 << 20

func (t *table) read(rows iter.Seq2[Row, error]) error {
	if err := checkColumns(t.Columns); err != nil {
		return err
	}
	if t.FooterRows != nil {
		if err := checkFooterRows(*t.FooterRows); err != nil {
			return err
		}
		rows = dropLastRows(rows, *t.FooterRows)
	}
	if t.SkipRows != nil && t.Header != nil && !*t.Header {
		t.skipped = *t.SkipRows
	}
	var sample []Row
	size := 0
	for row, err := range rows {
		switch {
		case err != nil:
		case row.Number < t.HeaderRow || t.skips(row) || row.Blank():
		case t.shape != nil:
			err = t.addRow(row)
		default:
			sample = append(sample, row.Clone())
			if size += row.size(); len(sample) == SampleRows || size > sampleBytes {
				err = t.start(sample)
			}
		}
		if err != nil {
			return err
		}
	}
	if t.shape == nil {
		if err := t.start(sample); err != nil {
			return err
		}
	}
	if err := t.checkFooter(); err != nil {
		return err
	}
	switch {
	case t.held == nil || t.Totals == "skip":
		return nil
	case t.Totals == "keep":
		return t.emit(*t.held)
	}
	return fmt.Errorf("row %d looks like a row of totals; set totals to skip or keep", t.held.Number)
}

func (t *table) start(sample []Row) error {
	data, err := t.layOut(sample)
	if err != nil {
		return err
	}
	data = slices.DeleteFunc(data, t.skips)
	for _, c := range t.columns {
		for _, row := range data {
			c.learn(row.cell(c.index))
		}
	}
	for _, row := range data {
		if err := t.addRow(row); err != nil {
			if row.Number == t.header.Number+1 && !hasFigure(row) && slices.ContainsFunc(data, hasFigure) {
				return fmt.Errorf("%w; if the row holds units or notes, set skip_rows: 1", err)
			}
			return err
		}
	}
	return nil
}

func (t *table) skips(row Row) bool { return row.Number <= t.skipped }

func (t *table) add(row Row) error {
	t.dataRowCount++
	if held := t.held; held != nil {
		t.held = nil
		if err := t.emit(*held); err != nil {
			return err
		}
	}
	if row.isTotals() {
		t.held = new(row.Clone())
		return nil
	}
	return t.emit(row)
}

func (t *table) emit(row Row) error {
	width := len(t.header.Cells)
	for index := range row.Cells {
		switch cell := &row.Cells[index]; {
		case cell.IsMisquoted:
			return t.rejectRow(row, t.getColumnName(index), errors.New("text follows the closing quote"), "")
		case cell.IsError && !slices.Contains(t.Nulls, cell.Text):
			return t.rejectRow(row, t.getColumnName(index), fmt.Errorf("the cell has the error value %s", cell.Text), "; correct it, list it in nulls, or set on_error: continue")
		}
	}
	if t.Even && len(row.Cells) < t.end {
		return t.rejectRow(row, "", fmt.Errorf("has %d of the %d cells that row %d has", len(row.Cells), t.end, t.header.Number),
			"; if the last cells are empty, set ragged: true, and if the row is part of a footer, set footer_rows")
	}
	if t.Bounded && len(row.Cells) > width && row.extent() > t.header.extent() {
		return t.rejectRow(row, "", fmt.Errorf("has %d cells and row %d has %d", len(row.Cells), t.header.Number, width),
			"; put quotes around a cell that holds the separator, or set separator, header_row or ragged")
	}
	values := make([]value.Value, len(t.columns))
	for i, c := range t.columns {
		var err error
		if values[i], err = c.read(row.cell(c.index)); err != nil {
			return t.rejectRow(row, c.Name, err, "")
		}
	}
	record := t.shape.Record(values...)
	for _, i := range t.unnamed {
		record = t.withStray(record, row, i)
	}
	for i := t.end; i < len(row.Cells); i++ {
		record = t.withStray(record, row, i)
	}
	if !t.yield(record, nil) {
		return errStopped
	}
	return nil
}

// getColumnName returns the field name of the cells at index.
func (t *table) getColumnName(index int) string {
	for _, c := range t.columns {
		if c.index == index {
			return c.Name
		}
	}
	return positional(index)
}

// withStray keeps a cell that lies in no column.
func (t *table) withStray(record *value.Record, row Row, i int) *value.Record {
	if row.cell(i).blank() {
		return record
	}
	if record.Len() == len(t.columns) {
		record = record.Clone()
	}
	v, _ := (&column{table: t, Field: value.Field{Optional: true}}).read(row.Cells[i]) // an untyped cell cannot fail
	return record.Set(t.getExtraColumnName(i), v)
}

func (t *table) getExtraColumnName(index int) string {
	if t.extraNames[index] == "" {
		t.extraNames[index] = t.names.findUnused(positional(index))
	}
	return t.extraNames[index]
}

func (c Cell) blank() bool { return trim(c.Text) == "" }

// trim is TrimSpace, inlined for text that plainly has none.
func trim(text string) string {
	if n := len(text); n > 0 && text[0]-'!' < 94 && text[n-1]-'!' < 94 {
		return text
	}
	return strings.TrimSpace(text)
}

// Blank says whether no cell holds anything.
func (r Row) Blank() bool { return r.extent() == 0 }

// Clone returns a row that does not share its Cells.
func (r Row) Clone() Row {
	r.Cells = slices.Clone(r.Cells)
	return r
}

func (r Row) cell(i int) Cell {
	if i < len(r.Cells) {
		return r.Cells[i]
	}
	return Cell{}
}

// extent is the place after the last cell that holds anything.
func (r Row) extent() int {
	n := len(r.Cells)
	for n > 0 && r.Cells[n-1].blank() {
		n--
	}
	return n
}

// Filled counts the cells that hold anything.
func (r Row) Filled() (n int) {
	for _, c := range r.Cells {
		if !c.blank() {
			n++
		}
	}
	return n
}

func (r Row) size() (n int) {
	for _, c := range r.Cells {
		n += len(c.Text) + 40
	}
	return n
}

var totalsLabel = regexp.MustCompile(`(?i)^(grand )?(totals?|sum):?$`)

func (r Row) isTotals() bool {
	first := slices.IndexFunc(r.Cells, func(c Cell) bool { return !c.blank() })
	label := trim(r.Cells[first].Text)
	if end := label[len(label)-1] | ' '; end != 'l' && end != 's' && end != 'm' && end != ':' || !totalsLabel.MatchString(label) {
		return false
	}
	rest := r.Cells[first+1:]
	return slices.ContainsFunc(rest, Cell.isFigure) && !slices.ContainsFunc(rest, func(c Cell) bool { return !c.blank() && !c.isFigure() })
}

// isFigure says whether a cell is a number, a date or the like, and so no name.
func (c Cell) isFigure() bool {
	return c.Value != nil || strings.ContainsFunc(c.Text, unicode.IsDigit) && !strings.ContainsFunc(c.Text, unicode.IsLetter)
}

// compose joins accents to their letters. Other text is left alone, since
// normalising would also replace some of the ideographs that names use.
func compose(text string) string {
	for i := range len(text) {
		if text[i] < utf8.RuneSelf {
			continue
		}
		if strings.ContainsFunc(text, func(r rune) bool { return 0x1100 <= r && r <= 0x11ff || unicode.Is(unicode.Mn, r) }) {
			return norm.NFC.String(text)
		}
		break
	}
	return text
}

func checkColumns(columns *value.Type) error {
	if columns == nil {
		return nil
	}
	if columns.Kind != value.KindRecord {
		return &value.Mismatch{Path: "columns", Problem: "must give each column's name and type, such as price: decimal"}
	}
	for _, f := range columns.Fields {
		if f.Type != nil && slices.Contains([]value.Kind{value.KindList, value.KindRecord, value.KindFile}, f.Type.Kind) {
			return &value.Mismatch{Path: "columns." + f.Name, Problem: "must be string, integer, decimal, boolean, date, datetime or any"}
		}
	}
	return nil
}

func declared(literals *value.Record) *value.Type {
	columns, _ := action.SchemaOf(literals.Get("columns")) // nil if there are none
	return columns
}

// Check finds mistakes in the literal Settings.
func Check(literals *value.Record) error {
	if row, ok := literals.Get("header_row").(value.Int); ok {
		if row < 1 {
			return &value.Mismatch{Path: "header_row", Problem: "must be 1 or more"}
		}
		if literals.Get("header") == value.Bool(false) {
			return &value.Mismatch{Path: "header_row", Problem: "cannot stand beside header: false"}
		}
	}
	if rowCount, isSet := literals.Get("footer_rows").(value.Int); isSet {
		if err := checkFooterRows(int(rowCount)); err != nil {
			return err
		}
	}
	offset, _ := literals.Get("offset").(value.Int)
	limit, _ := literals.Get("limit").(value.Int)
	return cmp.Or(checkRange(int(offset), int(limit)), checkColumns(declared(literals)))
}
