package engine_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tadka/tadka/shared/history"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/value"
)

func TestHistoryReusesCostlyResults(t *testing.T) {
	host := new(inMemoryHost)
	process := host.startProcess(compileSteps(t, `
- set: {total: 0}
- foreach: [1, 2, 3]
  steps:
  - set: {total: "=vars.total + (1..100_000).count { |n| n + 1000 > item * 2000 }"}
  - if: "=(1..2000).sum { |n| n * item } > vars.total * 15"
    then: [{set: {drawn: "=(1..2000).sum + uuid.count('a-f')", next: =uuid}}]
- foreach: [1, 2]
  concurrency: 2
  steps:
  - set: {own: "=(1..2000).sum { |n| n * item }"}
- return: {total: "=vars.total + (1..1_000_000).sum { |n| n + 1000 }"}
`))
	ended := runQueuedJob(t, process, queueJob(t, process))
	var outputs []string
	replay := func() {
		outputs = nil
		_, err := history.Replay(t.Context(), process.Client, ended, 0, func(run *history.StepRun) {
			data, _, err := value.Encode(value.List{run.Input, run.Output})
			requireNoError(t, err)
			outputs = append(outputs, fmt.Sprintf("%s %v %q", run.Step.Key, run.Iterations, data))
		})
		requireNoError(t, err)
	}
	allocationCount := testing.AllocsPerRun(1, replay)
	outputsWithMemo := outputs

	rows, err := host.rows.Query(t.Context(), job.BuildMemoQuery(ended.ID, 0, 100))
	requireNoError(t, err)
	for _, row := range rows {
		_, err := host.rows.Write(t.Context(), store.InOrder, store.Write{Verb: store.Delete, Row: store.Row{Key: row.Key}})
		requireNoError(t, err)
	}
	if fullCount := testing.AllocsPerRun(1, replay); allocationCount > fullCount/10 {
		t.Errorf("the replay made %.0f allocations with stored results, and %.0f without; expected at most a tenth", allocationCount, fullCount)
	}
	if !slices.Equal(outputsWithMemo, outputs) {
		t.Errorf("got %q with stored results, expected %q", outputsWithMemo, outputs)
	}
}
