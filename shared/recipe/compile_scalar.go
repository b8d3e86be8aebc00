package recipe

import (
	"errors"
	"strings"

	"github.com/tadka/tadka/shared/formula"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/source"
	"github.com/tadka/tadka/shared/value"
)

// scalar compiles a formula, text with formulas in it, or a plain value.
func (c *compiler) scalar(n *source.Node, w want) (plan.Expr, *value.Type) {
	if w.literal && isFormula(n.Text) {
		if w.props {
			return c.fromProps(n, w)
		}
		n.Errorf(`%s cannot hold a formula, since it is needed before any job runs; write \= or \${ for the characters themselves`, w.subject(n))
		return faultyExpr, nil
	}
	if source, ok := strings.CutPrefix(n.Text, "="); ok {
		f, err := formula.Parse(source)
		if err != nil {
			c.badSyntax(n, 1, err)
			return faultyExpr, nil
		}
		return plan.NewComputed(f, w.template), c.formula(n, 1, f)
	}
	offset := 0
	if strings.HasPrefix(n.Text, `\=`) {
		offset = 1
	} else if !strings.Contains(n.Text, "${") {
		v := n.ParseScalar(w.typ)
		return plan.NewConstant(v), typeOf(v)
	}
	text, err := formula.ParseText(n.Text[offset:])
	if err != nil {
		fault := c.badSyntax(n, offset, err)
		// The formulas before the broken one may have faults of their own.
		broken := strings.LastIndex(n.Text[:min(fault+len("${"), len(n.Text))], "${")
		if before, err := formula.ParseText(n.Text[offset:max(broken, offset)]); err == nil {
			c.formulas(n, offset, before)
		}
		return faultyExpr, nil
	}
	if len(text.Formulas) == 0 {
		return plan.NewConstant(value.String(text.Literals[0])), value.StringType
	}
	if c.formulas(n, offset, text); w.query {
		checkQuery(n, offset, text)
	}
	return plan.NewInterpolated(text, w.template), value.StringType
}

// faultyExpr stands in for a value whose fault has been reported.
var faultyExpr plan.Expr = &plan.List{}

func (c *compiler) formulas(n *source.Node, offset int, text *formula.Text) {
	for i, f := range text.Formulas {
		c.formula(n, offset+text.Offsets[i], f)
	}
}

// badSyntax reports a formula that cannot be parsed, and gives the fault's offset in the scalar.
func (c *compiler) badSyntax(n *source.Node, offset int, err error) int {
	c.cannotRun(n, "%v", err)
	problem, _ := errors.AsType[*formula.Error](err)
	atEnd := offset+problem.End >= len(n.Text)
	if comment, start, end := n.GetComment(); comment != "" && atEnd && !n.Document.Muted && !strings.HasPrefix(comment, "# ") {
		n.Document.Report(source.SeverityError, start, end, `YAML reads " #" as the start of a comment, so the rest of this formula is lost; put the whole value in quotes`)
		return offset + problem.Start
	}
	advice := ""
	if n.InFlow && n.Plain && atEnd {
		advice = "; inside {…} and […] a comma ends a value, so put it in quotes"
	}
	n.ErrorAt(min(offset+problem.Start, len(n.Text)-1), offset+max(problem.End, problem.Start+1), "%s%s", problem.Message, advice)
	return offset + problem.Start
}

// formula checks a formula that starts at an offset of a scalar's text, notes
// what it reads, and gives its type.
func (c *compiler) formula(n *source.Node, offset int, f *formula.Formula) *value.Type {
	c.usesTables = c.usesTables || !c.place.disabled && f.UsesTables()
	c.noteReads(n, offset, f)
	c.trackTableReads(f)
	if c.doc.Muted {
		return nil
	}
	t, problems := f.Check(withTables{inScope{&c.scope}, c})
	for _, p := range problems {
		if name, unknown := strings.CutPrefix(p.Message, unknownName); unknown {
			c.unknown(n, offset+p.Start, offset+p.End, name)
		} else {
			n.ErrorAt(offset+p.Start, offset+p.End, "%s", p.Message)
		}
	}
	if len(problems) > 0 {
		return nil
	}
	return t
}

// checkQuery finds values that could not be bound. Dialects differ on
// backslashes, so it reports only what is wrong in all of them.
func checkQuery(n *source.Node, offset int, text *formula.Text) {
	plain, escaping := quoteReader{}, quoteReader{backslashes: true}
	for i, f := range text.Formulas {
		plain.read(text.Literals[i])
		escaping.read(text.Literals[i])
		from := offset + text.Offsets[i] - len("${")
		switch to := from + len("${}") + len(f.Source()); {
		case plain.quoted() && escaping.quoted():
			n.ErrorAt(from, to, `${…} is bound as a value, so it cannot be inside quotes; take the quotes away, and join text in the formula, as in ${"%%" + name + "%%"}`)
		case plain.open != "" && escaping.open != "":
			n.ErrorAt(from, to, `${…} is bound as a value, so it cannot be inside a comment; take it out, or write \${`)
		}
	}
}
