package action

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tadka/tadka/shared/value"
)

// Input describes one input of an action or setting of a connection.
type Input struct {
	Name     string
	Help     string
	Type     *value.Type
	Required bool
	Default  string   // as a recipe would write it
	Choices  []string // letter case does not matter
	Form     Form
	// Fields describe a nested mapping, or each mapping of a list.
	Fields []Input
	// Literal says that formulas are refused, since `check` and `build` must know the value.
	Literal bool
	// Rotates says that the connector may write this secret back.
	Rotates bool
	// KeepsClear says that the action receives value.Clear, which it distinguishes from null.
	KeepsClear bool
	// MarkupRecord, if set, has the entries that identify a nested mapping of markup.
	// The text of such a mapping arrives as in FormText.
	MarkupRecord map[string]string

	index []int // of the struct field
}

// Form says how an input is written, where its Type does not say it all.
type Form string

const (
	// FormText is a value.Template, whose values the action escapes. A formula
	// arrives as a template of one whole value.
	FormText Form = "text"
	// FormQuery is a value.Template of SQL or SOQL. A formula is refused, and
	// so is an interpolation inside quotes.
	FormQuery Form = "query"
	// FormDuration is text such as 30s, or a number of seconds.
	FormDuration Form = "duration"
	// FormSecret is {secret: NAME}.
	FormSecret Form = "secret"
	// FormSetting is text or {secret: NAME}.
	FormSetting Form = "setting"
	// FormSchema is a schema, written as parameters are. The action is given
	// SchemaValue of it.
	FormSchema Form = "schema"
	// FormVerbatim is text in which neither = nor ${…} starts a formula.
	FormVerbatim Form = "verbatim"
	// FormOneOrMany is a list for which one item may stand.
	FormOneOrMany Form = "one or many"
)

var inputsByType sync.Map // reflect.Type to []Input

// InputsOf lists the inputs that the struct S declares with tags:
//
//	Method string `input:"method" default:"GET" choices:"GET,POST" help:"The verb."`
//
// After the name may come required, literal, verbatim, query (for a value.Template) and
// rotates (for a Secret). A field may be a string, int, bool, time.Duration,
// Secret, Setting, *value.Type, value.Value, value.Sequence, *value.Record,
// *value.File (text and bytes become one), value.Template or a tagged struct,
// or a pointer to, slice of or map of these. Embedded structs are flattened.
// It panics on any other field, since that is a mistake in the connector.
func InputsOf[S any]() []Input { return inputsOf(reflect.TypeFor[S]()) }

func inputsOf(t reflect.Type) []Input {
	if known, ok := inputsByType.Load(t); ok {
		return known.([]Input)
	}
	var inputs []Input
	for _, field := range reflect.VisibleFields(t) {
		tag, ok := field.Tag.Lookup("input")
		if !ok {
			continue
		}
		options := strings.Split(tag, ",")
		in := describe(field.Type)
		in.Name, in.Help, in.Default, in.index = options[0], field.Tag.Get("help"), field.Tag.Get("default"), field.Index
		in.Required = slices.Contains(options[1:], "required")
		in.Literal = in.Literal || slices.Contains(options[1:], "literal")
		in.Rotates = slices.Contains(options[1:], "rotates")
		if slices.Contains(options[1:], "query") {
			in.Form = FormQuery
		}
		if slices.Contains(options[1:], "verbatim") {
			in.Form = FormVerbatim
		}
		if choices := field.Tag.Get("choices"); choices != "" {
			in.Choices = strings.Split(choices, ",")
		}
		inputs = append(inputs, in)
	}
	inputsByType.Store(t, inputs)
	return inputs
}

// leaves are the Go types that are not described by their structure.
var leaves = map[reflect.Type]Input{
	reflect.TypeFor[string]():         {Type: value.StringType},
	reflect.TypeFor[int]():            {Type: value.IntegerType},
	reflect.TypeFor[bool]():           {Type: value.BooleanType},
	reflect.TypeFor[time.Duration]():  {Form: FormDuration},
	reflect.TypeFor[Secret]():         {Form: FormSecret, Literal: true},
	reflect.TypeFor[Setting]():        {Form: FormSetting, Literal: true},
	reflect.TypeFor[*value.Type]():    {Form: FormSchema, Literal: true},
	reflect.TypeFor[value.Value]():    {},
	reflect.TypeFor[value.Sequence](): {Type: value.ListOf(nil)},
	reflect.TypeFor[*value.Record]():  {Type: value.AnyRecord},
	reflect.TypeFor[*value.File]():    {Type: value.FileType},
	reflect.TypeFor[value.Template](): {Form: FormText},
}

func describe(t reflect.Type) Input {
	if leaf, ok := leaves[t]; ok {
		return leaf
	}
	switch t.Kind() {
	case reflect.Pointer:
		return describe(t.Elem())
	case reflect.Slice:
		item := describe(t.Elem())
		return Input{Type: value.ListOf(item.Type), Form: FormOneOrMany, Fields: item.Fields}
	case reflect.Map:
		return Input{Type: value.AnyRecord, Literal: describe(t.Elem()).Literal}
	case reflect.Struct:
		return Input{Type: value.AnyRecord, Fields: inputsOf(t)}
	}
	panic(fmt.Sprintf("action: an input cannot be a %s", t))
}

// SchemaValue is a schema as an action's input: the mapping that a recipe
// writes, such as {sku: string, price?: decimal}.
func SchemaValue(t *value.Type) value.Value {
	switch {
	case t.IsEnumeration():
		return value.NewRecord().Set(value.EnumerationKey, t.ListChoices())
	case t != nil && t.Kind == value.KindList:
		return value.List{SchemaValue(t.Item)}
	case t != nil && t.Kind == value.KindRecord:
		r := value.NewRecord()
		for _, f := range t.Fields {
			if f.Optional {
				f.Name += "?"
			}
			r.Set(f.Name, SchemaValue(f.Type))
		}
		return r
	}
	return value.String(t.String())
}

// SchemaOf reads what SchemaValue wrote.
func SchemaOf(v value.Value) (*value.Type, error) {
	switch v := v.(type) {
	case value.String:
		if t, ok := value.TypeNamed(string(v)); ok {
			return t, nil
		}
	case value.List:
		if len(v) == 1 {
			item, err := SchemaOf(v[0])
			return value.ListOf(item), err
		}
	case *value.Record:
		if enumeration := value.ParseEnumeration(v); enumeration != nil {
			return enumeration, nil
		}
		record := value.RecordOf()
		for name, field := range v.All() {
			t, err := SchemaOf(field)
			if err != nil {
				return nil, err
			}
			name, optional := strings.CutSuffix(name, "?")
			record.Fields = append(record.Fields, value.Field{Name: name, Type: t, Optional: optional})
		}
		return record, nil
	}
	return nil, fmt.Errorf("%s is not a type; use one of %s", value.Describe(v), strings.Join(value.TypeNames, ", "))
}
