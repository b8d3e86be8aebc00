package sql

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

type ProcedureInputs struct {
	Name       string        `input:"name,required" help:"The stored procedure, optionally with its schema or package."`
	Parameters *value.Record `input:"parameters" help:"The values to pass, by the parameters' names, without any @."`
	Out        *value.Type   `input:"out" help:"The types of the parameters that come back. One that is also in parameters goes both ways. A cursor's type is [any]."`
}

var procedure = define(action.Spec{
	Name:    "sql.procedure",
	Help:    "Call a stored procedure. `out` holds the parameters that came back, `result_sets` each result, and `rows` the first.",
	Example: "id: closed\nsql.procedure:\n  connection: shop\n  name: close_day\n  parameters:\n    day: =today\n  out:\n    total: decimal\n",
	Output: value.RecordOf(
		value.Field{Name: "out", Type: value.AnyRecord}, rowsField,
		value.Field{Name: "result_sets", Type: value.ListOf(rowsField.Type)},
	),
}, func(s *Session, in ProcedureInputs) (value.Value, error) {
	name, err := s.name(in.Name)
	if err != nil {
		return nil, err
	}
	out, sets, err := s.CallProcedure(s, name, in)
	if err != nil {
		return nil, err
	}
	for _, parameter := range out.Names() {
		field, _ := in.FindOutput(parameter)
		converted, err := s.convertOutput(out.Get(parameter), field.Type)
		if err == nil {
			err = field.Type.CheckChoice(converted)
		}
		if err != nil {
			return nil, action.Errorf(ErrorType, "the procedure ran, but its parameter %s does not have the type in out: %w", parameter, err)
		}
		out.Set(parameter, converted)
	}
	var rows value.Value = value.List{}
	if len(sets) > 0 {
		rows = sets[0]
	}
	return value.NewRecord().Set("out", out).Set("rows", rows).Set("result_sets", sets), nil
})

// ListNames lists the parameters that go in, and then those that only come back.
func (in ProcedureInputs) ListNames() (names []string) {
	for name, v := range in.Parameters.All() {
		if v != value.Skip {
			names = append(names, name)
		}
	}
	for _, field := range in.outs() {
		if !slices.Contains(names, field.Name) {
			names = append(names, field.Name)
		}
	}
	return names
}

func (in ProcedureInputs) outs() []value.Field {
	if in.Out == nil {
		return nil
	}
	return in.Out.Fields
}

func (in ProcedureInputs) FindOutput(name string) (value.Field, bool) {
	return value.RecordOf(in.outs()...).Field(name)
}

func (in ProcedureInputs) HasCursor() bool { return slices.ContainsFunc(in.outs(), IsCursor) }

func IsCursor(f value.Field) bool { return f.Type != nil && f.Type.Kind == value.KindList }

// NewColumnForType returns a column for a parameter that out declares as t, which may be nil.
func NewColumnForType(t *value.Type) *Column {
	if t == nil {
		return &Column{}
	}
	return &Column{Class: map[value.Kind]Class{
		value.KindInteger: ClassInteger, value.KindDecimal: ClassDecimal, value.KindBoolean: ClassBoolean,
		value.KindString: ClassText, value.KindBytes: ClassBinary, value.KindDate: ClassDate, value.KindTime: ClassWallTime,
	}[t.Kind]}
}

// convertOutput converts v, the value of an output parameter, to the declared type t, which may be nil.
func (s *Session) convertOutput(v value.Value, t *value.Type) (value.Value, error) {
	if v == nil || t == nil || v.Kind() == t.Kind {
		return v, nil
	}
	text, isText := v.(value.String)
	if isText && (t.Kind == value.KindRecord || t.Kind == value.KindList) {
		return value.ParseJSON([]byte(text))
	}
	c := NewColumnForType(t)
	if c.Class == ClassOther {
		return v, nil
	}
	return s.EncodeByClass(v, c)
}

// BindArgument encodes v for c, which may be nil, and adds it as a parameter. name is that of the argument.
func (st *Statement) BindArgument(name string, v value.Value, c *Column) string {
	encoded, err := st.EncodeValue(v, c)
	if err != nil {
		return st.RecordError("", action.Errorf(action.TypeInput, "parameters: %s: %w", name, err))
	}
	return st.BindValue(encoded, c)
}

var UnquotedNamePattern = regexp.MustCompile(`^[\pL_][\pL\d_$#]*$`)

func NewParameterNameError(name string) error {
	if strings.HasPrefix(name, "@") {
		return action.Errorf(action.TypeInput, "write the parameter %s without its @", name)
	}
	return action.Errorf(action.TypeInput, "%q cannot be the name of a parameter", name)
}
