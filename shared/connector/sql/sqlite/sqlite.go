// Package sqlite is the SQLite dialect of the sql connector.
package sqlite

import (
	dbsql "database/sql"
	"errors"
	"net/url"
	"strconv"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/driver"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/sql"
	"github.com/tadka/tadka/shared/value"
)

// Dialect is an argument for sql.Connector.
var Dialect = &sql.Dialect{
	Help:   "A SQLite file.",
	IsFile: true,
	Kind:   "sqlite", PingQuery: "select count(*) from sqlite_schema",
	Open: func(address *url.URL, _ *time.Location) (*dbsql.DB, error) {
		// No text matches this time format, so the driver leaves text as it was stored.
		address.RawQuery = "_timefmt=%01&_txlock=immediate&_pragma=busy_timeout(60000)&_pragma=foreign_keys(on)"
		return driver.Open(address.String())
	},
	GetErrorCode: func(err error) string {
		if e, ok := errors.AsType[*sqlite3.Error](err); ok {
			return strconv.Itoa(int(e.ExtendedCode()))
		}
		return ""
	},
	// There is no response to lose, but a commit may be durable in spite of an I/O error.
	IsOutcomeUnknown: func(err error, _ bool) bool { return errors.Is(err, sqlite3.IOERR) },
	DeadlockCode:     "5",
	Savepoint:        "savepoint %s", RollbackTo: "rollback to savepoint %s", Release: "release savepoint %s",
	Quotes: [2]string{`"`, `"`}, MaxParams: 32766, Placeholder: "?", BindParameter: bindParameter, EmptySet: "select null where false",
	FormatPage: sql.FormatLimitOffset, ComparesRows: true, GetColumnType: getColumnType, HasDynamicTypes: true, DescribeTable: describeTable,
	BuildKeysQuery: func(st *sql.Statement, t sql.TableName) string {
		return `with t as (select name, schema from pragma_table_list(` + st.AddParameter(t.BaseName()) + `) where type = 'table' and schema = coalesce(` + st.AddParameter(t.Schema()) + `, 'main'))
			select i, p, c from (select null i, 0 p, null c, 0 n from t
			union all select '', 1, c.name, c.pk from t, pragma_table_info(t.name, t.schema) c where c.pk
			union all select i.name, 0, c.name, c.seqno from t, pragma_index_list(t.name, t.schema) i, pragma_index_info(i.name, t.schema) c where i."unique" and not i.partial) order by n`
	},
	ClockQuery: "select datetime('now')",
	AddKey: "alter table {table} add column {column} integer; update {table} set {column} = rowid; create unique index {name} on {table} ({column}); " +
		"create trigger {name} after insert on {table} begin update {table} set {column} = (select coalesce(max({column}), 0) + 1 from {table}) where rowid = new.rowid; end",
	AddSort: "alter table {table} add column {column} datetime; update {table} set {column} = datetime('now'); create index {name} on {table} ({column}); " +
		"create trigger {name} after update on {table} begin update {table} set {column} = datetime('now') where rowid = new.rowid; end; " +
		"create trigger {other} after insert on {table} begin update {table} set {column} = datetime('now') where rowid = new.rowid; end",
	InsertDefaults: "default values", InsertReturning: insertReturning,
	CallProcedure: func(*sql.Session, sql.TableName, sql.ProcedureInputs) (*value.Record, value.List, error) {
		return nil, nil, action.Errorf(action.TypeInput, "SQLite has no procedures")
	},
}
