package simulation

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
)

var (
	seeds     = flag.Uint64("seeds", 1500, "how many seeds to run")
	firstSeed = flag.Uint64("first", 0, "the first of them")
	oneSeed   = flag.Int64("seed", -1, "run only this seed, and trace it")
)

// seedsPerProject share a generated project, and its run with no faults.
const seedsPerProject = 10

type simulator struct {
	source                   *source
	number                   uint64
	reference                outcome
	fired                    map[fault]int
	compared                 int
	purgedCount, polledCount int
}

func play(sc *scenario, trace func(string, ...any)) (*world, outcome) {
	w := newWorld(sc, trace)
	defer w.close()
	if w.run(); len(w.violations) > 0 {
		return w, outcome{}
	}
	o := w.checkEnd()
	if sc.rates[expiresLate] > 0 && w.fired[pausedLong] == 0 && len(w.violations) == 0 {
		w.checkRetention()
	}
	return w, o
}

// playSeeds runs project on the first seedCount seeds with fixed fault rates, and fails at the first violation.
func playSeeds(t *testing.T, project *source, seedCount uint64, rates map[fault]float64) {
	t.Helper()
	for seed := range seedCount {
		playScenario(t, &scenario{source: project, seed: seed, rates: rates, sweeper: true, inlineBytes: 8000})
	}
}

func playScenario(t *testing.T, sc *scenario) {
	t.Helper()
	if w, _ := play(sc, nil); len(w.violations) > 0 {
		play(sc, t.Logf)
		t.Fatalf("seed %d: %s", sc.seed, strings.Join(w.violations, "\n"))
	}
}

// simulate runs one seed, and returns the promises that it broke.
func (s *simulator) simulate(t *testing.T, seed uint64, broken breakage, trace func(string, ...any)) []string {
	t.Helper()
	if number := seed / seedsPerProject; s.source == nil || s.number != number {
		source, err := generate(number)
		if err != nil {
			t.Fatal(err)
		}
		w, reference := play(&scenario{source: source, seed: number, inlineBytes: 8000}, nil)
		if s.source, s.number, s.reference = source, number, reference; len(w.violations) > 0 {
			play(w.scenario, trace)
			return append([]string{"with no faults:"}, w.violations...)
		}
	}
	sc := newScenario(s.source, seed)
	sc.breakage, sc.sweeper = broken, sc.sweeper && broken != noSweeper
	w, got := play(sc, trace)
	if len(w.violations) == 0 && w.compare(got, s.reference) {
		s.compared++
	}
	s.purgedCount, s.polledCount = s.purgedCount+w.purgedCount, s.polledCount+w.countJobs(polledRecipe)
	for f, count := range w.fired {
		s.fired[f] += count
	}
	return w.violations
}

func TestPromises(t *testing.T) {
	s := &simulator{fired: map[fault]int{}}
	if *oneSeed >= 0 {
		violations := s.simulate(t, uint64(*oneSeed), "", func(format string, args ...any) { fmt.Printf(format+"\n", args...) })
		if t.Log(s.source); len(violations) > 0 {
			t.Fatal(strings.Join(violations, "\n"))
		}
		return
	}
	failures := 0
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		if violations := s.simulate(t, seed, "", nil); len(violations) > 0 {
			t.Errorf("-seed %d: %.600s", seed, strings.Join(violations, "\n"))
			if failures++; failures == 10 {
				t.FailNow()
			}
		}
	}
	for _, f := range slices.Concat(harmless, lossy, operator, []fault{rateLimited, unavailable, branched, replied}) {
		if t.Logf("%9d  %s", s.fired[f], f); s.fired[f] == 0 {
			t.Errorf("it never happened that %s", f)
		}
	}
	t.Logf("%9d  jobs were purged, and %d were made by polls", s.purgedCount, s.polledCount)
	if s.purgedCount == 0 || s.polledCount == 0 {
		t.Error("expected some of both")
	}
	if t.Logf("%9d  runs were compared with the run with no faults", s.compared); s.compared < int(*seeds)/5 {
		t.Error("too few runs could be compared")
	}
}

func simulateSeeds(t *testing.T, seeds ...uint64) {
	t.Helper()
	s := &simulator{fired: map[fault]int{}}
	for _, seed := range seeds {
		for _, violation := range s.simulate(t, seed, "", nil) {
			t.Errorf("-seed %d: %.600s", seed, violation)
		}
	}
}

// In this seed a cancelled job in a rollback block loses its worker just after each of two commits.
func TestCrashesAfterACancelStartOneEffect(t *testing.T) {
	simulateSeeds(t, 72227)
}

func TestASeedReplays(t *testing.T) {
	for seed := range uint64(20) {
		var traces [2]strings.Builder
		for i := range traces {
			s := &simulator{fired: map[fault]int{}}
			s.simulate(t, seed*7, "", func(format string, args ...any) { fmt.Fprintf(&traces[i], format+"\n", args...) })
		}
		if traces[0].Len() == 0 || traces[0].String() != traces[1].String() {
			t.Errorf("two runs of seed %d differ", seed*7)
		}
	}
}

func TestBreakagesAreCaught(t *testing.T) {
	for _, broken := range []breakage{noNonce, counterForSet, noWakeCounter, noSweeper, cursorFirst} {
		t.Run(string(broken), func(t *testing.T) {
			s := &simulator{fired: map[fault]int{}}
			for seed := range uint64(50_000) {
				// A lost wake shows only with no sweeper, and is likeliest while slow writes keep a job from suspending.
				if sc := newScenario(nil, seed); broken == noWakeCounter && (sc.sweeper || sc.rates[writeRefused] < .3) {
					continue
				}
				if violations := s.simulate(t, seed, broken, nil); len(violations) > 0 {
					if whole := s.simulate(t, seed, "", nil); len(whole) > 0 {
						t.Fatalf("seed %d fails without the breakage too: %s", seed, whole[0])
					}
					t.Logf("seed %d: %.200s", seed, violations[0])
					return
				}
			}
			t.Error("no seed caught it")
		})
	}
}
