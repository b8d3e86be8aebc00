package recipe

import (
	"slices"
	"time"

	"github.com/tadka/tadka/shared/formula"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/source"
	"github.com/tadka/tadka/shared/value"
)

// propsOnly is an Env that notes a use of the clock or of chance.
type propsOnly struct {
	formula.Fixed
	varies bool
}

func (e *propsOnly) Now() time.Time { e.varies = true; return e.At }
func (e *propsOnly) Random(p []byte) {
	e.varies = true
	e.Fixed.Random(p)
}

// fromProps works out a setting's formulas now. They may read only the
// properties, which a plan carries, so a stored plan gives the same value.
func (c *compiler) fromProps(n *source.Node, w want) (plan.Expr, *value.Type) {
	before := c.doc.ErrorCount
	w.literal = false
	expr, _ := c.scalar(n, w)
	var formulas []*formula.Formula
	switch e := expr.(type) {
	case *plan.Computed:
		formulas = []*formula.Formula{e.Formula}
	case *plan.Interpolated:
		formulas = e.Text.Formulas
	}
	if c.doc.ErrorCount > before || expr == faultyExpr {
		return faultyExpr, nil
	}
	env := &propsOnly{Fixed: formula.Fixed{Names: value.NewRecord().Set("props", c.Properties), At: time.Unix(0, 0).In(c.Zone)}}
	v, err := expr.Eval(env)
	readsMore := func(f *formula.Formula) bool {
		return f.UsesTables() || slices.ContainsFunc(f.Reads(), func(r formula.Read) bool { return r.Name != "props" })
	}
	switch {
	case env.varies || slices.ContainsFunc(formulas, readsMore):
		n.Errorf("%s is needed before any job runs, so its formula can read only props, and not the clock", w.subject(n))
	case err != nil:
		n.Errorf("%v", err)
	case v == nil:
		n.Errorf("%s is null in %s", w.subject(n), c.Environment)
	default:
		return plan.NewConstant(v), typeOf(v)
	}
	return faultyExpr, nil
}

// withProps is a scalar setting with its formulas worked out.
func (c *compiler) withProps(n *source.Node) *source.Node {
	if !n.Is(source.Scalar) || !isFormula(n.Text) {
		return n
	}
	worked := *n
	worked.Plain = true
	if expr, _ := c.fromProps(n, want{}); expr == faultyExpr {
		worked.Kind = source.Invalid
	} else {
		worked.Text, _ = value.Text(plan.GetConstant(expr)) // it is in memory
	}
	return &worked
}
