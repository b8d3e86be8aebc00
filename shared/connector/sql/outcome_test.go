package sql_test

import (
	"database/sql/driver"
	"errors"
	"io"
	"testing"

	mysqldriver "github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"
	mssql "github.com/microsoft/go-mssqldb"
	"github.com/ncruces/go-sqlite3"
	"github.com/sijms/go-ora/v2/network"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/sql"
	"github.com/tadka/tadka/shared/connector/sql/mysql"
	"github.com/tadka/tadka/shared/connector/sql/oracle"
	"github.com/tadka/tadka/shared/connector/sql/postgres"
	"github.com/tadka/tadka/shared/connector/sql/sqlite"
	"github.com/tadka/tadka/shared/connector/sql/sqlserver"
	"github.com/tadka/tadka/shared/value"
)

func TestLostCommitResponseIsUnknown(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create(stock, "")
		direct := d.Call.Connection
		d.connectThroughProxy("commit")
		d.Fail("sql.insert", d.on(`"row": {"id": 1}`), action.TypeUnknown, "the commit may or may not")

		transaction := d.beginTransaction()
		d.exec("insert into $T (id) values (2)")
		failure, isTyped := errors.AsType[*action.Error](transaction.Commit(t.Context()))
		if !isTyped || failure.Type != action.TypeUnknown {
			t.Errorf("Commit returned %#v", failure)
		}
		d.Call.Connection = direct
		d.expect("select id from $T order by id", "[[1],[2]]")
	}, "postgres", "mysql")
}

func TestLostCommitIsLookedUp(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create(stock, "")
		direct := d.Call.Connection
		d.connectThroughProxy("commit")
		for name, inputs := range map[string]*value.Record{
			"sql.insert": d.on(`"row": {"id": 1}`), "sql.execute": d.sql("insert into $T (id) values (2)"),
		} {
			_, err := d.Catalog.Actions[name].Run(t.Context(), d.Call, inputs)
			failure, isTyped := errors.AsType[*action.Error](err)
			if !isTyped || failure.InDoubt == nil {
				t.Fatalf("%s returned %#v, expected a commit in doubt", name, err)
			}
			if count := failure.InDoubt.Output.(*value.Record).Get("count"); count != value.Int(1) {
				t.Errorf("the count of %s is %v, expected 1", name, count)
			}
			resolver := direct.(action.CommitResolver)
			if isCommitted, err := resolver.ResolveCommit(t.Context(), failure.InDoubt.Token); !isCommitted || err != nil {
				t.Errorf("ResolveCommit returned %t, %v after %s", isCommitted, err, name)
			}
			// Another reset time means that the server crashed, and may have reused the id.
			if _, err := resolver.ResolveCommit(t.Context(), failure.InDoubt.Token+"1"); err == nil {
				t.Error("a commit before a crash was resolved")
			}
			if isCommitted, err := resolver.ResolveCommit(t.Context(), "2000000000 0"); isCommitted || err != nil {
				t.Errorf("ResolveCommit returned %t, %v for an id that the server has not assigned", isCommitted, err)
			}
		}
	}, "postgres")
}

func TestLostResponseBeforeCommitIsDefinite(t *testing.T) {
	each(t, func(_ *testing.T, d *db) {
		d.create(stock, `{"id": 1}`)
		direct := d.Call.Connection
		d.connectThroughProxy("delete from")
		d.Fail("sql.delete", d.on(`"key": "id", "row": {"id": 1}`), "sql", "")
		d.Call.Connection = direct
		d.expect("select id from $T", "[[1]]")
	}, "postgres", "mysql")
}

func TestLostResponseToWritingFunctionIsUnknown(t *testing.T) {
	each(t, func(_ *testing.T, d *db) {
		d.create("id integer", "")
		d.createWritingFunction()
		direct := d.Call.Connection
		d.connectThroughProxy("as dropped")
		d.Fail("sql.query", d.sql("select abs(1) as dropped"), "sql", "")
		d.Fail("sql.query", d.sql("select $T_f(1) as dropped"), action.TypeUnknown, "the statement may or may not")
		d.Call.Idempotent = true
		d.Fail("sql.query", d.sql("select $T_f(2) as dropped"), "sql", "")
		d.Call.Connection = direct
		d.expect("select count(*) from $T where id = 1", "[[1]]")
	}, "postgres", "mysql")
}

func TestRejectedCommitIsDefinite(t *testing.T) {
	each(t, func(_ *testing.T, d *db) {
		d.create("id integer unique deferrable initially deferred", `{"id": 1}`)
		d.Fail("sql.insert", d.on(`"row": {"id": 1}`), "sql", "23505")
	}, "postgres")
}

func TestCommitErrorClassification(t *testing.T) {
	newPostgresError := func(severity, code string) error { return &pgconn.PgError{SeverityUnlocalized: severity, Code: code} }
	for _, test := range []struct {
		dialect           *sql.Dialect
		unknown, definite []error
	}{
		{
			postgres.Dialect,
			[]error{driver.ErrBadConn, io.EOF, newPostgresError("FATAL", "57P01"), newPostgresError("ERROR", "57P01"), newPostgresError("ERROR", "08006"), newPostgresError("ERROR", "08P01"), newPostgresError("ERROR", "40003")},
			[]error{newPostgresError("ERROR", "40001")},
		},
		{
			mysql.Dialect,
			[]error{driver.ErrBadConn, mysqldriver.ErrInvalidConn, &mysqldriver.MySQLError{Number: 1927}, &mysqldriver.MySQLError{Number: 1180}, &mysqldriver.MySQLError{Number: 2013}},
			[]error{&mysqldriver.MySQLError{Number: 1213}},
		},
		{
			oracle.Dialect,
			[]error{driver.ErrBadConn, network.ErrConnReset, network.NewOracleError(3113), network.NewOracleError(28), network.NewOracleError(25408)},
			[]error{network.NewOracleError(2091)},
		},
		{
			sqlserver.Dialect,
			[]error{driver.ErrBadConn, mssql.ServerError{}, mssql.Error{Class: 21}, mssql.Error{Number: 6005, Class: 14}},
			[]error{mssql.Error{Number: 1205, Class: 13}},
		},
		{sqlite.Dialect, []error{sqlite3.IOERR_FSYNC}, []error{sqlite3.BUSY}},
	} {
		for expected, errs := range map[bool][]error{true: test.unknown, false: test.definite} {
			for _, err := range errs {
				if test.dialect.IsOutcomeUnknown(err, true) != expected {
					t.Errorf("%s: expected IsOutcomeUnknown(%#v) to be %t", test.dialect.Kind, err, expected)
				}
			}
		}
	}
}
