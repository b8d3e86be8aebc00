//go:build unix

package localstack

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
)

// rewind moves a schedule's cursor back, as if nothing had looked at it for that long.
func (h *host) rewind(recipe string, by time.Duration) {
	h.t.Helper()
	const through = 2 // the cursor's field
	key := store.Key{Partition: "t/" + recipe, Sort: "schedule"}
	eventually(h.t, recipe+" has a cursor", func() bool {
		rows, err := h.store().Get(h.t.Context(), key)
		if must(h.t, err); rows[0] == nil {
			h.nudge(h.t, recipe, "")
			return false
		}
		var cursor map[int]any
		must(h.t, store.Unmarshal(rows[0].Data, &cursor))
		cursor[through] = job.InstantOf(lastRun.Add(-by))
		write := store.NewClient(nil, nil, nil).BuildReplacement(rows[0], store.Row{Key: key, Data: store.Marshal(cursor)})
		outcomes, err := h.store().Write(h.t.Context(), store.Atomic, write)
		must(h.t, err)
		return !outcomes[0].Conflict
	})
}

func hoursBack(hours ...int) (instants []string) {
	for _, n := range hours {
		instants = append(instants, lastRun.Add(time.Duration(-n)*time.Hour).Format(time.RFC3339))
	}
	return instants
}

func TestPitfall35MissedRunsFollowTheirPolicy(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		recipes := []string{"missed/all", "missed/latest", "missed/none"}
		all, latest, none := h.effectAt("/robot/missed-all"), h.effectAt("/missed-latest"), h.effectAt("/missed-none")
		look := func() {
			if h.local != nil {
				h.restart("", "")
			} else {
				h.aws.sweep(t)
			}
		}
		each := func(do func(recipe string)) {
			for _, recipe := range recipes {
				do(recipe)
			}
		}

		// Three hours of pause.
		each(func(recipe string) { h.tadka("pause", recipe) })
		time.Sleep(flagsAge)
		each(func(recipe string) { h.rewind(recipe, 3*time.Hour) })
		look()
		equal(t, "jobs while paused", h.tadka("jobs", "list", "--recipe", "missed/all,missed/latest"), "[]")
		release := all.hold(t)
		each(func(recipe string) { h.tadka("resume", recipe) })
		time.Sleep(flagsAge)
		each(func(recipe string) { h.nudge(t, recipe, "") })
		all.await(t, 1)
		overlapping := h.tadka("jobs", "list", "--recipe", "missed/all")
		equal(t, "overlapping runs", overlapping.each("status"), "[queued queued running]")
		h.has(overlapping, fields{"0.run_as": "robot", "0.triggered_by.kind": "schedule", "0.triggered_by.name": hoursBack(0)[0]})
		release()
		h.await(overlapping.text("0.id"), job.Succeeded)
		h.has(all.await(t, 3).body, fields{"previous_at": hoursBack(1)[0]})
		latest.await(t, 1)
		h.await(h.tadka("jobs", "list", "--recipe", "missed/latest").text("0.id"), job.Succeeded)

		// Five hours with no engine, and no tick, of which three have their jobs already.
		each(func(recipe string) { h.rewind(recipe, 5*time.Hour) })
		look()
		if last := all.await(t, 5).body; last.at("last_success_at").value == nil {
			t.Errorf("a run after three successes was given %s", last)
		}
		equal(t, "missed: all", all.sent("scheduled_at"), hoursBack(2, 1, 0, 4, 3))
		equal(t, "missed: latest", latest.sent("scheduled_at"), hoursBack(0))
		equal(t, "missed: none", none.count(), 0)
		equal(t, "their jobs", h.tadka("jobs", "list", "--recipe", "missed/latest,missed/none").each("recipe"), "[missed/latest]")
	})
}

func TestPitfall11EditedScheduleRunsOncePerInstantAndAStoppedOneNever(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		ticks := h.effectAt("/ticking")
		until := func(what string, holds func() bool) { h.nudgeUntil("ticking", "", what, holds) }
		h.edit("ticking", "disabled: true", "")
		for n := range 3 {
			version := fmt.Sprint("v", n+1)
			h.edit("ticking", fmt.Sprint("version: v", n), "version: "+version)
			until(version+" runs", func() bool { return slices.Contains(ticks.sent("version"), version) })
		}
		seen := ticks.count()
		until("it runs twice more", func() bool { return ticks.count() >= seen+2 })

		h.control("stop", "ticking")
		stopped := time.Now()
		time.Sleep(3 * time.Second)
		h.nudge(t, "ticking", "")
		time.Sleep(flagsAge)
		newest := h.tadka("jobs", "list", "--recipe", "ticking", "--limit", "1").at("0")
		if at, err := time.Parse(time.RFC3339, newest.text("triggered_by.name")); err != nil || at.After(stopped) {
			t.Errorf("a stopped recipe made %s", newest)
		}
		versions, instants := ticks.sent("version"), ticks.sent("at")
		if !slices.IsSorted(versions) || !slices.IsSorted(instants) || len(slices.Compact(slices.Clone(instants))) != len(instants) {
			t.Errorf("%s ran at %s", versions, instants)
		}
	})
}
