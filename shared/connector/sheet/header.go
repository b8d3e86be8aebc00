package sheet

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/tadka/tadka/shared/value"
)

// HeaderRows is how many rows that are not empty are searched for the header.
const HeaderRows = 50

// layOut finds the columns, and returns the sample's rows of data.
func (t *table) layOut(sample []Row) ([]Row, error) {
	data, headed := sample, t.Header == nil || *t.Header
	switch {
	case headed && len(sample) == 0 && t.HeaderRow <= 1:
		return nil, ErrEmpty
	case headed && t.HeaderRow > 0 && (len(sample) == 0 || sample[0].Number != t.HeaderRow):
		return nil, fmt.Errorf("header_row is %d, but that row is empty", t.HeaderRow)
	case headed:
		rows := sample[:min(len(sample), HeaderRows)]
		at, err := t.findHeader(rows)
		if err == nil && t.HeaderRow == 0 {
			err = t.checkHeader(rows, at)
		}
		if err != nil {
			return nil, err
		}
		t.header, data = sample[at], sample[at+1:]
		if err := t.skipSubheader(data); err != nil {
			return nil, err
		}
	case len(sample) > 0:
		t.header = Row{Number: sample[0].Number, Cells: make([]Cell, len(sample[0].Cells))}
		for i := range t.header.Cells {
			if t.header.Cells[i].Text = positional(i); i < len(t.fields()) {
				t.header.Cells[i].Text = t.fields()[i].Name
			}
		}
	}
	if len(sample) > 0 {
		if err := t.name(data); err != nil {
			return nil, err
		}
	}
	var names []string
	for _, c := range t.columns {
		names = append(names, c.Name)
	}
	t.shape = value.NewShape(names...)
	return data, nil
}

// skipSubheader sets t.skipped past the rows below the header that are no data.
func (t *table) skipSubheader(data []Row) error {
	switch {
	case t.SkipRows != nil:
		t.skipped = t.header.Number + *t.SkipRows
	case len(data) > 1 && areUnits(data[0], data[1]):
		return fmt.Errorf("row %d looks like units; set skip_rows to %d, or to 0 if it is data", data[0].Number, data[0].Number-t.header.Number)
	case len(data) > 0:
		isUnderline, err := checkUnderline(t.header, data[0])
		if isUnderline {
			t.skipped = data[0].Number
		}
		return err
	}
	return nil
}

func (s Settings) fields() []value.Field {
	if s.Columns == nil {
		return nil
	}
	return s.Columns.Fields
}

// name lists the declared columns in their order, then the others in the file's.
func (t *table) name(data []Row) error {
	taken, names := map[int]bool{}, t.names
	add := func(f value.Field, i int) {
		t.columns, t.end, taken[i] = append(t.columns, &column{table: t, Field: f, index: i}), max(t.end, i+1), true
		names[f.Name] = 1
	}
	var missing []string
	for n, places := range t.match(t.header) {
		switch f := t.fields()[n]; {
		case len(places) > 1:
			return fmt.Errorf("row %d has two columns for %s, at cells %d and %d; rename one", t.header.Number, f.Name, places[0]+1, places[1]+1)
		case len(places) == 1:
			add(f, places[0])
		case !f.Optional:
			missing = append(missing, f.Name)
		}
	}
	if missing != nil {
		var has []string
		for _, c := range t.header.Cells[:min(t.header.extent(), 30)] {
			has = append(has, fmt.Sprintf("%.40q", c.Text))
		}
		return fmt.Errorf("no column is named %s; row %d has %s", strings.Join(missing, " or "), t.header.Number, strings.Join(has, ", "))
	}
	width := len(t.header.Cells)
	if !t.Bounded {
		for _, row := range data {
			width = max(width, row.extent())
		}
	}
	for i := range width {
		switch name := label(t.header.cell(i)); {
		case taken[i]:
		case name != "":
			add(value.Field{Name: names.findUnused(name)}, i)
		case slices.ContainsFunc(data, func(row Row) bool { return !row.cell(i).blank() }):
			add(value.Field{Name: names.findUnused(positional(i))}, i)
		default:
			t.unnamed = append(t.unnamed, i)
		}
	}
	t.unnamed = slices.DeleteFunc(t.unnamed, func(i int) bool { return i >= t.end })
	return nil
}

func positional(i int) string { return "column_" + strconv.Itoa(i+1) }

// nameSet maps each column name to the last suffix that was tried for a duplicate of it.
type nameSet map[string]int

// findUnused returns name, or name_2 and so on if the set has it already.
func (s nameSet) findUnused(name string) string {
	candidate := name
	for s[candidate] > 0 {
		s[name]++
		candidate = name + "_" + strconv.Itoa(s[name])
	}
	return candidate
}

