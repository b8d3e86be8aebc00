package sqlite

import (
	"github.com/tadka/tadka/shared/connector/sql"
	"github.com/tadka/tadka/shared/value"
)

// describeTable adds to the columns of an empty result what only the catalog has.
func describeTable(s *sql.Session, t *sql.Table) error {
	err := sql.DescribeFromResult(s, t)
	if err != nil {
		return err
	}
	var name string
	var isGenerated, isStrict bool
	st := s.NewStatement()
	// An unqualified name means a temporary table first.
	return st.ScanRows(`with t as (select * from pragma_table_list(`+st.AddParameter(t.BaseName())+`) where schema = coalesce(`+st.AddParameter(t.Schema())+`, schema)
			order by schema <> 'temp' limit 1)
		select c.name, c.hidden > 1, t.strict, t.type = 'view', exists (select 1 from (select * from sqlite_schema union all select * from sqlite_temp_schema)
			where type = 'trigger' and tbl_name = t.name collate nocase) from t, pragma_table_xinfo(t.name, t.schema) c`, func() {
		for _, c := range t.Columns {
			if c.Name != name {
				continue
			}
			c.IsGenerated = isGenerated
			if isStrict && c.Class == sql.ClassBinary { // it takes only bytes
				c.Encode = nil
			}
		}
	}, &name, &isGenerated, &isStrict, &t.IsUncounted, &t.HasTriggers)
}

// insertReturning identifies a row by its rowid if the table has no primary key.
func insertReturning(st *sql.Statement, in sql.Insertion, columns []*sql.Column) (*value.Record, error) {
	if in.PrimaryKey == nil && !in.Table.IsUncounted {
		in.PrimaryKey = []*sql.Column{{Quoted: "_rowid_"}}
	}
	return sql.InsertWithReturningClause(st, in, columns)
}
