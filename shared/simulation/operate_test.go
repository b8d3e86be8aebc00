package simulation

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/interpreter"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/trigger"
	"github.com/tadka/tadka/shared/value"
)

// scenario is all that a seed decides before its run.
type scenario struct {
	*source
	seed               uint64
	rates              map[fault]float64
	inProcess, sweeper bool
	inlineBytes        int
	breakage           breakage
}

const (
	triggers = 2
	// stormFor is how long faults and operators are about.
	stormFor = 12 * time.Minute
	// stuckAfter is far longer than any run needs, and shorter than a wait's own timeout.
	stuckAfter = 20 * time.Hour
)

// newScenario turns on a few kinds of fault, since rare states are reached more often so than with all at once.
func newScenario(s *source, seed uint64) *scenario {
	random := rand.New(rand.NewPCG(seed, 3))
	sc := &scenario{source: s, seed: seed, rates: map[fault]float64{}, inProcess: random.IntN(4) == 0, inlineBytes: []int{8, 200, 8000}[random.IntN(3)]}
	faults := harmless
	if sc.sweeper = random.IntN(3) > 0; sc.sweeper {
		faults = slices.Concat(faults, lossy)
	}
	if random.IntN(2) == 0 {
		faults = slices.Concat(faults, operator)
	}
	for _, f := range faults {
		if random.IntN(2) == 0 {
			continue
		}
		sc.rates[f] = []float64{.02, .1, .35}[random.IntN(3)]
		switch {
		case f == diesAtPort || f == reportsLate || f == readRefused:
			sc.rates[f] /= 12
		case f == pausedLong:
			sc.rates[f] = .15
		case f == outageBegins:
			sc.rates[f] = .7
		case slices.Contains(operator, f):
			sc.rates[f] = .3
		}
	}
	return sc
}

// command is a person or a sender, who tries until the engine answers.
func (w *world) command(delay time.Duration, do func(context.Context, *engine.Components) error) {
	w.pending++
	w.after(delay, func() {
		w.pending--
		w.spawn(&task{lifetime: &lifetime{process: w.process}}, func(ctx context.Context) {
			var e *engine.Components
			if w.inProcess {
				e = w.current.process.Components
			} else {
				e = w.newEngine("", "")
			}
			err := do(ctx, e)
			if _, isMismatch := errors.AsType[*interpreter.MismatchError](err); err != nil && !isMismatch && !errors.Is(err, engine.ErrWrongStatus) && !errors.Is(err, engine.ErrNoData) {
				w.command(time.Second, do)
			}
		})
	})
}

func (w *world) run() {
	w.watches = map[string]*watch{}
	if w.deploy(0); w.inProcess {
		w.boot()
	}
	w.everyMinute()
	if w.scheduled { // a schedule owes nothing from before its first tick
		w.command(0, func(ctx context.Context, e *engine.Components) error { return trigger.Nudge(ctx, trigger.NewHost(e)) })
	}
	for i := range triggers {
		key := fmt.Sprint("event", i)
		w.accepted = append(w.accepted, job.DeriveID("r0", key))
		for range 2 { // every sender delivers twice
			w.command(w.upTo(5*time.Second), func(ctx context.Context, e *engine.Components) error {
				j, err := e.Client.PrepareJob(ctx, e.Client.GetPlan("r0"), engine.Event{Key: key, Cause: job.Cause{Kind: job.CauseWebhook}, Input: engine.NewInput(value.NewRecord().Set("path", value.String(key)))})
				if err != nil {
					return err
				}
				return e.Client.StartJobs(ctx, j)
			})
		}
	}
	for range 4 {
		w.after(w.upTo([]time.Duration{10 * time.Second, time.Minute, stormFor}[w.random.IntN(3)]), w.operate)
	}
	w.runUntil(dawn.Add(stormFor), func() bool { return false })
	w.calm = true
	w.runLongPause()
	var checked time.Time
	w.runUntil(w.now.Add(stuckAfter), func() bool {
		if len(w.tasks) > 0 || w.pending > 0 || w.now.Sub(checked) < time.Minute {
			return false
		}
		checked = w.now
		return len(w.unfinished()) == 0 && (!w.polled || w.countJobs(polledRecipe) == polledItemCount) && (!w.scheduled || w.countJobs(scheduledRecipe) == scheduledRuns)
	})
}

// operate does what people do, at the worst times.
func (w *world) operate() {
	if w.rename.oldName == "" && w.strikes(deployed) {
		w.deploy(1 - w.version)
	}
	if w.strikes(outageBegins) {
		w.service.downUntil = w.now.Add(w.upTo(3 * time.Minute))
	}
	if w.rename.oldName == "" && w.strikes(renamed) {
		w.renameRecipe()
	}
	if w.sweeper && w.fired[paused] == 0 && w.strikes(pausedLong) {
		w.startLongPause()
	}
	if w.fired[pausedLong] == 0 && w.strikes(paused) {
		name := []string{"", "r0", "r1", "r2", "r3"}[w.random.IntN(5)]
		w.command(0, func(ctx context.Context, e *engine.Components) error {
			pausedName := w.getCurrentName(name)
			err := e.Client.SetPaused(ctx, pausedName, true)
			if err == nil {
				w.command(w.upTo(3*time.Minute), func(ctx context.Context, e *engine.Components) error {
					// A rename moves the flag to the new name at some time.
					if err := e.Client.SetPaused(ctx, pausedName, false); err != nil || w.getCurrentName(name) == pausedName {
						return err
					}
					return e.Client.SetPaused(ctx, w.getCurrentName(name), false)
				})
			}
			return err
		})
	}
	jobs := w.jobs()
	if len(jobs) == 0 {
		return
	}
	id := []string{jobs[w.random.IntN(len(jobs))].ID, w.accepted[w.random.IntN(triggers)]}[w.random.IntN(2)]
	if w.strikes(cancelled) {
		w.command(0, func(ctx context.Context, e *engine.Components) error {
			w.logf("cancel %s", id)
			_, err := e.Client.CancelJob(ctx, id)
			return err
		})
	}
	for f, how := range []job.RestartMode{job.FromFailed, job.FromBeginning} {
		if w.strikes([]fault{restarted, repeated}[f]) {
			w.command(w.upTo(time.Minute), func(ctx context.Context, e *engine.Components) error {
				w.logf("%s: %s", how, id)
				w.mended = w.mended || w.random.IntN(2) == 0
				request := engine.RestartRequest{Mode: how}
				if j, err := e.Client.GetJob(ctx, id); err == nil && w.random.IntN(2) == 0 {
					request.CorrectedPlan = e.Client.GetPlan(j.Recipe)
				}
				_, err := e.Client.RestartJob(ctx, id, request)
				return err
			})
		}
	}
}
