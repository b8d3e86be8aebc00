// Package mysql is the MySQL and MariaDB dialect of the sql connector.
package mysql

import (
	"cmp"
	"context"
	dbsql "database/sql"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	driver "github.com/go-sql-driver/mysql"

	"github.com/tadka/tadka/shared/connector/sql"
)

// Dialect is an argument for sql.Connector.
var Dialect = &sql.Dialect{
	Help: "A MySQL or MariaDB database: mysql://USER:PASSWORD@HOST:3306/DATABASE?tls=true.",
	Kind: "mysql", Schemes: []string{"mariadb"}, Open: openMySQL, Initialize: readSessionZone, IsUnavailable: isUnavailable, PingQuery: "select 1",
	GetErrorCode: func(err error) string {
		if e, ok := errors.AsType[*driver.MySQLError](err); ok {
			return strconv.Itoa(int(e.Number))
		}
		return ""
	},
	// At a stricter level, gap locks make upserts of different keys deadlock.
	DeadlockCode: "1213", Isolation: dbsql.LevelReadCommitted, DDLCommits: true,
	IsOutcomeUnknown: isOutcomeUnknown, StatementsCanCommit: true, WritesCanSurviveRollback: true,
	Savepoint: "savepoint %s", RollbackTo: "rollback to savepoint %s", Release: "release savepoint %s",
	Quotes: [2]string{"`", "`"}, MaxParams: 65535, Placeholder: "?", EmptySet: "select null from dual where false", FormatPage: sql.FormatLimitOffset,
	BindParameter: bindParameter, GetColumnType: types.BuildLookup(), InferColumn: inferColumn, SetZone: "set time_zone = '%s'",
	IsUnpreparable: isUnpreparable, CheckWarnings: checkWarnings, HasInvisibleColumns: true, DescribeTable: describeTable, BuildKeysQuery: buildKeysQuery,
	// A transaction's id changes at its first write.
	OpenTransactionsQuery: "select concat(trx_mysql_thread_id, ' ', trx_started) from information_schema.innodb_trx",
	AccessDeniedCodes:     []string{"1227", "1142", "1109"}, ReadCounter: readCounter, WrapWrite: wrapWrite, LockUpserts: lockUpserts,
	ClockQuery:    "select now(6)",
	AddKey:        "alter table {table} add column {column} bigint not null auto_increment unique",
	AddSort:       "alter table {table} add column {column} timestamp(6) not null default current_timestamp(6) on update current_timestamp(6), add index {name} ({column})",
	BuildRelation: buildRelation,
	UpdateFrom:    "update %[2]s straight_join %[1]s t%[5]s on %[3]s set %[4]s", DeleteFrom: "delete t from %[2]s straight_join %[1]s t%[5]s on %[3]s",
	// A table that seems small is scanned otherwise, and the write waits for every other writer's rows.
	ByPrimaryKey: " force index (primary)",
	Assign:       "t.%s", InsertDefaults: "() values ()", InsertReturning: insertReturning, CallProcedure: callProcedure,
}

// isOutcomeUnknown is true without a response, and for a response that reports a lost connection.
func isOutcomeUnknown(err error, isCommit bool) bool {
	serverError, isServerError := errors.AsType[*driver.MySQLError](err)
	if !isServerError {
		return true
	}
	switch serverError.Number {
	case 1053, 1152, 1184, 1927, 3169, // server shutdown, aborted or killed connection
		1158, 1159, 1160, 1161, // network read or write failure
		1180,             // storage engine error during COMMIT
		2006, 2013, 2055: // a proxy lost its connection to the server
		return true
	case 1317: // query interrupted
		return isCommit
	}
	return false
}

// isUnavailable is true for a lost connection, and for a server that is stopping or full.
func isUnavailable(err error) bool {
	serverError, isServerError := errors.AsType[*driver.MySQLError](err)
	if !isServerError {
		return errors.Is(err, driver.ErrInvalidConn)
	}
	// too many connections, in total or of this user; server shutdown; connection killed
	return slices.Contains([]uint16{1040, 1203, 1053, 1927}, serverError.Number)
}

func openMySQL(address *url.URL, zone *time.Location) (*dbsql.DB, error) {
	config, err := driver.ParseDSN("tcp(" + address.Host + ")/?" + address.RawQuery)
	if err != nil {
		return nil, err
	}
	config.User, config.DBName = address.User.Username(), strings.TrimPrefix(address.Path, "/")
	config.Passwd, _ = address.User.Password()
	if config.TLSConfig == "" {
		config.TLSConfig = "preferred"
	}
	config.InterpolateParams = false // it would select the text protocol, which rounds floats
	config.ClientFoundRows, config.MultiStatements, config.ParseTime, config.Logger = true, true, false, &driver.NopLogger{}
	if config.Params == nil {
		config.Params = map[string]string{}
	}
	// Without strictness, a value that does not fit is cut short with only a warning.
	config.Params["sql_mode"] = "concat(" + cmp.Or(config.Params["sql_mode"], "@@sql_mode") + ", ',STRICT_ALL_TABLES')"
	// The default is 1 KiB on MySQL and 1 MiB on MariaDB, whose maximum is 1 GiB.
	config.Params["group_concat_max_len"] = cmp.Or(config.Params["group_concat_max_len"], strconv.Itoa(1<<30))
	// A server knows zones by name only once its zone tables are loaded.
	config.Params["time_zone"] = fmt.Sprintf("if(convert_tz('2000-01-01', '+00:00', '%[1]s') is null, '%[2]s', '%[1]s')", zone, time.Now().In(zone).Format("-07:00"))
	connector, err := driver.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return dbsql.OpenDB(connector), nil
}

func readSessionZone(ctx context.Context, db *sql.Database) error {
	var name string
	err := db.Pool.QueryRowContext(ctx, "select @@time_zone").Scan(&name)
	if offset, notOffset := time.ParseInLocation("-07:00", name, time.UTC); notOffset == nil {
		db.SessionZone = time.FixedZone(name, int(sql.GetOffset(offset).Seconds()))
	}
	return err
}

// isUnpreparable is true for an unsupported statement, for several statements, which are a
// syntax error, and for a server at its limit of prepared statements.
func isUnpreparable(err error) bool {
	serverError, isServerError := errors.AsType[*driver.MySQLError](err)
	return isServerError && slices.Contains([]uint16{1295, 1064, 1461}, serverError.Number)
}
