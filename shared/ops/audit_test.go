package ops_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/store/memory"
)

func TestAuditEntriesOfOneInstantAreAllStoredAndExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const entryCount, retention = 600, 365 * 24 * time.Hour // more than one page
		rows := new(memory.Store)
		operations := ops.New(engine.New(engine.Config{Store: rows, Blobs: new(memory.Blobs), Transport: idle{}}), "operator")
		expiry := time.Now().Add(retention)
		for range entryCount {
			if err := operations.SetPaused(t.Context(), job.ProjectScope, true); err != nil {
				t.Fatal(err)
			}
		}
		for _, row := range rows.All() {
			if row.Key != job.ControlKey && !row.Expires.Equal(expiry) {
				t.Fatalf("row %v expires at %v, expected %v", row.Key, row.Expires, expiry)
			}
		}
		for _, expectedCount := range []int{entryCount, entryCount, 0} {
			entries, err := operations.ListAuditEntries(t.Context(), job.ProjectScope, time.Time{})
			if err != nil || len(entries) != expectedCount {
				t.Errorf("at %v there are %d entries (%v), expected %d", time.Now(), len(entries), err, expectedCount)
			}
			time.Sleep(retention - time.Hour)
		}
	})
}
