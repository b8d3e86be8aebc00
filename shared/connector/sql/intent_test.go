package sql_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

var errGate = errors.New("the gate is closed")

// runWithClosedGate runs a non-idempotent action whose BeginEffect fails.
func (d *db) runWithClosedGate(ctx context.Context, name string, inputs *value.Record) error {
	_, err := d.Catalog.Actions[name].Run(action.WithEffectGate(ctx, &webtest.Gate{BeginError: errGate}), d.Call, inputs)
	return err
}

// assertBegins checks whether an action calls BeginEffect. One that does not must succeed.
func (d *db) assertBegins(expected bool, name string, inputs *value.Record) {
	d.t.Helper()
	err := d.runWithClosedGate(d.t.Context(), name, inputs)
	if expected && !errors.Is(err, errGate) || !expected && err != nil {
		d.t.Errorf("%s %v: error is %v, expected a call of Begin: %t", name, inputs.Get("sql"), err, expected)
	}
}

// beginTransaction makes later actions run as the steps of a `transaction` do.
func (d *db) beginTransaction() action.Transaction {
	d.t.Helper()
	transaction, err := d.Call.Connection.(action.Transactor).Begin(d.t.Context())
	if err != nil {
		d.t.Fatal(err)
	}
	d.t.Cleanup(func() { transaction.Close() })
	d.Call.Connection = transaction
	return transaction
}

// createWritingFunction creates the function $T_f and the procedure $T_p, which insert their argument.
func (d *db) createWritingFunction() {
	if d.kind == "postgres" {
		d.exec("create function $T_f(n integer) returns integer language sql as $$ insert into $T (id) values (n) returning id $$")
		d.exec("create procedure $T_p(n integer) language sql as $$ insert into $T (id) values (n) $$")
		return
	}
	d.exec("create function $T_f(n integer) returns integer begin insert into $T (id) values (n); return n; end")
	d.exec("create procedure $T_p(n integer) insert into $T (id) values (n)")
}

func TestFailedBeginChangesNothing(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		columns := stock + ")"
		if d.kind == "mysql" {
			columns += " engine = MyISAM" // a rollback would not hide a statement that was sent too early
		}
		d.exec("create table $T (" + columns)
		d.exec("insert into $T (id, qty) values (1, 1)")
		where := webtest.Template("id = 1")
		inputsByAction := map[string][]*value.Record{
			"sql.select":  {d.on("")},
			"sql.query":   {d.sql("select 1")},
			"sql.execute": {d.sql("delete from $T"), d.sql("drop table $T")},
			"sql.insert":  {d.on(`"row": {"id": 2}`), d.on(`"rows": [{"id": 2}, {"id": 3}], "on_error": "continue"`)},
			"sql.upsert":  {d.on(`"key": "id", "rows": [{"id": 1, "qty": 2}, {"id": 2, "qty": 2}]`)},
			"sql.update":  {d.on(`"key": "id", "row": {"id": 1, "qty": 2}`), d.on(`"set": {"qty": 2}`).Set("where", where)},
			"sql.delete":  {d.on(`"key": "id", "row": {"id": 1}`), d.on("").Set("where", where)},
		}
		if d.kind != "sqlite" {
			d.createWritingFunction()
			inputsByAction["sql.query"] = append(inputsByAction["sql.query"], d.sql("select $T_f(2)"))
			inputsByAction["sql.procedure"] = []*value.Record{webtest.Record(`{"name": "%s_p", "parameters": {"n": 2}}`, d.table)}
		}
		for name, spec := range d.Catalog.Actions {
			if !spec.DefersIntent || inputsByAction[name] == nil && d.kind != "sqlite" {
				t.Errorf("%s does not set DefersIntent, or has no test inputs", name)
			}
			for _, inputs := range inputsByAction[name] {
				d.assertBegins(true, name, inputs)
			}
		}
		d.expect("select id, qty from $T", "[[1,1]]")
	}, "postgres", "mysql", "sqlite")
}

func TestOwnTransactionBeginsImmediatelyBeforeCommit(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create(stock, `{"id": 1}`)
		err := d.runWithClosedGate(t.Context(), "sql.insert", d.on(`"row": {"id": 1}`))
		failure, isTyped := errors.AsType[*action.Error](err)
		if !isTyped || failure.Type != "sql" {
			t.Errorf("error is %v, expected the duplicate key before any call of Begin", err)
		}
	}, "postgres", "sqlite")
}

func TestConditionWithUnknownFunctionBeginsBeforeStatement(t *testing.T) {
	each(t, func(_ *testing.T, d *db) {
		d.create(stock, `{"id": 1}`)
		d.exec("create sequence $T_s")
		d.assertBegins(true, "sql.delete", d.on("").Set("where", webtest.Template(d.spell("id = nextval('$T_s')"))))
		d.expect("select is_called from $T_s", "[[false]]")
	}, "postgres")
}

func TestWaitForPooledConnectionPrecedesBegin(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.Open(d.kind, `{%s, "max_connections": 1}`, d.settings)
		pool := d.Call.Connection
		t.Cleanup(func() { pool.Close() })
		d.beginTransaction()
		d.Call.Connection = pool
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		failure, isTyped := errors.AsType[*action.Error](d.runWithClosedGate(ctx, "sql.execute", d.sql("delete from $T")))
		if !isTyped || failure.Type != "connection" {
			t.Errorf("error is %#v, expected a connection error before any call of Begin", failure)
		}
	})
}

func TestTransactionStepBeginsOnlyIfRollbackMayNotUndo(t *testing.T) {
	each(t, func(_ *testing.T, d *db) {
		d.create(stock, "")
		d.createWritingFunction()
		d.beginTransaction()
		isMySQL := d.kind == "mysql"
		d.assertBegins(false, "sql.query", d.sql("select count(*) from $T"))
		d.assertBegins(false, "sql.select", d.on(""))
		d.assertBegins(isMySQL, "sql.insert", d.on(`"row": {"id": 1}`))
		d.assertBegins(isMySQL, "sql.execute", d.sql("insert into $T (id) values (2)"))
		d.assertBegins(isMySQL, "sql.query", d.sql("analyze "+map[bool]string{true: "table "}[isMySQL]+"$T"))
		d.assertBegins(isMySQL, "sql.procedure", webtest.Record(`{"name": "%s_p", "parameters": {"n": 3}}`, d.table))
		d.assertBegins(true, "sql.execute", d.sql("delete from $T; commit"))
	}, "postgres", "mysql")
}
