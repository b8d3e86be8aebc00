package postgres

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tadka/tadka/shared/connector/sql"
	"github.com/tadka/tadka/shared/value"
)

var (
	// compositeField captures a field of a composite literal, after its delimiter.
	compositeField = regexp.MustCompile(`(?s)[(,]((?:"(?:[^"\\]|\\.)*"|\\.|[^,)"\\])*)`)
	quotedSegment  = regexp.MustCompile(`(?s)"((?:[^"\\]|\\.|"")*)"|\\.`)
	fieldEscape    = regexp.MustCompile(`(?s)\\(.)|"(")`)
)

// unquoteField removes the quotes and escapes of a field of a composite literal.
func unquoteField(field string) string {
	return quotedSegment.ReplaceAllStringFunc(field, func(segment string) string {
		if segment[0] == '"' {
			segment = segment[1 : len(segment)-1]
		}
		return fieldEscape.ReplaceAllString(segment, "$1$2")
	})
}

// describeComposite makes c, a column of a composite type, check each field of a literal. The server checks the syntax.
func describeComposite(s *sql.Session, c *sql.Column) error {
	composite := &sql.Table{TableName: sql.TableName{Quoted: c.TypeName}}
	c.Encode = func(s *sql.Session, v value.Value, _ *sql.Column) (value.Value, error) {
		literal, isText := v.(value.String)
		if !isText || !strings.HasPrefix(strings.TrimSpace(string(literal)), "(") {
			return nil, sql.NewTypeError(v, "a composite literal such as (1,text)")
		}
		for i, match := range compositeField.FindAllStringSubmatch(string(literal), len(composite.Columns)) {
			field := composite.Columns[i]
			if match[1] == "" || !needsLiteralCheck(field) { // an empty field is NULL
				continue
			}
			_, err := s.EncodeValue(value.String(unquoteField(match[1])), field)
			if err != nil {
				return nil, fmt.Errorf("the field %s: %w", field.Name, err)
			}
		}
		return v, nil
	}
	return describeTable(s, composite)
}
