package sqlserver

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/sql"
	"github.com/tadka/tadka/shared/value"
)

// formatCaptureColumn returns an expression with the type of c, without its identity, rowversion or NOT NULL property.
func formatCaptureColumn(c *sql.Column) string {
	if c.IsGenerated && c.Class == sql.ClassBinary {
		return "cast(t." + c.Quoted + " as varbinary(max))"
	}
	return "t." + c.Quoted
}

// insertReturning captures the row with OUTPUT INTO, since a table with triggers rejects a bare OUTPUT. If the table has
// a primary key, it captures that and selects the row, which includes the changes of triggers.
func insertReturning(st *sql.Statement, in sql.Insertion, columns []*sql.Column) (*value.Record, error) {
	captured := slices.Clone(in.PrimaryKey)
	selection := "select " + sql.JoinFunc(columns, ", ", func(_ int, c *sql.Column) string { return "t." + c.Quoted }) + " from " + in.Table.Quoted + " t join #tadka_inserted i on " +
		sql.JoinFunc(captured, " and ", func(i int, c *sql.Column) string { return fmt.Sprintf("t.%s = i.c%d", c.Quoted, i) })
	if captured == nil {
		captured = columns
		selection = "select " + sql.JoinFunc(columns, ", ", func(i int, c *sql.Column) string { return fmt.Sprintf("c%d as %s", i, c.Quoted) }) + " from #tadka_inserted"
	}
	// SELECT INTO copies the columns' types, and an outer join removes the identity and NOT NULL properties.
	row, err := st.QueryLastResult("select top (0) " + sql.JoinFunc(captured, ", ", func(i int, c *sql.Column) string { return fmt.Sprintf("%s as c%d", formatCaptureColumn(c), i) }) +
		" into #tadka_inserted from (select 1 as n) n left join " + in.Table.Quoted + " t on 1 = 0; " +
		in.Into + " output " + sql.JoinFunc(captured, ", ", func(_ int, c *sql.Column) string { return "inserted." + c.Quoted }) + " into #tadka_inserted " + in.Values + "; " +
		selection + "; drop table #tadka_inserted")
	if row == nil && err == nil {
		err = action.Errorf(sql.ErrorType, "returning cannot identify the inserted row, since a trigger replaced the insert or changed its key")
	}
	return row, err
}

var tokenPattern = regexp.MustCompile(`(?s)'[^']*'|"[^"]*"|\[(?:[^\]]|\]\])*\]|--[^\n]*|/\*.*?\*/|[()]|[\pL\d_@#$]+`)

// splitWithClause returns the WITH clause of query, if it has one, and the rest.
func splitWithClause(query string) (withClause, body string) {
	depth, clauseStart := 0, -1
	previous := ""
	for _, span := range tokenPattern.FindAllStringIndex(query, -1) {
		token := strings.ToLower(query[span[0]:span[1]])
		switch {
		case strings.HasPrefix(token, "--") || strings.HasPrefix(token, "/*"):
			continue
		case clauseStart < 0 && token != "with":
			return "", query
		case clauseStart < 0:
			clauseStart = span[0]
		case depth == 0 && previous == ")" && (token == "select" || token == "("):
			return query[clauseStart:span[0]], query[span[0]:]
		case token == "(":
			depth++
		case token == ")":
			depth--
		}
		previous = token
	}
	return "", query
}
