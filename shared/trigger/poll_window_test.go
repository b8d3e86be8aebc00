package trigger_test

import (
	"maps"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/tadka/tadka/shared/connector/sql/sqltest"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
)

var databasesByServer = map[string]func(testing.TB) sqltest.Database{"postgres": sqltest.Postgres, "mariadb": sqltest.MariaDB}

// waitUntilTransactionCount waits for InnoDB's list of transactions, which it refreshes only after 100 ms without a read.
func (r *pollRig) waitUntilTransactionCount(server string, expected int) {
	for count := -1; server == "mariadb" && count != expected; {
		time.Sleep(110 * time.Millisecond)
		r.must(r.db.QueryRowContext(r.t.Context(), "select count(*) from information_schema.innodb_trx").Scan(&count))
	}
}

func TestOpenTransactionKeepsTheWindowOpen(t *testing.T) {
	for server, newDatabase := range databasesByServer {
		for poll, inputs := range map[string]string{newRows: "since: beginning", changedRows: byTime} {
			t.Run(server+" "+poll, func(t *testing.T) {
				r := newPollRig(t, newDatabase(t), poll, inputs)
				transaction, err := r.db.Begin()
				r.must(err)
				_, err = transaction.Exec("insert into t (id, at) values (1, '2020-01-01 08:00:01')")
				r.must(err)
				r.exec("insert into t (id, at) values (2, '2020-01-01 08:00:02')")
				r.waitUntilTransactionCount(server, 1)
				r.expect(1, "2")
				r.expect(60, "")
				r.expect(600, "")
				r.must(transaction.Commit())
				r.waitUntilTransactionCount(server, 0)
				r.expect(1, "1")
				r.queries.Store(0)
				r.expect(1, "")
				queryCount := r.queries.Load()
				r.delivered()
				if r.queries.Load() != 2*queryCount {
					t.Error("the poll still reads its seen pages after the transaction ended")
				}
			})
		}
	}
}

func TestInsertedRowWithOldSortValueIsDeliveredOnce(t *testing.T) {
	for _, since := range []string{"now", "beginning"} {
		r := newPollRig(t, sqltest.Postgres(t), changedRows, "sort: at, since: "+since)
		r.exec("insert into t (id, at) values (1, '2019-01-01'), (2, '2020-01-01 08:00:01')")
		r.expect(1, map[string]string{"beginning": "1 2"}[since])
		r.expect(20, "")
		transaction, err := r.db.Begin()
		r.must(err)
		_, err = transaction.Exec("insert into t (id, at) values (3, '2002-01-01')")
		r.must(err)
		r.exec("insert into t (id, at) values (4, '2001-01-01'), (5, '2020-01-02 08:00:01')")
		r.expect(1, "5 4")
		r.expect(60, "")
		r.must(transaction.Commit())
		r.expect(1, "3")
		for range 3 {
			r.expect(20, "")
		}
		r.exec("insert into t (id, at) values (6, '2001-01-01')")
		r.expect(1, "6")
		r.expect(20, "")
		r.expect(20, "")
	}
}

func TestKeyThatWentBackwardsIsDelivered(t *testing.T) {
	for server, newDatabase := range databasesByServer {
		t.Run(server, func(t *testing.T) {
			r := newPollRig(t, newDatabase(t), newRows, "since: beginning")
			r.exec("drop table t; create table t (id serial primary key, v integer)")
			truncate := map[string]string{"postgres": "truncate t restart identity", "mariadb": "truncate t"}[server]
			r.exec("insert into t (v) values (1), (1), (1)")
			r.expect(1, "1=1 2=1 3=1")
			r.exec("%s; insert into t (v) values (2), (2)", truncate)
			r.expect(1, "1=2 2=2")
			r.expect(1, "")
			r.expect(20, "")
			r.exec("%s; insert into t (v) values (3), (3), (3)", truncate) // the maximum does not fall
			r.expect(1, "1=3 2=3 3=3")
			r.exec("%s", truncate)
			r.expect(1, "")
			r.exec("insert into t (v) values (3), (3), (3)")
			r.expect(1, "1=3 2=3 3=3")

			// Deletions, updates and a rebuilt table deliver nothing again.
			r.exec("delete from t where id = 3; update t set v = 4")
			r.expect(1, "")
			r.exec("alter table t add column other integer unique; update t set v = 5")
			r.expect(1, "")
			r.exec("insert into t (id, v) values (3, 6)")
			r.expect(1, "3=6")
			for range 3 {
				r.expect(20, "")
			}
		})
	}
}

func TestCursorWithoutKeyStateRepeatsNothing(t *testing.T) {
	for poll, inputs := range map[string]string{newRows: "since: beginning", changedRows: byTime} {
		r := newPollRig(t, sqltest.Postgres(t), poll, inputs)
		r.exec("insert into t (id, at) values (1, '2019-01-01'), (2, '2020-01-01 08:00:01')")
		r.expect(1, "1 2")
		r.expect(20, "")

		key := store.Key{Partition: job.BuildTriggerPartition("r"), Sort: "poll"}
		rows, err := r.Get(t.Context(), key)
		r.must(err)
		var fields map[int]cbor.RawMessage
		r.must(cbor.Unmarshal(rows[0].Data, &fields))
		const lastReleasedField = 11
		maps.DeleteFunc(fields, func(number int, _ cbor.RawMessage) bool { return number > lastReleasedField })
		data, err := cbor.Marshal(fields)
		r.must(err)
		_, err = r.Write(t.Context(), store.Independent, store.Write{Row: store.Row{Key: key, Version: rows[0].Version, Data: data}})
		r.must(err)

		r.expect(1, "")
		r.exec("insert into t (id, at) values (3, '2001-01-01')")
		r.expect(1, "3")
		r.expect(20, "")
	}
}
