package recipe

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/source"
	"github.com/tadka/tadka/shared/value"
)

// want is what a place in a recipe asks of its value.
type want struct {
	typ *value.Type
	// noun, path and owner name the place: the parameter, lines[0].price, of total-invoice.
	noun, path, owner string
	// nullable says that null will do, whatever the type.
	nullable bool
	// hint says that the type only decides what plain scalars are.
	hint bool
	// loose says that a number or a date will do for text, as in an action's input.
	loose bool
	// literal refuses formulas, but with props not those that read only properties.
	literal, props bool
	// keepAbsent keeps, as null, an entry of this mapping that only reads an absent field.
	keepAbsent bool
	// template gives text as a value.Template, and query says that it is SQL or SOQL.
	template, query bool
	// markupRecord is action.Input.MarkupRecord.
	markupRecord map[string]string
	// others are keys of a mapping of inputs that the caller reads itself.
	others []string
	// columns decide the plain scalars in a table action's records.
	columns *value.Type
}

func (w want) subject(n *source.Node) string {
	switch {
	case w.path == "":
		return n.GetLabel()
	case w.noun == "":
		return w.path
	}
	return "the " + w.noun + " " + w.path + " of " + w.owner
}

// within is the want of a field, or of an item such as [2].
func (w want) within(part string, t *value.Type) want {
	if w.path != "" && !strings.HasPrefix(part, "[") {
		part = "." + part
	}
	return want{typ: t, noun: w.noun, path: w.path + part, owner: w.owner, hint: w.hint, loose: w.loose, literal: w.literal, props: w.props, markupRecord: w.markupRecord}
}

// isMarkupRecord reports whether the mapping n has every entry of markupRecord.
func (w want) isMarkupRecord(n *source.Node) bool {
	for key, expected := range w.markupRecord {
		if entry := n.Get(key); entry == nil || entry.Text != expected {
			return false
		}
	}
	return len(w.markupRecord) > 0
}

func (w want) expects(kind value.Kind) bool { return w.typ == nil || w.typ.Kind == kind }

func isFormula(text string) bool {
	return strings.HasPrefix(text, "=") || strings.Count(text, "${") > strings.Count(text, `\${`)
}

func (c *compiler) expr(n *source.Node, w want) plan.Expr {
	expr, _ := c.value(n, w)
	return expr
}

// literal reads a value in which formulas are refused.
func (c *compiler) literal(n *source.Node, w want) value.Value {
	w.literal = true
	return plan.GetConstant(c.expr(n, w))
}

// value compiles any value, and gives its type as far as that is known.
func (c *compiler) value(n *source.Node, w want) (plan.Expr, *value.Type) {
	if n.Kind == source.Invalid {
		return plan.NewConstant(nil), nil
	}
	if n.Kind == source.Mapping && !w.expects(value.KindRecord) || n.Kind == source.List && !w.expects(value.KindList) {
		if action.SecretOf(n.Value(nil)) != "" && !w.hint {
			n.Errorf("%s cannot be a secret; put credentials in a connection", w.subject(n))
		} else if !w.hint {
			n.GetHead().Errorf("%s must be %s, not %s", w.subject(n), kindPhrase(w.typ), n.Describe())
		}
		w.typ = nil
	}
	switch n.Kind {
	case source.Mapping:
		return c.mapping(n, w)
	case source.List:
		items, types := make([]plan.Expr, len(n.Items)), make([]*value.Type, len(n.Items))
		for i, item := range n.Items {
			items[i], types[i] = c.value(item, w.within("["+strconv.Itoa(i)+"]", w.typ.GetItem()))
		}
		return plan.NewList(items), value.ListOf(union(types))
	}
	expr, t := c.scalar(n, w)
	if fixed, ok := expr.(*plan.Constant); ok {
		return c.conformed(n, fixed.Value, w), t
	}
	if m := misfit(t, w.typ); m != nil && !w.hint && (!w.loose || w.typ.Kind != value.KindString || !readsAsText(t)) {
		w.path = strings.TrimPrefix(w.path+m.Path, ".")
		n.Errorf("%s %s%s", w.subject(n), m.Problem, formulaAdvice(n, m))
	}
	return expr, t
}

// formulaAdvice is for text with one ${…} where another type is wanted.
func formulaAdvice(n *source.Node, m *value.Mismatch) string {
	inner, ok := strings.CutPrefix(n.Text, "${")
	if inner, whole := strings.CutSuffix(inner, "}"); ok && whole && m.Path == "" && !strings.Contains(inner, "${") {
		return "; ${…} always gives text, so write =" + inner
	}
	return ""
}

