package plan

import (
	"fmt"
	"slices"

	"github.com/tadka/tadka/shared/formula"
	"github.com/tadka/tadka/shared/text"
	"github.com/tadka/tadka/shared/value"
)

// Expr is a value of a recipe, ready to be worked out. It is safe for concurrent use.
type Expr interface {
	Eval(env formula.Env) (value.Value, error)
}

// Entry is a name and its value.
type Entry struct {
	Name  string
	Value Expr
	// KeepsClear gives value.Clear as it is, and not as null.
	KeepsClear bool
}

// Constant is a value that holds no formula.
type Constant struct{ Value value.Value }

// NewConstant returns an expression that evaluates to v.
func NewConstant(v value.Value) *Constant { return &Constant{v} }

func (e *Constant) Eval(formula.Env) (value.Value, error) { return e.Value, nil }

// EmptyRecord is the constant {}.
var EmptyRecord Expr = &Constant{value.NewRecord()}

// GetConstant is the value of an expression that holds no formula, and otherwise null.
func GetConstant(e Expr) value.Value {
	if fixed, ok := e.(*Constant); ok {
		return fixed.Value
	}
	return nil
}

// Computed is a scalar that starts with =.
type Computed struct {
	Formula *formula.Formula
	// template wraps the result as a value.Template of one whole value.
	template bool
	// marks says that skip or clear may be inside a list or a record that it builds.
	marks bool
}

// NewComputed returns the expression for f. If template is true, it evaluates to a value.Template.
func NewComputed(f *formula.Formula, template bool) *Computed {
	marks := slices.ContainsFunc(f.Reads(), func(r formula.Read) bool { return r.Name == "skip" || r.Name == "clear" })
	return &Computed{f, template, marks}
}

var noText = []string{"", ""}

func (e *Computed) Eval(env formula.Env) (value.Value, error) {
	v, _, err := e.entry(env)
	return v, err
}

func (e *Computed) entry(env formula.Env) (v value.Value, absent bool, err error) {
	if v, absent, err = e.Formula.EvalEntry(env); err != nil {
		return nil, false, inFormula(err, e.Formula)
	}
	if e.marks {
		v = unmarked(v)
	}
	if _, marker := v.(value.Marker); e.template && v != nil && !marker {
		v = value.Template{Text: noText, Values: []value.Value{v}}
	}
	return v, absent, nil
}

// inFormula says which of a step's formulas failed.
func inFormula(err error, f *formula.Formula) error {
	return fmt.Errorf("%w (in %s)", err, text.TruncateRunes(text.CollapseWhitespace(f.Source()), 80))
}

// Interpolated is text with ${…} in it.
type Interpolated struct {
	Text *formula.Text
	// template keeps the values apart from the text.
	template bool
}

// NewInterpolated returns the expression for text. If template is true, it evaluates to a value.Template.
func NewInterpolated(text *formula.Text, template bool) *Interpolated {
	return &Interpolated{text, template}
}

func (e *Interpolated) Eval(env formula.Env) (value.Value, error) {
	out := value.TextBuilder{Appender: formula.GetAppender(env)}
	var values []value.Value
	if e.template {
		values = make([]value.Value, len(e.Text.Formulas))
	} else {
		out.Add(e.Text.Literals[0])
	}
	for i, f := range e.Text.Formulas {
		v, err := f.Eval(env)
		if err != nil {
			return nil, inFormula(err, f)
		}
		if _, marker := v.(value.Marker); marker {
			v = nil
		}
		if e.template {
			values[i] = v
			continue
		}
		text, err := value.Text(v)
		if err != nil {
			return nil, inFormula(err, f)
		}
		if out.Len()+len(text) > value.MaxBytes {
			return nil, inFormula(fmt.Errorf("text may be at most %d MB", value.MaxBytes>>20), f)
		}
		out.Add(text)
		out.Add(e.Text.Literals[i+1])
	}
	if e.template {
		return value.Template{Text: e.Text.Literals, Values: values}, nil
	}
	return value.String(out.String()), nil
}