func label(c Cell) string { return compose(strings.Join(strings.Fields(c.Text), " ")) }

// fold is what two spellings of a name share: Unit Price and unit_price.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || strings.ContainsRune("_-.:()[]", r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(name))
}

// match lists, for each declared column, the cells of a row that name it. A
// cell that has a column's exact name serves no other.
func (s Settings) match(row Row) [][]int {
	fields := s.fields()
	exact, loose := map[string][]int{}, map[string][]int{}
	for i, c := range row.Cells {
		if name := label(c); slices.ContainsFunc(fields, func(f value.Field) bool { return f.Name == name }) {
			exact[name] = append(exact[name], i)
		} else if name != "" {
			loose[fold(name)] = append(loose[fold(name)], i)
		}
	}
	places := make([][]int, len(fields))
	for n, f := range fields {
		if places[n] = exact[f.Name]; places[n] == nil {
			places[n] = loose[fold(f.Name)]
		}
	}
	return places
}

// Named finds the first of the rows that names the most declared columns, and
// says how many it names and whether every required one is among them.
func (s Settings) Named(rows []Row) (at, count int, complete bool) {
	if len(s.fields()) == 0 {
		return 0, 0, false
	}
	for i, row := range rows {
		n, all := 0, true
		for field, places := range s.match(row) {
			n, all = n+min(len(places), 1), all && (places != nil || s.fields()[field].Optional)
		}
		if n > count {
			at, count, complete = i, n, all
		}
	}
	return at, count, complete
}

// findHeader picks the header among the first rows that are not empty.
func (s Settings) findHeader(rows []Row) (int, error) {
	if s.HeaderRow > 0 {
		return 0, nil
	}
	at, count, _ := s.Named(rows)
	if count == 0 {
		return findByShape(rows)
	}
	// A title or a note above the table may happen to be a column's name.
	if shaped, err := findByShape(rows); err == nil && shaped > at {
		if _, n, _ := s.Named(rows[shaped : shaped+1]); n == count {
			return shaped, nil
		}
	}
	return at, nil
}

// findByShape passes over the first rows only if something shows that they are
// no part of the table.
func findByShape(rows []Row) (int, error) {
	width := widest(rows)
	full := slices.IndexFunc(rows, func(r Row) bool { return r.Filled() == width })
	if full == 0 {
		return 0, nil
	}
	above, below := rows[:full], rows[full+1:]
	if !hasFigure(rows[full]) && (len(below) == 0 || widest(below) > widest(above)) {
		overFigures := len(below) > 0 && hasFigure(below[0]) && (widest(above) == 1 || !slices.ContainsFunc(above, hasFigure))
		if overFigures || setApart(rows, full) && (len(below) > 0 || widest(above) == 1) {
			return full, nil
		}
	}
	// The header leaves some columns unnamed, or nothing tells it from data.
	first := slices.IndexFunc(rows, func(r Row) bool { return r.Filled() > 1 })
	title := rows[0].Filled() == 1
	switch {
	case first < full && setApart(rows, full) && !slices.ContainsFunc(rows[1:full], func(r Row) bool { return r.Filled() > 2 }):
		first = full
	case !title:
		return 0, nil
	case setApart(rows, first), rows[first].Filled() > 2 && !hasFigure(rows[first]):
		return first, nil
	case first == 1 && rows[0].extent() == 2 && width == 2: // an index with no name, and one column
		return 0, nil
	}
	return 0, fmt.Errorf("row %d could be the header, or a title above row %d; set header_row, or name some columns", rows[0].Number, rows[first].Number)
}

func widest(rows []Row) (n int) {
	for _, row := range rows {
		n = max(n, row.Filled())
	}
	return n
}

var unit = regexp.MustCompile(`(?i)^([(\[].{1,12}[)\]]|[%\p{Sc}]|°[CF]|[kmc]?[gml]|m?s|min|h|hz|v|k?wh?|[kmg]b|lbs?|pcs|usd|eur|gbp|jpy|cny|inr)$`)

// areUnits says whether a row holds only units of measure, each above a figure.
func areUnits(row, below Row) bool {
	found := false
	for i, c := range row.Cells {
		switch text := trim(c.Text); {
		case text == "" || text == "-":
		case c.isFigure() || !unit.MatchString(text) || !below.cell(i).isFigure():
			return false
		default:
			found = true
		}
	}
	return found
}

func hasFigure(r Row) bool { return slices.ContainsFunc(r.Cells, Cell.isFigure) }

// setApart says whether an empty row or a comment is just above a row.
func setApart(rows []Row, i int) bool {
	before := rows[i-1]
	return before.Number+1 < rows[i].Number || strings.HasPrefix(before.Cells[0].Text, "# ")
}
