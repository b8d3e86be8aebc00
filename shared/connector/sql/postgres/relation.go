package postgres

import (
	"fmt"
	"slices"

	"github.com/tadka/tadka/shared/connector/sql"
)

// typedArrayElements are the types that are sent as arrays of their own, which
// the server parses faster than it casts an array of text.
var typedArrayElements = []string{
	"smallint", "integer", "bigint", "numeric", "real", "double precision", "boolean", "uuid",
	"date", "timestamp without time zone", "timestamp with time zone",
}

// buildRelation sends each column as one array, and numbers the rows in n. Its
// types have no lengths, since a cast would truncate what an assignment rejects.
// The arrays are unnested in the select list, because a FROM clause would first copy each to a tuple store.
func buildRelation(st *sql.Statement, _ *sql.Table, g *sql.RowGroup) (string, error) {
	var data []byte
	arrays := sql.JoinFunc(g.Columns, ", ", func(i int, c *sql.Column) string {
		data = data[:0]
		for _, r := range g.Rows {
			data = appendArrayElement(append(data, ','), r.Values[i])
		}
		data[0] = '{'
		elementType := "text"
		if slices.Contains(typedArrayElements, c.TypeName) {
			elementType = c.TypeName
		}
		return fmt.Sprintf("unnest(%s::%s[]) as c%d", st.AddParameter(string(append(data, '}'))), elementType, i)
	})
	casts := sql.JoinFunc(g.Columns, ", ", func(i int, c *sql.Column) string { return fmt.Sprintf("c%d::%s as c%[1]d", i, getCastType(c)) })
	return fmt.Sprintf("(select %s, n from (select %s, generate_series(1, %d) as n) as u) as s", casts, arrays, len(g.Rows)), nil
}
