package server

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tadka/tadka/shared/ops"
)

func TestSlowScansNeitherBlockScrapesNorRunContinuously(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const scanDuration = 3 * time.Second
		scanCount := 0
		scanner := &queueScanner{ctx: t.Context(), measureQueues: func(context.Context) ([]ops.QueueDepth, error) {
			time.Sleep(scanDuration)
			scanCount++
			return []ops.QueueDepth{{QueuedCount: scanCount}}, nil
		}}
		var scan queueScan
		for end := time.Now().Add(100 * time.Second); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
			startedAt := time.Now()
			scan, _ = scanner.getScan()
			if elapsed := time.Since(startedAt); elapsed > queueScanWait {
				t.Fatalf("a scrape took %s of simulated time", elapsed)
			}
		}
		if count := scan.depths[0].QueuedCount; count != 4 {
			t.Errorf("%d scans of %s ran in 100 s, expected 4", count, scanDuration)
		}
	})
}
