package sql

import (
	"regexp"
	"slices"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/sql/sqltext"
	"github.com/tadka/tadka/shared/value"
)

// ParameterSite locates a parameter in a step's own SQL.
type ParameterSite struct {
	// Source is the whole SQL with its table names, and Prefix is the part before the parameter.
	Source, Prefix string
}

// GetPrefixEnd returns the end of Prefix, which keeps matching it linear in the length of the SQL.
func (site ParameterSite) GetPrefixEnd() string {
	const length = 300
	return site.Prefix[max(0, len(site.Prefix)-length):]
}

// Bind implements sqltext.Binder.
func (st *Statement) Bind(before string, v value.Value) (string, error) {
	st.site.Prefix += before
	identifier, isIdentifier := v.(value.Identifier)
	if isIdentifier {
		name, err := st.name(string(identifier))
		st.site.Prefix += name.Quoted
		return name.Quoted, err
	}
	var c *Column
	var err error
	if st.InferColumn != nil {
		c, err = st.InferColumn(st.Session, v, st.site)
	}
	if err == nil {
		v, err = st.EncodeValue(v, c)
	}
	if err != nil {
		return "", err
	}
	if !inListPrefix.MatchString(st.site.GetPrefixEnd()) { // the items of a list share one site
		st.site.Prefix += "?"
	}
	return st.BindParameter(st, v, c)
}

// Empty implements sqltext.Binder.
func (st *Statement) Empty(not bool) string {
	switch {
	case st.EmptySet == "" && not:
		return "<> all('{}'"
	case st.EmptySet == "":
		return "= any('{}'"
	case not:
		return "not in (" + st.EmptySet
	}
	return "in (" + st.EmptySet
}

// IsListTooLong implements sqltext.ListLimiter.
func (st *Statement) IsListTooLong(itemCount int) bool {
	return st.MaxListItems > 0 && itemCount > st.MaxListItems
}

var (
	inListPrefix   = regexp.MustCompile(`(?i)\bin\s*\(?\s*$`)
	nullTestPrefix = regexp.MustCompile(`(?i)(^|[(,]|\b(select|where|on|having|when|and|or|not))\s*$`)
	nullTestSuffix = regexp.MustCompile(`(?i)^\s+is\s+(not\s+)?null\b`)
)

// render returns the SQL of t, which is the input of that name, and adds its parameters.
func (st *Statement) render(input string, t value.Template) string {
	st.site = ParameterSite{Source: st.tableName + " " + sqltext.JoinSource(t)}
	t.Text = slices.Clone(t.Text)
	for i, v := range t.Values {
		switch v := v.(type) {
		case value.Identifier:
			st.site.Source += " " + string(v)
		case value.String, value.Sequence, *value.Record:
			if nullTestSuffix.MatchString(t.Text[i+1]) && nullTestPrefix.MatchString(t.Text[i]) {
				t.Text[i+1] = st.NullTestCast + t.Text[i+1]
			}
		}
	}
	text, err := sqltext.Render(t, st)
	if err != nil && st.GetErrorCode(err) == "" && !st.isUnavailable(err) { // InferColumn queries the catalog
		err = wrapError(action.TypeInput, input, err)
	}
	return st.RecordError(text, err)
}

// renderCondition returns a `where` on tableName, such that a trailing comment hides nothing else.
func (st *Statement) renderCondition(t value.Template, tableName string) string {
	st.tableName = tableName
	return "(" + st.render("where", t) + "\n)"
}
