package table

import (
	"path/filepath"
	"testing"

	"github.com/tadka/tadka/infra/sqlite"
	"github.com/tadka/tadka/shared/value"
)

func Benchmark100000Rows(b *testing.B) {
	rows := parse(`{"rows":[` + numbered(100_000, `{"id":%d,"part":%d,"name":"a customer of ours"}`) + `]}`).(*value.Record)
	r := newRig(b, `{"id":"integer","part":"integer","name":"string"}`, "id")
	store, err := sqlite.OpenStore(filepath.Join(b.TempDir(), "store.db"))
	if err != nil {
		b.Fatal(err)
	}
	defer store.Close()
	r.Store = store
	do := func(b *testing.B, verb string, inputs *value.Record) {
		if _, err := r.run("", verb, inputs); err != nil {
			b.Fatal(err)
		}
	}
	where := func(text string) *value.Record { return value.NewRecord().Set("where", parse(text)) }
	do(b, "add", rows)
	for _, c := range []struct {
		name, verb string
		inputs     *value.Record
	}{
		{"get by key", "get", where(`{"id":54321}`)},
		{"scan", "search", where(`{"part":3}`)},
		{"upsert one", "upsert", parse(`{"rows":{"id":5,"name":"x"}}`).(*value.Record)},
		{"upsert all", "upsert", rows},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				do(b, c.verb, c.inputs)
			}
		})
	}
	b.Run("truncate and add", func(b *testing.B) {
		for b.Loop() {
			do(b, "truncate", value.NewRecord())
			do(b, "add", rows)
		}
	})
}
