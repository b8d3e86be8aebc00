// Package postgres is the PostgreSQL dialect of the sql connector.
package postgres

import (
	dbsql "database/sql"
	"errors"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/tadka/tadka/shared/connector/sql"
	"github.com/tadka/tadka/shared/value"
)

// Dialect is an argument for sql.Connector.
var Dialect = &sql.Dialect{
	Help: "A PostgreSQL database: postgres://USER:PASSWORD@HOST:5432/DATABASE?sslmode=verify-full.",
	Kind: "postgres", Schemes: []string{"postgresql"}, Open: openPostgres, PingQuery: "select 1",
	GetErrorCode:     getErrorCode,
	IsOutcomeUnknown: isOutcomeUnknown,
	IsUnavailable:    isUnavailable, CommitLog: commitLog{},
	DeadlockCode: "40P01",
	Savepoint:    "savepoint %s", RollbackTo: "rollback to savepoint %s", Release: "release savepoint %s",
	Quotes: [2]string{`"`, `"`}, MaxNameBytes: 63, MaxParams: 65535, Placeholder: "$%d", BindParameter: bindParameter,
	FormatPage: sql.FormatLimitOffset, ComparesRows: true,
	GetColumnType: getColumnType, DescribeTable: describeTable, InferColumn: inferColumn, NullTestCast: "::text", ExplainError: explainError, CheckParameters: checkParameters,
	OpenTransactionsQuery: openTransactionsQuery, AccessDeniedCodes: []string{"42501", "42883", "0A000"}, ReadCounter: readCounter,
	IdentityClause: " overriding system value", LockUpserts: lockUpserts,
	BuildKeysQuery: func(st *sql.Statement, t sql.TableName) string {
		return `select i.indexrelid::text, i.indisprimary::int, a.attname from pg_class c
			left join pg_index i on i.indrelid = c.oid and i.indisunique and i.indpred is null and i.indexprs is null
			left join pg_attribute a on a.attrelid = c.oid and a.attnum = any((i.indkey::int2[])[0:i.indnkeyatts - 1])
			where c.relkind in ('r', 'p') and c.oid = ` + st.AddParameter(t.Quoted) + `::regclass order by array_position(i.indkey::int2[], a.attnum)`
	},
	ClockQuery: "select localtimestamp",
	AddKey:     "alter table {table} add column {column} bigint generated always as identity unique",
	AddSort: "alter table {table} add column {column} timestamptz not null default now(); create index on {table} ({column}); " +
		"create function {name}() returns trigger language plpgsql as $$ begin new.{column} = now(); return new; end $$; " +
		"create trigger {name} before update on {table} for each row execute function {name}()",
	BuildRelation: buildRelation,
	UpdateFrom:    "update %[1]s as t set %[4]s from %[2]s where %[3]s", DeleteFrom: "delete from %[1]s as t using %[2]s where %[3]s",
	Assign: "%s", WritesInWith: true, InsertDefaults: "default values", InsertReturning: sql.InsertWithReturningClause, CallProcedure: callPostgres,
}

// isOutcomeUnknown is true without a response, and for a response that reports a lost connection.
func isOutcomeUnknown(err error, isCommit bool) bool {
	code := getErrorCode(err)
	switch code {
	case "", "40003": // statement_completion_unknown
		return true
	case "08P01": // protocol_violation, which is also the code for a wrong parameter count
		return isCommit
	}
	// A pooler or a foreign server reports a connection exception or a shutdown with severity ERROR.
	return strings.HasPrefix(code, "08") || strings.HasPrefix(code, "57P")
}

func getErrorCode(err error) string {
	serverError, isServerError := errors.AsType[*pgconn.PgError](err)
	if isServerError && serverError.SeverityUnlocalized == "ERROR" { // a FATAL one may follow a commit
		return serverError.Code
	}
	return ""
}

func openPostgres(address *url.URL, zone *time.Location) (*dbsql.DB, error) {
	return openPool(address, zone, stdlib.OptionAfterConnect(initializeConnection))
}

