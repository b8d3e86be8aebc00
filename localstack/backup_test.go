//go:build unix

package localstack

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/job"
)

func TestBackupUnderLoadSendsNothingUntilResumed(t *testing.T) {
	t.Parallel()
	l := &load{host: onLaptop(t), accepted: map[int]string{}}
	countEffects := func() (effectCount int) {
		for delivery := 1; delivery <= l.sent; delivery++ {
			for _, name := range []string{"own", "sync", "a", "b"} {
				effectCount += l.effect(fmt.Sprint(delivery, "/", name)).count() + l.effect(fmt.Sprint(delivery, "/", name, "-put")).count()
			}
		}
		return effectCount
	}

	// The first job is in an idempotent step during the backup, and so continues after the restore.
	release := l.effect("1/sync-put").hold(t)
	equal(t, "the first delivery is accepted", l.sendOne(), true)
	l.effect("1/sync-put").await(t, 1)
	backupPath := filepath.Join(t.TempDir(), "backup.tar.gz")
	ctx, stopLoad := context.WithCancel(t.Context())
	var sender sync.WaitGroup
	sender.Go(func() {
		for ctx.Err() == nil && l.sendOne() {
			time.Sleep(5 * time.Millisecond)
		}
	})
	l.effect("5/own").await(t, 1)
	l.tadka("store", "backup", backupPath)
	stopLoad()
	sender.Wait()
	l.crash(t, "")
	release()

	must(t, os.RemoveAll(l.local.dataDir()))
	l.tadka("store", "restore", backupPath)
	effectCount := countEffects()
	l.local.serve(t)
	contains(t, l.local.log(), "paused, because the store was restored from a backup", "tadka resume")
	equal(t, "a delivery is accepted during the pause", l.sendOne(), true)
	time.Sleep(2 * time.Second) // several sweeps
	equal(t, "the effects before the resume", countEffects(), effectCount)

	l.tadka("resume")
	l.await(l.accepted[1], job.Succeeded)
	l.await(l.accepted[l.sent], job.Succeeded)
	l.counts(map[string]int{"1/own": 1, "1/sync-put": 2})
}
