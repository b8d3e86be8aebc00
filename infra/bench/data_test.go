package bench

import (
	"fmt"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tadka/tadka/shared/connector/sql/sqltest"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/value"
)

func TestMain(m *testing.M) { os.Exit(sqltest.Main(m)) }

// customerColumns holds the same rows as buildCustomers, by column.
type customerColumns struct {
	ids           []int64
	names, prices []string
	times         []time.Time
}

func buildCustomers(b *testing.B, rowCount int) (rows value.List, columns customerColumns) {
	shape := value.NewShape("id", "name", "price", "at")
	for index := range rowCount {
		name, priceText, at := fmt.Sprint("customer ", index), fmt.Sprint(index, ".25"), time.Unix(int64(1.8e9+index), 0).UTC()
		price, err := value.ParseNumber(priceText)
		check(b, err)
		rows = append(rows, shape.Record(value.Int(index), value.String(name), price, value.Time{Time: at}))
		columns = customerColumns{append(columns.ids, int64(index)), append(columns.names, name), append(columns.prices, priceText), append(columns.times, at)}
	}
	return rows, columns
}

// runWithRows runs a job that is given rows, from before they are stored until it ends.
func (s *server) runWithRows(b *testing.B, name string, rows value.List) {
	j, err := s.Run(b.Context(), name, engine.NewInput(value.NewRecord().Set("rows", rows)))
	if check(b, err); !j.Status.Ended() {
		j, err = s.Client.AwaitJob(b.Context(), j.ID, time.Time{})
	}
	if check(b, err); j.Failure != nil {
		b.Fatal(j.Failure)
	}
}

// BenchmarkUpsertRecipe upserts rows, of which half exist, alternately through a
// recipe and with bare pgx, which sends one INSERT … ON CONFLICT over arrays.
func BenchmarkUpsertRecipe(b *testing.B) {
	database := sqltest.Postgres(b)
	s := serveProject(b, fmt.Sprintf("connections: {db: {postgres: {url: %q}}}", database.URL), map[string]string{
		"upsert": "trigger: function\nsteps: [{sql.upsert: {connection: db, table: t, key: [id], rows: =trigger.rows}}]",
	})
	connection, err := pgx.Connect(b.Context(), database.URL)
	check(b, err)
	defer connection.Close(b.Context())
	for _, rowCount := range []int{10_000, 100_000} {
		rows, columns := buildCustomers(b, rowCount)
		measureUpsert := func(b *testing.B, upsert func()) time.Duration {
			_, err := database.DB.Exec(fmt.Sprintf(`drop table if exists t; create table t (id bigint primary key, name text, price numeric(12,2), at timestamp);
				insert into t (id) select generate_series(0, %d, 2); analyze t`, rowCount-1))
			check(b, err)
			runtime.GC()
			startedAt := time.Now()
			upsert()
			return time.Since(startedAt)
		}
		b.Run(fmt.Sprint(rowCount), func(b *testing.B) {
			var recipeDuration, pgxDuration time.Duration
			for b.Loop() {
				recipeDuration += measureUpsert(b, func() { s.runWithRows(b, "upsert", rows) })
				pgxDuration += measureUpsert(b, func() {
					_, err := connection.Exec(b.Context(), `insert into t select * from unnest($1::bigint[], $2::text[], $3::text[]::numeric[], $4::timestamp[])
						on conflict (id) do update set name = excluded.name, price = excluded.price, at = excluded.at`, columns.ids, columns.names, columns.prices, columns.times)
					check(b, err)
				})
			}
			b.ReportMetric(float64(rowCount*b.N)/recipeDuration.Seconds(), "recipe-rows/s")
			b.ReportMetric(float64(rowCount*b.N)/pgxDuration.Seconds(), "pgx-rows/s")
			b.ReportMetric(pgxDuration.Seconds()/recipeDuration.Seconds(), "recipe/pgx")
		})
	}
}

func BenchmarkWriteAndReadFiles(b *testing.B) {
	for _, format := range []string{"csv", "excel"} {
		s := serveProject(b, "", map[string]string{format: fmt.Sprintf(`trigger: function
steps:
- {id: written, %s.format: {rows: =trigger.rows}}
- {id: read, %[1]s.parse: {content: =written.file, columns: {id: integer, price: decimal}}}
- {if: =read.rows.size != trigger.rows.size, then: [{fail: rows were lost}]}`, format)})
		for _, n := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(format, "/", n), func(b *testing.B) {
				rows, _ := buildCustomers(b, n)
				for b.Loop() {
					s.runWithRows(b, format, rows)
				}
				b.ReportMetric(float64(n*b.N)/b.Elapsed().Seconds(), "rows/s")
			})
		}
	}
}
