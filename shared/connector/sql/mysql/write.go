package mysql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/sql"
	"github.com/tadka/tadka/shared/value"
)

// The limits of DECIMAL.
const (
	maxPrecision = 65
	maxScale     = 30
)

func bindParameter(st *sql.Statement, v value.Value, c *sql.Column) (string, error) {
	switch typed := v.(type) {
	case value.Decimal, value.BigInt:
		whole, fraction, _ := strings.Cut(strings.TrimLeft(fmt.Sprint(v), "-0"), ".")
		if len(whole)+len(fraction) <= maxPrecision && len(fraction) <= maxScale {
			return sql.CastDecimal(st, v), nil
		}
	case value.Time:
		if c.HasClass(sql.ClassSessionTime) {
			converted, err := st.ConvertToSessionZone(typed)
			return st.AddParameter(sql.ConvertToDriverValue(converted)), err
		}
	}
	return st.AddParameter(sql.ConvertToDriverValue(v)), nil
}

// buildRelation starts with no rows of the table, which gives each key its column's collation.
func buildRelation(st *sql.Statement, t *sql.Table, g *sql.RowGroup) (string, error) {
	head := sql.JoinFunc(g.Columns, ", ", func(i int, c *sql.Column) string {
		if slices.Contains(g.Key, c) {
			return fmt.Sprintf("%s c%d", c.Quoted, i)
		}
		return fmt.Sprintf("null c%d", i)
	})
	rows := sql.JoinFunc(g.Rows, "", func(_ int, r *sql.Row) string {
		return " union all select " + sql.JoinFunc(g.Columns, ", ", func(i int, c *sql.Column) string {
			v := r.Values[i]
			if c.Class == sql.ClassDecimal && v != nil && !slices.Contains(g.Key, c) {
				return st.AddParameter(fmt.Sprint(v)) // a union of decimals may have too few digits for all of them
			}
			// A union of bare parameters is a CHAR, which drops trailing spaces and refuses bytes that are not text.
			switch v.(type) {
			case value.String:
				return "concat(" + st.BindValue(v, c) + ")"
			case value.Bytes:
				return "cast(" + st.BindValue(v, c) + " as binary)"
			}
			return st.BindValue(v, c)
		})
	})
	return "(select " + head + " from " + t.Quoted + " where false" + rows + ") s", nil
}

// wrapWrite changes sql_mode while g is written, if it has a zero date, or a key of 0 that auto_increment would replace.
func wrapWrite(s *sql.Session, g *sql.RowGroup, write func() error) error {
	const savedMode = "@tadka_sql_mode"
	hasValue := func(matches func(v value.Value, c *sql.Column) bool) bool {
		return slices.ContainsFunc(g.Rows, func(r *sql.Row) bool {
			for i, v := range r.Values {
				if matches(v, g.Columns[i]) {
					return true
				}
			}
			return false
		})
	}
	mode := "@@sql_mode"
	if hasValue(func(v value.Value, c *sql.Column) bool {
		return c.Class.IsTime() && value.KindOf(v) == value.KindString
	}) {
		mode = "replace(replace(replace(" + mode + ", 'NO_ZERO_DATE', ''), 'NO_ZERO_IN_DATE', ''), 'TRADITIONAL', '')"
	}
	if hasValue(func(v value.Value, c *sql.Column) bool { return c.IsAutoIncrement && v == value.Int(0) }) {
		mode = "concat(" + mode + ", ',NO_AUTO_VALUE_ON_ZERO')"
	}
	if mode == "@@sql_mode" {
		return write()
	}
	return s.RunWithSetting("set "+savedMode+" = @@sql_mode, sql_mode = "+mode, "set sql_mode = "+savedMode, write)
}

// insertReturning reads the inserted row by its auto_increment column, or else by the primary key in in.Row.
func insertReturning(st *sql.Statement, in sql.Insertion, columns []*sql.Column) (*value.Record, error) {
	counterIndex := slices.IndexFunc(in.Table.Columns, func(c *sql.Column) bool { return c.IsAutoIncrement })
	keyColumns := slices.DeleteFunc(slices.Clone(in.PrimaryKey), func(c *sql.Column) bool { return c.IsAutoIncrement || in.Row.Get(c) == nil })
	if counterIndex < 0 && (len(keyColumns) == 0 || len(keyColumns) < len(in.PrimaryKey)) {
		return nil, action.Errorf(action.TypeInput, "on MySQL, returning needs an auto_increment column, or a value for each column of the primary key")
	}
	err := st.Validate()
	if err != nil {
		return nil, err
	}
	result, err := st.Runner.ExecContext(st.Context, in.Into+" "+in.Values, st.Args...)
	if err != nil {
		return nil, err
	}
	id, err := result.LastInsertId()
	if err != nil {
		return nil, err
	}
	var rows value.Sequence
	queryRows := func(keyColumns []*sql.Column) error {
		return st.RunWithExactTimestamps(func(s *sql.Session) (err error) {
			query, condition := s.NewStatement(), "true"
			if len(keyColumns) > 0 {
				condition = query.BindEqualities(in.Row, keyColumns, " and ")
			}
			if counterIndex >= 0 {
				counter := in.Table.Columns[counterIndex]
				var counterValue any = id
				if strings.HasPrefix(counter.TypeName, "unsigned") { // the driver reports every id as signed
					counterValue = uint64(id)
				}
				condition += " and " + counter.Quoted + " = " + query.AddParameter(counterValue)
			}
			rows, err = query.QueryRows("select " + sql.JoinQuotedNames(columns) + " from " + in.Table.Quoted + " where " + condition + " limit 2")
			return err
		})
	}
	if counterIndex >= 0 {
		err = queryRows(nil)
	}
	if err == nil && (rows == nil || rows.Len() > 1) { // an auto_increment column need not be unique
		err = queryRows(keyColumns)
	}
	if err != nil {
		return nil, err
	}
	if rows.Len() != 1 {
		return nil, action.Errorf(sql.ErrorType, "returning cannot identify the inserted row, since its key is not unique or a trigger changed it")
	}
	return sql.GetFirstRow(rows)
}
