package sql

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/value"
)

const (
	identifierPattern = "(?:`[^`]+`|\\[[^\\]]+\\]|[\\pL\\d_$]+)"
	identifierQuotes  = "`[]"
)

var (
	identifiers = regexp.MustCompile(identifierPattern)
	// comparedColumn captures the column that is compared with, or assigned, the parameter that follows.
	comparedColumn = regexp.MustCompile(`(?i)(` + identifierPattern + `)\s*(?:[<>=!]+|(?:\bnot\s+)?(?:\bin\s*\(?[\s?,]*|\bbetween\s+(?:\S+\s+and)?))\s*$`)
	// insertValues captures the column list of an INSERT, and its tuples up to a parameter.
	insertValues = regexp.MustCompile(`(?is)^\s*(?:insert|replace)\b[^(]*?(?:\(([^)]*)\)\s*)?\bvalues?\s*(\(.*)$`)
	quotedText   = regexp.MustCompile(`'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"`)
)

func listIdentifiers(text string) []string {
	names := identifiers.FindAllString(strings.ToLower(text), -1)
	for i, name := range names {
		names[i] = strings.Trim(name, identifierQuotes)
	}
	return names
}

// InferTimeColumn returns the type of the column that t, a parameter at site, is for, if that holds instants.
// Otherwise it returns nil. buildColumnsQuery returns a query of the name and type of each column of some tables, whose names bindNames lists.
func (s *Session) InferTimeColumn(t value.Time, site ParameterSite, buildColumnsQuery func(bindNames func() string) string) (*Column, error) {
	columns, err := s.getNamedColumns(site.Source, buildColumnsQuery)
	if err != nil {
		return nil, err
	}
	candidates := selectCandidates(columns, site)
	instants := filterColumns(candidates, func(c *Column) bool { return c.HasClass(ClassInstant, ClassSessionTime) })
	wallTimes := filterColumns(candidates, func(c *Column) bool { return c.HasClass(ClassWallTime) })
	switch {
	case len(instants) == 0:
		return nil, nil
	case len(wallTimes) > 0:
		return nil, fmt.Errorf("%s could be for %s, which has a time zone, or for %s, which has none; write COLUMN = ${…}, or set timezone: UTC on the connection",
			value.Describe(t), instants[0].Name, wallTimes[0].Name)
	}
	return &Column{Class: instants[0].Class}, nil
}

// FindComparedColumns returns the columns with the name that precedes the comparison operator at site, and that operator.
// buildColumnsQuery is as for InferTimeColumn.
func (s *Session) FindComparedColumns(site ParameterSite, buildColumnsQuery func(bindNames func() string) string) (_ []*Column, operator string, _ error) {
	comparison := comparedColumn.FindStringSubmatch(site.GetPrefixEnd())
	if comparison == nil {
		return nil, "", nil
	}
	columns, err := s.getNamedColumns(site.Source, buildColumnsQuery)
	name := strings.Trim(comparison[1], identifierQuotes)
	return filterColumns(columns, func(c *Column) bool { return strings.EqualFold(c.Name, name) }), strings.TrimSpace(comparison[0][len(comparison[1]):]), err
}

// getNamedColumns caches the result of loadNamedColumns.
func (s *Session) getNamedColumns(source string, buildColumnsQuery func(bindNames func() string) string) ([]*Column, error) {
	if s.namedColumnsSource != source {
		columns, err := s.loadNamedColumns(source, buildColumnsQuery)
		if err != nil {
			return nil, err
		}
		s.namedColumnsSource, s.namedColumns = source, columns
	}
	return s.namedColumns, nil
}

// loadNamedColumns returns the columns of each table whose name occurs in source.
func (s *Session) loadNamedColumns(source string, buildColumnsQuery func(bindNames func() string) string) (columns []*Column, _ error) {
	names := identifiers.FindAllString(source, -1)
	slices.Sort(names)
	names = slices.Compact(names)
	st := s.NewStatement()
	bindNames := func() string {
		return "''" + JoinFunc(names, "", func(_ int, name string) string { return ", " + st.AddParameter(strings.Trim(name, identifierQuotes)) })
	}
	var name, typeName string
	err := st.ScanRows(buildColumnsQuery(bindNames), func() { columns = append(columns, s.NewColumn(name, typeName)) }, &name, &typeName)
	return columns, err
}

// selectCandidates returns those of columns that the parameter at site can be for.
func selectCandidates(columns []*Column, site ParameterSite) []*Column {
	filterByName := func(names ...string) []*Column {
		return filterColumns(columns, func(c *Column) bool { return slices.Contains(names, strings.ToLower(c.Name)) })
	}
	comparison := comparedColumn.FindStringSubmatch(site.GetPrefixEnd())
	if comparison != nil {
		compared := filterByName(listIdentifiers(comparison[1])...)
		if len(compared) > 0 {
			return compared
		}
	}
	insert := insertValues.FindStringSubmatch(quotedText.ReplaceAllString(site.Prefix, "?"))
	if insert != nil {
		names, index := listIdentifiers(insert[1]), findTupleIndex(insert[2])
		if index >= 0 && index < len(names) {
			return filterByName(names[index])
		}
		if index >= 0 && index < len(columns) && len(names) == 0 {
			return columns[index : index+1]
		}
	}
	return filterByName(listIdentifiers(site.Source)...)
}

// findTupleIndex returns the index of the item at the end of tuples, or -1 if that is outside a tuple.
func findTupleIndex(tuples string) int {
	depth, index := 0, -1
	for _, character := range tuples {
		switch {
		case character == '(' && depth == 0:
			depth, index = 1, 0
		case character == '(':
			depth++
		case character == ')':
			depth--
		case character == ',' && depth == 1:
			index++
		}
	}
	if depth == 0 {
		return -1
	}
	return index
}