// List is a YAML list with a formula in it. An item that is skip is left out.
type List struct{ items []Expr }

// NewList returns a List, or a Constant if every item is constant.
func NewList(items []Expr) Expr {
	values := make(value.List, len(items))
	for i, item := range items {
		fixed, ok := item.(*Constant)
		if !ok {
			return &List{items}
		}
		values[i] = fixed.Value
	}
	return &Constant{values}
}

func (e *List) Eval(env formula.Env) (value.Value, error) {
	out := make(value.List, 0, len(e.items))
	for _, item := range e.items {
		v, err := item.Eval(env)
		if err != nil {
			return nil, err
		}
		if v, keep := written(v); keep {
			out = append(out, v)
		}
	}
	return out, nil
}

// written applies skip and clear.
func written(v value.Value) (_ value.Value, keep bool) {
	if marker, ok := v.(value.Marker); ok {
		return nil, marker != value.Skip
	}
	return v, true
}

// unmarked applies skip and clear throughout a list or a record.
func unmarked(v value.Value) value.Value {
	switch v := v.(type) {
	case value.List:
		out := make(value.List, 0, len(v))
		for _, item := range v {
			if item, keep := written(item); keep {
				out = append(out, unmarked(item))
			}
		}
		return out
	case *value.Record:
		out := value.NewRecord()
		for name, field := range v.All() {
			if field, keep := written(field); keep {
				out.Set(name, unmarked(field))
			}
		}
		return out
	}
	return v
}

// Record is a YAML mapping with a formula in it.
type Record struct {
	Entries []Entry
	shape   *value.Shape
	// keepAbsent keeps, as null, an entry that only reads an absent field.
	keepAbsent bool
}

// NewRecord returns a Record, or a Constant if every entry is constant.
func NewRecord(entries []Entry, keepAbsent bool) Expr {
	names, values, folds := make([]string, len(entries)), make([]value.Value, len(entries)), true
	for i, entry := range entries {
		_, fixed := entry.Value.(*Constant)
		names[i], values[i], folds = entry.Name, GetConstant(entry.Value), folds && fixed
	}
	shape := value.NewShape(names...)
	if folds {
		return &Constant{shape.Record(values...)}
	}
	return &Record{entries, shape, keepAbsent}
}

func (e *Record) Eval(env formula.Env) (value.Value, error) {
	values := make([]value.Value, 0, len(e.Entries))
	var names []string // only once an entry has been left out
	for i, entry := range e.Entries {
		var v value.Value
		var absent bool
		var err error
		if f, ok := entry.Value.(*Computed); ok {
			v, absent, err = f.entry(env)
		} else {
			v, err = entry.Value.Eval(env)
		}
		if err != nil {
			return nil, err
		}
		stored, keep := written(v)
		if entry.KeepsClear && v == value.Value(value.Clear) {
			stored = v
		}
		if keep && (!absent || e.keepAbsent) {
			if values = append(values, stored); names != nil {
				names = append(names, entry.Name)
			}
		} else if names == nil {
			names = make([]string, i, len(e.Entries))
			for j := range names {
				names[j] = e.Entries[j].Name
			}
		}
	}
	if names != nil {
		return value.NewShape(names...).Record(values...), nil
	}
	return e.shape.Record(values...), nil
}

// StripTemplates replaces each Template in a constant with its text.
func StripTemplates(v value.Value) value.Value {
	switch v := v.(type) {
	case value.Template:
		return value.String(v.Text[0])
	case value.List:
		out := make(value.List, len(v))
		for i, item := range v {
			out[i] = StripTemplates(item)
		}
		return out
	case *value.Record:
		out := value.NewRecord()
		for name, item := range v.All() {
			out.Set(name, StripTemplates(item))
		}
		return out
	}
	return v
}