func openPool(address *url.URL, zone *time.Location, options ...stdlib.OptionOpenDB) (*dbsql.DB, error) {
	config, err := pgx.ParseConfig(address.String())
	if e, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		e.ConnString = "url"
	}
	if err != nil {
		return nil, err
	}
	// One round trip, and no prepared statement for DDL or a pooler to spoil.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	config.RuntimeParams["timezone"], config.RuntimeParams["datestyle"], config.RuntimeParams["client_encoding"] = zone.String(), "ISO", "UTF8"
	return stdlib.OpenDB(*config, options...), nil
}

var arrayPrefix = regexp.MustCompile(`(?i)\b(any|all|unnest)\s*\(\s*$`)

// inferColumn makes a list an array where one is expected. Elsewhere it is JSON.
func inferColumn(_ *sql.Session, v value.Value, site sql.ParameterSite) (*sql.Column, error) {
	if value.KindOf(v) == value.KindList && arrayPrefix.MatchString(site.GetPrefixEnd()) {
		return newArrayColumn(nil), nil
	}
	return nil, nil
}

func explainError(err error) error {
	if getErrorCode(err) == "42P18" { // indeterminate_datatype
		return fmt.Errorf("%w; the values of ${…} are numbered from $1, and that one needs a cast, as in ${…}::text", err)
	}
	return err
}

// bindParameter sends text. With no column to give it a type, it gets that of the same literal.
func bindParameter(st *sql.Statement, v value.Value, c *sql.Column) (string, error) {
	if v == nil {
		return "null", nil // unlike a parameter, it needs no type
	}
	text := st.AddParameter(sql.FormatText(v))
	switch {
	case c != nil && isMoney(c):
		return text + "::" + moneyCast, nil
	case c != nil:
		return text, nil
	}
	if n, ok := v.(value.Int); ok && n >= math.MinInt32 && n <= math.MaxInt32 {
		return text + "::integer", nil
	} else if ok {
		return text + "::bigint", nil
	}
	return text + postgresCasts[v.Kind()], nil
}

var postgresCasts = map[value.Kind]string{
	value.KindInteger: "::numeric", value.KindDecimal: "::numeric", value.KindBoolean: "::boolean",
	value.KindBytes: "::bytea", value.KindDate: "::date", value.KindTime: "::timestamptz",
}

// callPostgres names each argument. Cursors among the results are read before the transaction ends.
func callPostgres(s *sql.Session, name sql.TableName, in sql.ProcedureInputs) (out *value.Record, sets value.List, err error) {
	run := func(s *sql.Session) error {
		st := s.NewEffectStatement(sql.EffectArbitrary)
		arguments := sql.JoinFunc(in.ListNames(), ", ", func(_ int, name string) string {
			return st.RecordError(s.QuoteName(name)) + " => " + st.BindArgument(name, in.Parameters.Get(name), &sql.Column{})
		})
		var cursors []string
		out, sets = value.NewRecord(), value.List{}
		err := st.Query("call "+name.Quoted+"("+arguments+")", func(rows *dbsql.Rows) error {
			_, err := st.VisitRows(rows, func(row *value.Record, _ []any, columns []*sql.Column) error {
				for _, c := range columns {
					const refcursor = "1790" // the driver knows this type only by its number
					if cursor, ok := row.Get(c.Name).(value.String); ok && (c.TypeName == refcursor || c.TypeName == "REFCURSOR") {
						cursors = append(cursors, string(cursor))
					} else {
						out.Set(c.Name, row.Get(c.Name))
					}
				}
				return nil
			})
			return err
		})
		for i := 0; i < len(cursors) && err == nil; i++ {
			st := s.NewStatement()
			var set value.Sequence
			set, err = st.QueryRows("fetch all from " + st.RecordError(s.QuoteName(cursors[i])))
			sets = append(sets, set)
		}
		return err
	}
	if in.HasCursor() {
		err = s.RunInTransaction(run)
	} else {
		err = run(s) // outside a transaction, a procedure may commit by itself
	}
	return out, sets, err
}
