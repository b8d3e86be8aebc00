package collection

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/sql/sqltext"
	"github.com/tadka/tadka/shared/value"
)

// parameters is a sqltext.Binder.
type parameters []value.Value

func (p *parameters) Bind(_ string, v value.Value) (string, error) {
	if name, ok := v.(value.Identifier); ok {
		return quote(string(name)), nil
	}
	if *p = append(*p, v); isWide(v) {
		return "decimal(?)", nil
	}
	return "?", nil
}

func (*parameters) Empty(not bool) string {
	if not {
		return "not in ("
	}
	return "in ("
}

func isWide(v value.Value) bool {
	if _, isNumber := value.AsDecimal(v); !isNumber {
		return false
	}
	_, wide := stored(v, false).(string)
	return wide
}

var selects = regexp.MustCompile(`(?i)^(select|with|values)\b`)

func (d *database) query(call *action.Call, t value.Template) (rows value.Sequence, names []string, err error) {
	var bound parameters
	sql, err := sqltext.Render(t, &bound)
	if err != nil {
		return nil, nil, action.Errorf(action.TypeInput, "sql: %w", err)
	}
	if !selects.MatchString(sqltext.Code(t)) {
		return nil, nil, errOnlySelect
	}
	if names, err = d.check(sql); err != nil {
		return nil, nil, err
	}
	d.queryTime = time.Now()
	exact, wide := d.rewriteQuery(sql, bound, false)
	if d.wide, d.tooWide = wide || d.hasWideColumn(), false; !d.wide {
		if rows, err = d.run(call, exact, bound, names); !d.tooWide {
			return rows, names, err
		}
	}
	d.wide = true
	exact, _ = d.rewriteQuery(sql, bound, true)
	rows, err = d.run(call, exact, bound, names)
	return rows, names, err
}

func (d *database) hasWideColumn() bool {
	for _, t := range d.tables {
		if slices.ContainsFunc(t.columns, func(c column) bool { return c.wide && c.kind == value.KindDecimal }) {
			return true
		}
	}
	return false
}

var (
	errOnlySelect = action.Errorf(action.TypeInput, "sql must be one SELECT; to change a collection, select what it should hold and set into")
	missingColumn = regexp.MustCompile(`(?:no such column: |cannot join using column )"?(?:[^." ]+\.)?(.+?)(?:"? - .*)?$`)
)

// check has SQLite judge the statement as it was written, and name its columns.
func (d *database) check(sql string) (names []string, err error) {
	statement, tail, err := d.conn.Prepare(sql)
	for err != nil {
		// A list with no rows has no fields either, so it is taken to have those that are asked of it.
		missing := missingColumn.FindStringSubmatch(err.Error())
		added := false
		for _, t := range d.tables {
			if missing != nil && t.count == 0 && len(t.columns) == 0 && !added {
				added = d.conn.Exec("alter table "+quote(t.name)+" add column "+quote(missing[1])) == nil
			}
		}
		if !added {
			return nil, d.explain(err)
		}
		d.spoiled = true // so that the next query starts from what was loaded
		statement, tail, err = d.conn.Prepare(sql)
	}
	defer statement.Close()
	if !statement.ReadOnly() || strings.Trim(sqltext.Code(value.Template{Text: []string{tail}}), "; ") != "" {
		return nil, errOnlySelect
	}
	for i := range statement.ColumnCount() {
		name := statement.ColumnName(i)
		if slices.Contains(names, name) {
			return nil, action.Errorf(errorType, "the result has two columns named %q; give one another name with `as`", name)
		}
		names = append(names, name)
	}
	return names, nil
}

func (d *database) explain(err error) error {
	if errors.Is(err, sqlite3.INTERRUPT) {
		return err
	}
	message := strings.TrimPrefix(err.Error(), "sqlite3: SQL logic error: ")
	if strings.HasPrefix(message, "no such table") {
		message += fmt.Sprintf("; this job has loaded %v", slices.Sorted(maps.Keys(d.tables)))
	}
	return action.Errorf(errorType, "%s", message)
}

func (d *database) run(call *action.Call, sql string, bound parameters, names []string) (value.Sequence, error) {
	statement, _, err := d.conn.Prepare(sql)
	if err != nil {
		return nil, d.explain(err)
	}
	defer statement.Close()
	for i, v := range bound {
		if err := d.bind(statement, i+1, v, false); err != nil {
			return nil, err
		}
	}
	decoders := make([]columnDecoder, len(names))
	for i := range decoders {
		decoders[i] = newColumnDecoder(statement.ColumnDeclType(i), d.zone)
	}
	shape, rows := value.NewShape(names...), value.NewListWriter(call.Blobs)
	for statement.Step() {
		values := make([]value.Value, len(names))
		for i := range values {
			if values[i], err = decoders[i].decodeColumn(statement, i); err != nil {
				return nil, action.Errorf(errorType, "%s: %w", names[i], err)
			}
		}
		if err := rows.Append(shape.Record(values...)); err != nil {
			return nil, err
		}
	}
	if err := statement.Err(); err != nil {
		return nil, d.explain(err)
	}
	return rows.Finish()
}
