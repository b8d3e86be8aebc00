package plan

import (
	"strings"

	"github.com/tadka/tadka/shared/value"
)

// Source is a formula or a text as it was written, for those who draw a plan.
// It is empty for any other expression.
func Source(e Expr) string {
	switch e := e.(type) {
	case *Computed:
		return e.Formula.Source()
	case *Interpolated:
		var out strings.Builder
		for i, f := range e.Text.Formulas {
			out.WriteString(e.Text.Literals[i] + "${" + f.Source() + "}")
		}
		return out.String() + e.Text.Literals[len(e.Text.Formulas)]
	}
	text, _ := GetConstant(e).(value.String)
	return string(text)
}

// Describe writes an expression much as its recipe does, for people to read.
func Describe(e Expr) string {
	var parts []string
	switch e := e.(type) {
	case *Constant:
		text, _ := value.Text(StripTemplates(e.Value)) // it is in memory
		return text
	case *Computed:
		return "=" + e.Formula.Source()
	case *Interpolated:
		for i, f := range e.Text.Formulas {
			parts = append(parts, e.Text.Literals[i], "${", f.Source(), "}")
		}
		return strings.Join(parts, "") + e.Text.Literals[len(e.Text.Formulas)]
	case *List:
		for _, item := range e.items {
			parts = append(parts, Describe(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case *Record:
		for _, entry := range e.Entries {
			parts = append(parts, entry.Name+": "+Describe(entry.Value))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return ""
}
