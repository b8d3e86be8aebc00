package sql_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/sql/sqltest"
	"github.com/tadka/tadka/shared/value"
)

// BenchmarkUpsert writes 100,000 rows, of which half are there already. Bare pgx
// does it in one INSERT … ON CONFLICT over arrays.
func BenchmarkUpsert(b *testing.B) {
	const n = 100_000
	ids, names, prices, times := make([]int64, n), make([]string, n), make([]string, n), make([]time.Time, n)
	rows, shape := make(value.List, n), value.NewShape("id", "name", "price", "at")
	for i := range n {
		ids[i], names[i], prices[i], times[i] = int64(i), fmt.Sprint("customer ", i), fmt.Sprint(i, ".25"), time.Unix(int64(1.8e9+i), 0).UTC()
		rows[i] = shape.Record(value.Int(i), value.String(names[i]), number(prices[i]), value.Time{Time: times[i]})
	}
	must := func(_ any, err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	measure := func(name string, database sqltest.Database, upsert func()) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				must(database.DB.Exec("drop table if exists t; create table t (id bigint primary key, name text, price numeric(12,2), at timestamp null);" + map[string]string{
					"postgres": "insert into t (id) select generate_series(0, 99999, 2); analyze t", "mysql": "insert into t (id) select seq from seq_0_to_99999_step_2",
				}[database.Kind]))
				b.StartTimer()
				upsert()
			}
			b.ReportMetric(float64(n*b.N)/b.Elapsed().Seconds(), "rows/s")
		})
	}
	postgres := sqltest.Postgres(b)
	conn, err := pgx.Connect(b.Context(), postgres.URL)
	must(nil, err)
	defer conn.Close(b.Context())
	measure("pgx", postgres, func() {
		must(conn.Exec(b.Context(), `insert into t select * from unnest($1::bigint[], $2::text[], $3::text[]::numeric[], $4::timestamp[])
			on conflict (id) do update set name = excluded.name, price = excluded.price, at = excluded.at`, ids, names, prices, times))
	})
	catalog := action.NewCatalog(connector)
	for _, database := range []sqltest.Database{postgres, sqltest.MariaDB(b)} {
		connection, err := catalog.Connections[database.Kind].Open(b.Context(), action.Host{}, value.NewRecord().Set("url", value.String(database.URL)))
		must(nil, err)
		measure(database.Kind, database, func() {
			inputs := value.NewRecord().Set("table", value.String("t")).Set("key", value.String("id")).Set("rows", rows)
			must(catalog.Actions["sql.upsert"].Run(b.Context(), &action.Call{Connection: connection}, inputs))
		})
		connection.Close()
	}
}
