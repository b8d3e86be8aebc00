package postgres

import (
	dbsql "database/sql"
	"fmt"
	"net/url"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/sql"
	"github.com/tadka/tadka/shared/value"
)

// RedshiftDialect is an argument for sql.Connector. Redshift has PostgreSQL's protocol,
// but no savepoints, arrays, RETURNING or enforced unique constraints.
var RedshiftDialect = &sql.Dialect{
	Help: "An Amazon Redshift database: redshift://USER:PASSWORD@HOST:5439/DATABASE?sslmode=verify-full.",
	Kind: "redshift", Schemes: []string{"postgres", "postgresql"}, PingQuery: "select 1",
	Open: func(address *url.URL, zone *time.Location) (*dbsql.DB, error) {
		postgresAddress := *address
		postgresAddress.Scheme = "postgres"
		return openPool(&postgresAddress, zone)
	},
	GetErrorCode: getErrorCode, IsOutcomeUnknown: isOutcomeUnknown, IsUnavailable: isUnavailable, DeadlockCode: "40P01",
	Quotes: [2]string{`"`, `"`}, MaxNameBytes: 127, MaxParams: 32767, Placeholder: "$%d", BindParameter: bindParameter,
	NullTestCast: "::text", EmptySet: "select null where false", FormatPage: sql.FormatLimitOffset,
	GetColumnType: lookUpType, DescribeTable: sql.DescribeFromResult,
	BuildKeysQuery: func(st *sql.Statement, t sql.TableName) string {
		return `select c.constraint_name, case c.constraint_type when 'PRIMARY KEY' then 1 else 0 end, k.column_name from information_schema.table_constraints c
			join information_schema.key_column_usage k on k.constraint_name = c.constraint_name and k.table_schema = c.table_schema and k.table_name = c.table_name
			where c.constraint_type in ('PRIMARY KEY', 'UNIQUE') and c.table_schema = coalesce(` + st.AddParameter(t.Schema()) + `::text, current_schema())
			and c.table_name = ` + st.AddParameter(t.BaseName()) + ` order by k.ordinal_position`
	},
	ClockQuery: "select cast(current_timestamp as timestamp)",
	AddKey:     "alter table {table} add column {column} bigint", AddSort: "alter table {table} add column {column} timestamp",
	BuildRelation: buildRedshiftRelation,
	UpdateFrom:    "update %[1]s as t set %[4]s from %[2]s where %[3]s",
	// DELETE takes no alias for its table.
	DeleteFrom: "delete from %[1]s using %[2]s where %[3]s", DeleteHasNoAlias: true,
	Assign: "%s", InsertDefaults: "default values", HasUnenforcedKeys: true,
	LockUpserts: func(s *sql.Session, t *sql.Table) error {
		_, err := s.NewStatement().Exec("lock " + t.Quoted)
		return err
	},
	InsertReturning: func(*sql.Statement, sql.Insertion, []*sql.Column) (*value.Record, error) {
		return nil, action.Errorf(action.TypeInput, "Redshift does not support returning")
	},
	CallProcedure: rejectRedshiftProcedure,
}

// redshiftCastTypes are the types without a length limit for the classes whose values are sent as text.
var redshiftCastTypes = map[sql.Class]string{sql.ClassText: "varchar(65535)", sql.ClassOther: "varchar(65535)"}

func buildRedshiftRelation(st *sql.Statement, _ *sql.Table, g *sql.RowGroup) (string, error) {
	return "(" + sql.JoinFunc(g.Rows, " union all ", func(_ int, r *sql.Row) string {
		return "select " + sql.JoinFunc(g.Columns, ", ", func(i int, c *sql.Column) string {
			castType, isText := redshiftCastTypes[c.Class]
			switch {
			case c.Precision > 0:
				castType = fmt.Sprintf("numeric(%d, %d)", c.Precision, c.Scale)
			case !isText:
				castType = c.TypeName
			}
			return fmt.Sprintf("cast(%s as %s) as c%d", st.BindValue(r.Values[i], c), castType, i)
		})
	}) + ") as s", nil
}

func rejectRedshiftProcedure(_ *sql.Session, name sql.TableName, _ sql.ProcedureInputs) (*value.Record, value.List, error) {
	return nil, nil, action.Errorf(action.TypeInput, "Redshift takes a procedure's arguments by position; use sql.query with: call %s(…)", name.Original)
}
