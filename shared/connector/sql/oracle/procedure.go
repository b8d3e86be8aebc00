package oracle

import (
	dbsql "database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	ora "github.com/sijms/go-ora/v2"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/sql"
	"github.com/tadka/tadka/shared/value"
)

// outputReader returns the value of an output parameter after its statement has run.
type outputReader func() (value.Value, error)

const maxOutputSize = 32767

// bindOutput adds an output parameter for c, whose initial value is input, an encoded value.
func bindOutput(st *sql.Statement, c *sql.Column, input value.Value) (string, outputReader) {
	switch {
	case c.Class.IsTime():
		var t dbsql.NullTime
		switch input := input.(type) {
		case value.Time:
			t = dbsql.NullTime{Time: input.Time, Valid: true}
		case value.Date:
			t = dbsql.NullTime{Time: input.Time, Valid: true}
		}
		return st.AddParameter(ora.Out{Dest: &t, In: t.Valid}), func() (value.Value, error) {
			raw, _ := t.Value() // a NullTime never fails
			return st.DecodeValue(raw, c)
		}
	case c.Class == sql.ClassBinary:
		initial, _ := input.(value.Bytes)
		data := []byte(initial)
		return st.AddParameter(ora.Out{Dest: &data, Size: maxOutputSize, In: data != nil}), func() (value.Value, error) {
			if len(data) == 0 {
				return nil, nil
			}
			return value.Bytes(data), nil
		}
	}
	boolean, isBoolean := input.(value.Bool)
	if isBoolean {
		input = value.Int(sql.ConvertToBit(boolean))
	}
	text := dbsql.NullString{String: st.RecordError(value.Text(input)), Valid: input != nil}
	if value.KindOf(input) == value.KindDecimal {
		text.String = formatWithoutDecimalMark(text.String)
	}
	return st.AddParameter(ora.Out{Dest: &text, Size: maxOutputSize, In: text.Valid}), func() (value.Value, error) {
		if c.HasClass(sql.ClassInteger, sql.ClassDecimal, sql.ClassFloat) {
			text.String = strings.Replace(text.String, ",", ".", 1) // the territory's decimal mark
		}
		raw, _ := text.Value() // a NullString never fails
		return st.DecodeValue(raw, c)
	}
}

func readOutputs(names []string, readers map[string]outputReader) (*value.Record, error) {
	record := value.NewRecord()
	for _, name := range names {
		if readers[name] == nil {
			continue
		}
		v, err := readers[name]()
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", name, err)
		}
		record.Set(name, v)
	}
	return record, nil
}

func insertReturning(st *sql.Statement, in sql.Insertion, columns []*sql.Column) (*value.Record, error) {
	var names []string
	readers := map[string]outputReader{}
	targets := sql.JoinFunc(columns, ", ", func(_ int, c *sql.Column) (target string) {
		names = append(names, c.Name)
		target, readers[c.Name] = bindOutput(st, c, nil)
		return target
	})
	_, err := st.Exec(in.Into + " " + in.Values + " returning " + sql.JoinQuotedNames(columns) + " into " + targets)
	if err != nil {
		return nil, err
	}
	return readOutputs(names, readers)
}

// call is an anonymous block that calls a procedure.
type call struct {
	*sql.Statement
	in      sql.ProcedureInputs
	readers map[string]outputReader
	cursors []*ora.RefCursor
}

// buildBlock returns the block. A BOOLEAN cannot be bound before 23ai, so each of booleanNames passes through a variable.
func (c *call) buildBlock(name sql.TableName, booleanNames []string) string {
	names := c.in.ListNames()
	variables := map[string]string{}
	var declarations, assignments strings.Builder
	for i, parameter := range names {
		if slices.Contains(booleanNames, strings.ToUpper(parameter)) {
			variables[parameter] = fmt.Sprint("tadka_", i)
			fmt.Fprintf(&declarations, "%s boolean := (%s = 1); ", variables[parameter], c.BindArgument(parameter, c.in.Parameters.Get(parameter), &sql.Column{Class: sql.ClassBoolean}))
		}
	}
	arguments := sql.JoinFunc(names, ", ", func(_ int, parameter string) string {
		if !sql.UnquotedNamePattern.MatchString(parameter) {
			return c.RecordError("", sql.NewParameterNameError(parameter))
		}
		if variables[parameter] != "" {
			return parameter + " => " + variables[parameter]
		}
		return parameter + " => " + c.bindArgument(parameter)
	})
	for _, parameter := range names {
		_, isOutput := c.in.FindOutput(parameter)
		if isOutput && variables[parameter] != "" {
			var target string
			target, c.readers[parameter] = bindOutput(c.Statement, &sql.Column{Class: sql.ClassInteger}, nil)
			fmt.Fprintf(&assignments, "%s := case when %s then 1 when not %[2]s then 0 end; ", target, variables[parameter])
		}
	}
	return "declare " + declarations.String() + "begin " + name.Quoted + "(" + arguments + "); " + assignments.String() + "end;"
}

func (c *call) bindArgument(parameter string) (placeholder string) {
	field, isOutput := c.in.FindOutput(parameter)
	v := c.in.Parameters.Get(parameter)
	switch {
	case !isOutput:
		return c.BindArgument(parameter, v, nil)
	case sql.IsCursor(field):
		c.cursors = append(c.cursors, new(ora.RefCursor))
		return c.AddParameter(dbsql.Out{Dest: c.cursors[len(c.cursors)-1]})
	}
	column := sql.NewColumnForType(field.Type)
	input, err := c.EncodeValue(v, column)
	if err != nil {
		return c.RecordError("", action.Errorf(action.TypeInput, "parameters: %s: %w", parameter, err))
	}
	placeholder, c.readers[parameter] = bindOutput(c.Statement, column, input)
	return placeholder
}

func callProcedure(s *sql.Session, name sql.TableName, in sql.ProcedureInputs) (*value.Record, value.List, error) {
	booleanNames, err := listBooleanParameters(s, name)
	if err != nil {
		return nil, nil, err
	}
	c := &call{Statement: s.NewEffectStatement(sql.EffectArbitrary), in: in, readers: map[string]outputReader{}}
	_, err = c.Exec(c.buildBlock(name, booleanNames))
	if err != nil {
		return nil, nil, err
	}
	sets := value.List{}
	for _, cursor := range c.cursors {
		rows, err := ora.WrapRefCursor(s.Context, s.Runner, cursor)
		if err != nil {
			return nil, nil, err
		}
		cursorSets, err := c.ReadResultSets(rows)
		err = errors.Join(err, rows.Close())
		if err != nil {
			return nil, nil, err
		}
		sets = append(sets, cursorSets...)
	}
	out, err := readOutputs(in.ListNames(), c.readers)
	return out, sets, err
}
