package recipe

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/source"
	"github.com/tadka/tadka/shared/value"
)

// inputs compiles the mapping of an action's inputs, or of any other settings.
func (c *compiler) inputs(n *source.Node, inputs []action.Input, w want) plan.Expr {
	var entries []plan.Entry
	known := append(inputNames(inputs), w.others...)
	for _, pair := range n.Entries() {
		name := pair.Key.Text
		switch i := slices.Index(known, name); {
		case i < 0:
			c.unknownKey(pair.Key, w, known)
			c.cannotRun(pair.Key, "in this program, %s has no %s %s", w.owner, w.noun, name)
		case i < len(inputs):
			inner := w.within(name, inputs[i].Type)
			inner.columns, inner.keepAbsent = w.columns, w.keepAbsent
			entries = append(entries, plan.Entry{Name: name, Value: c.input(pair.Value, inputs[i], inner), KeepsClear: inputs[i].KeepsClear})
		}
	}
	var missing []string
	for _, in := range inputs {
		if in.Required && in.Default == "" && n.Get(in.Name) == nil {
			missing = append(missing, in.Name)
		}
	}
	c.missingKeys(n, w, missing, known)
	return plan.NewRecord(entries, false)
}

func (c *compiler) input(n *source.Node, in action.Input, w want) plan.Expr {
	w.loose, w.nullable, w.literal = true, true, w.literal || in.Literal
	w.markupRecord = in.MarkupRecord
	if n.IsNull() {
		if in.Required {
			n.Errorf("%s is required, and cannot be empty", w.subject(n))
		}
		return plan.NewConstant(nil)
	}
	if in.Choices != nil && n.Is(source.Scalar) && !isFormula(n.Text) {
		if choice := n.AsChoice(in.Choices...); choice != "" {
			return plan.NewConstant(value.String(choice))
		}
	}
	switch in.Form {
	case action.FormVerbatim:
		return plan.NewConstant(value.String(n.AsText()))
	case action.FormSchema:
		return plan.NewConstant(action.SchemaValue(c.schema(n)))
	case action.FormSecret, action.FormSetting:
		if name := n.Get("secret"); name != nil && len(n.Pairs) == 1 {
			return plan.NewConstant(value.NewRecord().Set("secret", value.String(parseSecretName(name))))
		}
		if in.Form == action.FormSecret || !n.Is(source.Scalar) {
			n.Errorf("write %s as {secret: NAME}, so that the secret stays out of the project", w.path)
			return plan.NewConstant(nil)
		}
		w.typ = value.StringType
	case action.FormDuration:
		if !isFormula(n.Text) {
			n.AsDuration()
		}
	case action.FormText, action.FormQuery:
		if in.Form == action.FormQuery && strings.HasPrefix(n.Text, "=") {
			n.Errorf("%s cannot be a formula, since data could then change the query; write the query as text, with ${…} for each value", w.subject(n))
			return plan.NewConstant(nil)
		}
		w.typ, w.hint, w.template, w.query = value.StringType, n.Kind == source.Scalar, true, in.Form == action.FormQuery
	case action.FormOneOrMany:
		return c.oneOrMany(n, in, w)
	}
	if in.Fields != nil && n.Is(source.Mapping) {
		return c.inputs(n, in.Fields, w)
	}
	// Leaving out a condition that reads an absent field would choose more rows.
	w.keepAbsent = w.keepAbsent || in.Name == "where"
	if w.columns != nil && n.Is(source.Mapping) && w.expects(value.KindRecord) {
		w.typ, w.hint = w.columns, true
	} else if w.columns != nil && n.Is(source.List) && w.expects(value.KindList) {
		w.typ, w.hint = value.ListOf(w.columns), true
	}
	return c.expr(n, w)
}

func (c *compiler) oneOrMany(n *source.Node, in action.Input, w want) plan.Expr {
	one := action.Input{Type: in.Type.GetItem(), Fields: in.Fields, Choices: in.Choices, MarkupRecord: in.MarkupRecord}
	if n.Is(source.List) {
		items := make([]plan.Expr, len(n.Items))
		for i, item := range n.Items {
			inner := w.within("["+strconv.Itoa(i)+"]", one.Type)
			inner.columns = w.columns
			items[i] = c.input(item, one, inner)
		}
		return plan.NewList(items)
	}
	if w.typ = one.Type; strings.HasPrefix(n.Text, "=") {
		w.typ = nil
	}
	return c.input(n, one, w)
}

// literalsOf gives the inputs that hold no formula, with templates as text.
func literalsOf(inputs plan.Expr) *value.Record {
	literals := value.NewRecord()
	switch e := inputs.(type) {
	case *plan.Constant:
		literals, _ = plan.StripTemplates(e.Value).(*value.Record)
	case *plan.Record:
		for _, entry := range e.Entries {
			if fixed, ok := entry.Value.(*plan.Constant); ok {
				literals.Set(entry.Name, plan.StripTemplates(fixed.Value))
			}
		}
	}
	return literals
}

// getKnownInputs is Literals, with the source of each other input standing in for its
// value. Left out, `method: =x` would pass for the default.
func getKnownInputs(o *plan.Action) *value.Record {
	known := o.Literals.Clone()
	if e, ok := o.Inputs.(*plan.Record); ok {
		for _, entry := range e.Entries {
			if _, fixed := entry.Value.(*plan.Constant); !fixed {
				known.Set(entry.Name, value.String(plan.Describe(entry.Value)))
			}
		}
	}
	return known
}

var (
	// dollarQuote matches the delimiter of a dollar-quoted string, as PostgreSQL and Snowflake have.
	dollarQuote    = regexp.MustCompile(`^\$([\pL_][\pL\d_]*)?\$`)
	endsIdentifier = regexp.MustCompile(`[\w$]`)
)

// quoteReader follows the quotes and comments of SQL or SOQL.
type quoteReader struct {
	// backslashes says that one escapes a quote, as it does in some dialects.
	backslashes bool
	// open is the quote or comment that the query is in, as the text that closes it.
	open string
}

func (r *quoteReader) read(query string) {
	for i := 0; i < len(query); i++ {
		rest := query[i:]
		switch {
		case r.quoted() && r.backslashes && r.open[0] != '$' && rest[0] == '\\':
			i++
		case r.open != "":
			if strings.HasPrefix(rest, r.open) {
				i, r.open = i+len(r.open)-1, ""
			}
		case rest[0] == '\'' || rest[0] == '"' || rest[0] == '`':
			r.open = rest[:1]
		case strings.HasPrefix(rest, "--"):
			r.open = "\n"
		case strings.HasPrefix(rest, "/*"):
			i, r.open = i+1, "*/"
		case rest[0] == '$' && (i == 0 || !endsIdentifier.MatchString(query[i-1:i])):
			r.open = dollarQuote.FindString(rest)
			i += max(len(r.open)-1, 0)
		}
	}
}

func (r *quoteReader) quoted() bool {
	return r.open == "'" || r.open == `"` || r.open == "`" || strings.HasPrefix(r.open, "$")
}
