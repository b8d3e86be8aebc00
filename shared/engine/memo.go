package engine

import (
	"context"

	"github.com/tadka/tadka/shared/interpreter"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
)

// saveMemo stores the results of costly formulas, once they are worth a write.
func (e *execution) saveMemo() error {
	entries := e.memo.TakeBatch()
	if entries == nil {
		return nil
	}
	if err := e.flush(); err != nil { // the job's record precedes its other rows
		return err
	}
	payload, err := e.values.StoreRows(entries)
	if err != nil {
		return err
	}
	return e.writePayloadRow(job.BuildMemoKey(e.job.ID, len(e.job.PreviousAttempts), e.jobs.rows.Nonce()), payload)
}

// loadMemo returns what saveMemo stored for the attempt of j with that zero-based index.
func (r *replayer) loadMemo(ctx context.Context, j *job.Job, attempt int) (*interpreter.Memo, error) {
	var all []interpreter.MemoEntry
	values := r.jobs.openValues(ctx, j)
	for rows, err := range store.Pages(ctx, r.jobs.rows, job.BuildMemoQuery(j.ID, attempt, pageSize)) {
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			payload, err := decodePayloadRow(row)
			if err != nil {
				return nil, err
			}
			var entries []interpreter.MemoEntry
			if err := values.LoadRows(payload, &entries); err != nil {
				return nil, err
			}
			all = append(all, entries...)
		}
	}
	return interpreter.NewStoredMemo(all), nil
}
