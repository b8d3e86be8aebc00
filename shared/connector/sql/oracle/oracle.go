// Package oracle is the Oracle dialect of the sql connector.
package oracle

import (
	dbsql "database/sql"
	"errors"
	"net/url"
	"strconv"
	"strings"
	"time"

	ora "github.com/sijms/go-ora/v2"
	"github.com/sijms/go-ora/v2/network"

	"github.com/tadka/tadka/shared/connector/sql"
)

// Dialect is an argument for sql.Connector.
var Dialect = &sql.Dialect{
	Help: "An Oracle database, 12c or later: oracle://USER:PASSWORD@HOST:1521/SERVICE.",
	Kind: "oracle", PingQuery: "select 1 from dual",
	Open: func(address *url.URL, _ *time.Location) (*dbsql.DB, error) {
		return dbsql.OpenDB(ora.NewConnector(address.String())), nil
	},
	GetErrorCode: func(err error) string {
		serverError, isServerError := errors.AsType[*network.OracleError](err)
		if isServerError {
			return strconv.Itoa(serverError.ErrCode)
		}
		return ""
	},
	DeadlockCode: "60", DDLCommits: true,
	IsOutcomeUnknown: isOutcomeUnknown, StatementsCanCommit: true, WritesCanSurviveRollback: true,
	Savepoint: "savepoint %s", RollbackTo: "rollback to savepoint %s",
	Quotes: [2]string{`"`, `"`}, MaxParams: 65535, Placeholder: ":%d", BindParameter: bindParameter, EmptySet: "select null from dual where 1 = 0", FormatPage: sql.FormatOffsetFetch,
	// Oracle keeps a name that was not quoted in capitals.
	FoldName: func(name string) string {
		if sql.UnquotedNamePattern.MatchString(name) && name == strings.ToLower(name) {
			return strings.ToUpper(name)
		}
		return name
	},
	GetColumnType: types.BuildLookup(), DescribeTable: describeTable, BuildKeysQuery: buildKeysQuery, MaxListItems: 1000, HasNoEmptyText: true,
	OpenTransactionsQuery: "select rawtohex(xid) from v$transaction", AccessDeniedCodes: []string{"942", "1031"}, LockUpserts: lockUpserts,
	ClockQuery: "select cast(systimestamp as timestamp) from dual",
	AddKey:     "alter table {table} add ({column} number generated always as identity order unique)",
	AddSort: "alter table {table} add ({column} timestamp default systimestamp not null); create index {name} on {table} ({column}); " +
		"create trigger {other} before update on {table} for each row begin :new.{column} := systimestamp; end;",
	InsertReturning: insertReturning, CallProcedure: callProcedure,
}

// isOutcomeUnknown is true without a response, and for a code that reports a lost session or an in-doubt transaction.
func isOutcomeUnknown(err error, _ bool) bool {
	serverError, isServerError := errors.AsType[*network.OracleError](err)
	if !isServerError || serverError.Bad() { // Bad includes ORA-03113, 03114 and 03135
		return true
	}
	switch serverError.ErrCode {
	case 603, 1092, // session or instance terminated
		1013,             // cancelled, which races with completion
		2050, 2053, 2054, // in-doubt distributed transaction
		12152, 12547, 12570, 12571, // network failure
		25405, 25408: // transaction status unknown after a failover
		return true
	}
	return false
}