// conformed makes a scalar with no formula fit its declared type.
func (c *compiler) conformed(n *source.Node, v value.Value, w want) plan.Expr {
	if text, ok := v.(value.String); ok && w.template {
		return plan.NewConstant(value.Template{Text: []string{string(text)}})
	}
	if w.hint && (v == nil || w.typ.CheckChoice(v) == nil) || v == nil && (w.nullable || !n.IsNull()) {
		return plan.NewConstant(v)
	}
	fitted, err := w.typ.Conform(v, c.Zone)
	if m, ok := err.(*value.Mismatch); ok { //nolint:errorlint // Conform does not wrap it
		advice := ""
		if _, err := w.typ.Conform((&source.Node{Kind: source.Scalar, Plain: true, Text: n.Text}).ParseScalar(w.typ), c.Zone); err == nil {
			advice = "; take away the quotes"
		} else if root, _, _ := strings.Cut(n.Text, "."); c.names[root] != nil {
			advice = "; start a formula with ="
		}
		n.Errorf("%s %s%s", w.subject(n), m.Problem, advice)
		return plan.NewConstant(v)
	}
	if value.KindOf(fitted) == value.KindFile { // whoever takes it makes the file
		return plan.NewConstant(v)
	}
	return plan.NewConstant(fitted)
}

// record compiles what must give a record. Nothing at all is an empty one.
func (c *compiler) record(n *source.Node, w want) (plan.Expr, *value.Type) {
	if n == nil {
		return plan.EmptyRecord, nil
	}
	if w.typ = orAnyRecord(w.typ); n.IsNull() {
		return c.mapping(n, w)
	}
	if n.Kind == source.List || n.Kind == source.Scalar && !strings.HasPrefix(n.Text, "=") {
		n.Errorf("%s must be a mapping of names to values, or a formula that gives a record, not %s", n.GetLabel(), n.Describe())
		return plan.EmptyRecord, nil
	}
	return c.value(n, w)
}

func (c *compiler) mapping(n *source.Node, w want) (plan.Expr, *value.Type) {
	declared, strict := w.typ.IndexFields(), w.typ != nil && !w.hint
	entries := make([]plan.Entry, len(n.Pairs))
	got := &value.Type{Kind: value.KindRecord, Open: n.Partial, Fields: make([]value.Field, len(n.Pairs))}
	for i, pair := range n.Pairs {
		name := pair.Key.Text
		f, known := declared[name]
		if delete(declared, name); !known && strict && !w.typ.Open {
			c.unknownKey(pair.Key, w, w.typ.FieldNames())
		}
		inner := w.within(name, f.Type)
		inner.nullable = f.Optional
		inner.template = name == "text" && isFormula(pair.Value.Text) && w.isMarkupRecord(n)
		entries[i].Name, got.Fields[i].Name = name, name
		entries[i].Value, got.Fields[i].Type = c.value(pair.Value, inner)
	}
	if strict && len(declared) > 0 {
		var missing []string
		for _, f := range w.typ.Fields {
			if _, absent := declared[f.Name]; absent && !f.Optional {
				missing = append(missing, f.Name)
			}
		}
		c.missingKeys(n, w, missing, w.typ.FieldNames())
	}
	return plan.NewRecord(entries, w.keepAbsent), got
}

func (c *compiler) unknownKey(key *source.Node, w want, known []string) {
	article := "a "
	if w.noun == "input" {
		article = "an "
	}
	hint := c.doc.SuggestOrListNames(key.Text, known)
	if w.noun == "input" && w.path == "" && slices.Contains(CommonKeys, key.Text) {
		hint = "; it is a key of the step, so line it up with " + w.owner
	} else if len(known) == 0 {
		hint = "; it has none"
	}
	key.Errorf("%s is not %s of %s%s", w.within(key.Text, nil).path, article+cmp.Or(w.noun, "field"), w.owner, hint)
}

func (c *compiler) missingKeys(n *source.Node, w want, missing, known []string) {
	var paths []string
	for _, name := range missing {
		if n.IsMissingKey(name, known) {
			paths = append(paths, w.within(name, nil).path)
		}
	}
	if noun := w.noun; len(paths) > 0 {
		if len(paths) > 1 {
			noun += "s"
		}
		n.GetHead().Errorf("%s needs the %s %s", w.owner, noun, source.JoinWords(paths, "and"))
	}
}
