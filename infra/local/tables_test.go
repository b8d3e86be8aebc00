//go:build unix

package local

import (
	"testing"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/value"
)

func TestRepeatedLookupUsesAnIndex(t *testing.T) {
	const rowCount = 1000
	recipePlan := &plan.Plan{Zone: time.UTC, Tables: map[string]*action.Table{"t": {Name: "t", Columns: []value.Field{{Name: "n", Type: value.IntegerType}}}}}
	rows := make(value.List, rowCount)
	for index := range rows {
		rows[index] = value.NewRecord().Set("n", value.Int(index))
	}
	useHost(t, t.TempDir(), Runner, func(host *Host) {
		table, err := host.Engine.Tables.Open(t.Context(), recipePlan.Tables, "t", time.UTC, time.Hour)
		requireNoError(t, err)
		_, err = table.Add(t.Context(), rows.All(), "")
		requireNoError(t, err)
		lookUpLastRow := func() {
			row, err := host.Engine.Tables.Lookup(t.Context(), recipePlan, "lookup", []value.Value{value.String("t"), rows[rowCount-1]})
			if row == nil {
				t.Fatalf("the row was not found: %v", err)
			}
		}
		for range 5 {
			lookUpLastRow()
		}
		if allocationCount := testing.AllocsPerRun(10, lookUpLastRow); allocationCount >= rowCount {
			t.Errorf("a lookup made %.0f allocations, expected fewer than one for each of %d rows", allocationCount, rowCount)
		}
	})
}
