package table

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/csv"
	"github.com/tadka/tadka/shared/connector/sheet"
	"github.com/tadka/tadka/shared/value"
)

func nested(t *value.Type) bool {
	return t != nil && (t.Kind == value.KindList || t.Kind == value.KindRecord)
}

// ReadCSV reads rows of the table from a file. Lists and records are JSON.
func (t *Table) ReadCSV(data []byte, options action.CSVOptions) Rows {
	columns := value.RecordOf()
	for _, column := range t.Columns {
		if column.Type == nil || nested(column.Type) || column.Type.Kind == value.KindFile {
			column.Type = value.StringType
		}
		columns.Fields = append(columns.Fields, column)
	}
	return func(yield func(value.Value, error) bool) {
		for row, err := range csv.Read(bytes.NewReader(data), csv.ReadOptions{
			Settings: sheet.Settings{
				Columns: columns, Decimal: options.Decimal, DateFormat: options.DateFormat, Totals: options.Totals, RepeatedHeader: options.RepeatedHeader,
				Nulls: options.Nulls, HeaderRow: options.HeaderRow, SkipRows: options.SkipRows, FooterRows: options.FooterRows,
			},
			Encoding: options.Encoding, Separator: options.Separator, Quote: options.Quote, Ragged: options.Ragged, Unescape: true, Zone: t.zone,
		}) {
			if err == nil {
				row, err = t.parseNested(row)
			}
			if !yield(row, err) {
				return
			}
		}
	}
}

// csvAdvice matches an error of the CSV reader that advises one of its settings.
var csvAdvice = regexp.MustCompile(`(?:\bset|list it in) (nulls|skip_rows|footer_rows|quote|ragged|header_row|date_format|decimal|totals|repeated_header|separator|encoding)\b`)

// FindAdvisedSetting returns the CSV setting that err advises, such as skip_rows, or "".
func FindAdvisedSetting(err error) string {
	if match := csvAdvice.FindStringSubmatch(err.Error()); match != nil {
		return match[1]
	}
	return ""
}

func (t *Table) readSeed() Rows {
	return func(yield func(value.Value, error) bool) {
		for row, err := range t.ReadCSV([]byte(t.Seed), t.SeedOptions) {
			if err != nil && FindAdvisedSetting(err) != "" {
				err = fmt.Errorf("%w, as in `seed: {file: …, %s: …}`", err, FindAdvisedSetting(err))
			}
			if !yield(row, err) {
				return
			}
		}
	}
}

// ExplainImportError adds the cause to err if it rejects a null in a required
// column that is also null in the stored rows, as it is in an export of them.
func (t *Table) ExplainImportError(ctx context.Context, err error) error {
	for _, column := range t.Columns {
		if !strings.Contains(err.Error(), "write "+column.Name+"? in") {
			continue
		}
		// If the search fails, err is still accurate.
		if row, _ := t.first(ctx, value.NewRecord().Set(column.Name, nil)); row != nil {
			return refuse("%s has existing rows with no value for %s, which became required after they were written, so an export has none either; "+
				"fill it in the file (%w)", t.Name, column.Name, err)
		}
	}
	return err
}

func (t *Table) parseNested(row *value.Record) (*value.Record, error) {
	for _, column := range t.Columns {
		if text, ok := row.Get(column.Name).(value.String); ok && nested(column.Type) {
			v, err := value.ParseJSON([]byte(text))
			if err != nil {
				return nil, fmt.Errorf("%s must be JSON, not %s: %w", column.Name, value.Describe(text), err)
			}
			row = row.Clone().Set(column.Name, v)
		}
	}
	return row, nil
}

// WriteCSV writes the rows that a query chooses, for ReadCSV or a spreadsheet.
func (t *Table) WriteCSV(ctx context.Context, w io.Writer, q Query) error {
	return csv.Write(w, t.Values(ctx, q), csv.WriteOptions{Layout: sheet.Layout{Columns: t.schema.FieldNames()}})
}

// WriteJSON writes the rows that a query chooses as a list, one on each line.
func (t *Table) WriteJSON(ctx context.Context, w io.Writer, q Query) error {
	out, before := bufio.NewWriter(w), "\n"
	_ = out.WriteByte('[') // Flush reports every error
	for row, err := range t.Values(ctx, q) {
		line := append(out.AvailableBuffer(), before...)
		if err == nil {
			line, err = value.AppendJSON(line, row)
		}
		if err == nil {
			_, err = out.Write(line)
		}
		if before = ",\n"; err != nil {
			return err
		}
	}
	_, _ = out.WriteString("\n]\n")
	return out.Flush()
}

var jsonList = regexp.MustCompile(`^\x{feff}?\s*\[\s*[{\]]`)

// ReadFile reads what WriteJSON or WriteCSV wrote.
func (t *Table) ReadFile(data []byte, options action.CSVOptions) Rows {
	if !jsonList.Match(data) {
		return t.ReadCSV(data, options)
	}
	list, err := value.ParseJSON(bytes.TrimPrefix(data, []byte("\ufeff")))
	if err != nil {
		return func(yield func(value.Value, error) bool) { yield(nil, err) }
	}
	return oneOrMany(list)
}

// CheckSeed finds the first row of a table's seed that could not be stored.
func CheckSeed(declared *action.Table, zone *time.Location) error {
	if declared.Seed == "" {
		return nil
	}
	t, w, number := describe(declared, zone), &writing{mode: seed, seen: map[string]int{}}, 0
	for given, err := range t.readSeed() {
		if number++; err != nil {
			return err
		}
		p, err := t.prepare(given, number, w)
		if err == nil {
			_, err = t.writeOf(p, nil, w)
		}
		if err != nil {
			return within(fmt.Sprint("row ", number), err)
		}
	}
	return nil
}
