package sql_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tadka/tadka/shared/connector/sql"
	"github.com/tadka/tadka/shared/connector/sql/sqlite"
	"github.com/tadka/tadka/shared/connector/sql/sqlserver"
)

func TestPitfall20SQLServerGroupsKeepToItsLimits(t *testing.T) {
	for width, count := range map[int]int{8: 300, 1: 1001, 2: 1049} {
		session := &sql.Session{Database: &sql.Database{Dialect: sqlserver.Dialect}}
		columns := make([]*sql.Column, width)
		for i := range columns {
			columns[i] = &sql.Column{Quoted: fmt.Sprint("c", i)}
		}
		rows := make([]*sql.Row, count)
		for i := range rows {
			rows[i] = sql.NewRow(columns)
		}
		for _, g := range session.GroupRows(rows) {
			if count -= len(g.Rows); len(g.Rows) > 1000 || strings.Count(session.NewStatement().BindTuples(g, g.Columns), "@p") > 2098 {
				t.Errorf("a statement has %d rows of %d columns", len(g.Rows), width)
			}
		}
		if count != 0 {
			t.Errorf("%d rows are in no statement", count)
		}
	}
}

// FuzzName holds that a quoted name reads back as the same parts.
func FuzzName(f *testing.F) {
	for _, seed := range []string{"sales.Order", `"a.b".c`, `a"b`, "[x].`y`", "a\nb."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if name, err := sqlite.Dialect.ParseName(text); err == nil {
			if again, err := sqlite.Dialect.ParseName(name.Quoted); err != nil || again.Quoted != name.Quoted {
				t.Errorf("%q is quoted as %s, and that as %s: %v", text, name.Quoted, again.Quoted, err)
			}
		}
	})
}
