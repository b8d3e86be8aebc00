// Package sqlserver is the SQL Server dialect of the sql connector.
package sqlserver

import (
	"errors"
	"slices"
	"strconv"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/tadka/tadka/shared/connector/sql"
)

// Dialect is an argument for sql.Connector.
var Dialect = &sql.Dialect{
	Help: "A SQL Server database: sqlserver://USER:PASSWORD@HOST:1433?database=DATABASE&encrypt=true.",
	Kind: "sqlserver", PingQuery: "select 1",
	Open: openPool,
	GetErrorCode: func(err error) string {
		if e, ok := errors.AsType[mssql.Error](err); ok {
			return strconv.Itoa(int(e.Number))
		}
		return ""
	},
	IsOutcomeUnknown: isOutcomeUnknown, StatementsCanCommit: true,
	DeadlockCode: "1205",
	Savepoint:    "save transaction %s", RollbackTo: "rollback transaction %s",
	// sp_executesql takes two of the 2,100 parameters for itself.
	Quotes: [2]string{"[", "]"}, MaxParams: 2098, Placeholder: "@p%d", BindParameter: bindParameter, EmptySet: "select cast(null as nvarchar(1)) where 1 = 0",
	FormatPage: func(ordered bool, limit, offset int) string {
		if !ordered {
			return " order by (select null)" + sql.FormatOffsetFetch(true, limit, offset)
		}
		return sql.FormatOffsetFetch(true, limit, offset)
	},
	GetColumnType: types.BuildLookup(), InferColumn: inferColumn, DescribeTable: describeTable, BuildKeysQuery: buildKeysQuery,
	OpenTransactionsQuery: openTransactionsQuery, AccessDeniedCodes: []string{"262", "297", "300"}, ReadCounter: readCounter, SplitWithClause: splitWithClause,
	RowCountQuery: "select rowcount_big() as row_count", LockUpserts: lockUpserts,
	// The statement has parameters, so it runs in sp_executesql, which restores the setting.
	IdentityPrefix: "set identity_insert %s on; ",
	ClockQuery:     "select sysdatetime()",
	AddKey:         "alter table {table} add {column} bigint identity unique",
	AddSort:        "alter table {table} add {column} rowversion; create index {name} on {table} ({column})",
	BuildRelation: func(st *sql.Statement, _ *sql.Table, g *sql.RowGroup) (string, error) {
		return "(values " + st.BindTuples(g, g.Columns) + ") as s(" + g.JoinSourceNames() + ")", nil
	},
	UpdateFrom: "update t set %[4]s from %[2]s join %[1]s t on %[3]s", DeleteFrom: "delete t from %[2]s join %[1]s t on %[3]s",
	Assign: "%s", InsertDefaults: "default values", CallProcedure: callProcedure,
	InsertReturning: insertReturning,
}

// fatalSeverity is the lowest severity at which the server closes the connection.
const fatalSeverity = 20

// lostSessionCodes report a killed session, a shutdown or an Azure failover.
var lostSessionCodes = []int32{596, 6005, 40197, 40613}

// isOutcomeUnknown is true without a response, and for a response that ends the session.
func isOutcomeUnknown(err error, _ bool) bool {
	_, isFatal := errors.AsType[mssql.ServerError](err)
	serverError, isServerError := errors.AsType[mssql.Error](err)
	return isFatal || !isServerError || serverError.Class >= fatalSeverity || slices.Contains(lostSessionCodes, serverError.Number)
}
