//go:build unix

package localstack

import (
	"crypto/rand"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/job"
)

// expired returns once a stored job is hidden, and there has been time to purge it.
func (h *host) expired(id string) {
	h.t.Helper()
	eventually(h.t, "job "+id+" has expired", func() bool { return h.status(id) == "" })
	contains(h.t, h.refuses("jobs", "show", id), "No data")
	time.Sleep(time.Second)
}

func TestRetentionFollowsTheEnvironment(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		keptFor := func(environment string) float64 {
			j := h.piped(`{"text": "a"}`, "--env", environment, "run", "mirror", "--input", "-")
			ended, err := time.Parse(time.RFC3339, j.text("ended_at"))
			must(t, err)
			expires, err := time.Parse(time.RFC3339, j.text("expires_at"))
			must(t, err)
			return expires.Sub(ended).Hours() / 24
		}
		equal(t, "days in sandbox", keptFor("sandbox"), 30)
		if h.local != nil {
			equal(t, "days in production", keptFor("production"), 90)
		} else {
			contains(t, h.refuses("--env", "production", "recipes"), "is of the environment sandbox")
		}
	})
}

func TestExpiredJobShowsNoDataAndItsRedeliveryDoesNotRun(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		id := h.hook("fleeting", nil)
		h.expired(id)
		contains(t, h.refuses("jobs", "repeat", id), "No data")
		equal(t, "the redelivery's job", h.hook("fleeting", nil), id)
		h.expired(id)
		equal(t, "the list", h.tadka("jobs", "list", "--recipe", "fleeting"), "[]")
		h.counts(map[string]int{"ran": 1})
	})
}

func TestPitfall50ParentGetsTheResultOfAnExpiredChild(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		beginWait := h.effect("before-wait").hold(t)
		id := h.hook("remembers", nil)
		h.expired(h.effect("child").await(t, 1).body.text("job"))
		beginWait()
		h.has(h.ended(id, job.Succeeded), fields{"result.results.0.result.n": 7})
		h.counts(map[string]int{"child": 1})
	})
}

func TestPitfall50ScheduleKeepsItsPlaceWhenItsLastRunExpires(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		yearly := h.effectAt("/yearly")
		h.rewind("yearly", 48*time.Hour)
		h.restart("yearly", "")
		h.expired(yearly.await(t, 1).body.text("job"))
		h.restart("yearly", "")
		time.Sleep(flagsAge)
		equal(t, "the list", h.tadka("jobs", "list", "--recipe", "yearly"), "[]")
		equal(t, "the runs", yearly.count(), 1)
	})
}

func TestLocalFilesShrink(t *testing.T) {
	t.Parallel()
	h := onLaptop(t)
	size := func() (bytes int64) {
		// A file may go while this looks.
		_ = filepath.WalkDir(h.local.dataDir(), func(_ string, entry fs.DirEntry, err error) error {
			if err == nil {
				if info, err := entry.Info(); err == nil && !entry.IsDir() {
					bytes += info.Size()
				}
			}
			return nil
		})
		return bytes
	}
	release := h.effect("kept").hold(t)
	for i := range 202 {
		words := 800 // for a row
		if i < 2 {
			words = 100_000 // for a blob
		}
		var text strings.Builder
		for range words {
			text.WriteString(rand.Text())
		}
		h.hook("bulky", fields{"text": text.String()})
	}
	if full := size(); full < 6<<20 {
		t.Fatalf("the jobs take only %d bytes", full)
	}
	release()
	eventually(t, "the store is under 1 MB", func() bool { return size() < 1<<20 })
}

func TestRemovedRecipesHistoryStaysReadable(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		id := h.run("removed", nil).text("id")
		h.change(t, "removed", func(string) string { return "" })
		contains(t, h.refuses("run", "removed"), "there is no recipe removed")
		equal(t, "the list", h.tadka("jobs", "list", "--recipe", "removed").each("id"), []string{id})
		h.has(h.tadka("jobs", "show", id), fields{"steps.0.step": "farewell", "steps.0.output.body.n": 1})
		contains(t, h.refuses("jobs", "repeat", id), "no recipe removed")
	})
}
