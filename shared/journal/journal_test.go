package journal_test

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/store/memory"
)

const missing = -1

// storeEntries stores one entry for each element of attempts, written by that attempt.
func storeEntries(t *testing.T, attempts []int, intentPosition int) *memory.Store {
	rows := new(memory.Store)
	for position, attempt := range attempts {
		entry := journal.Entry{Attempt: attempt}
		if position == intentPosition {
			entry.Kind = journal.KindIntent
		}
		if attempt == missing {
			continue
		}
		if _, err := rows.Write(t.Context(), store.InOrder, store.Write{Row: store.Row{Key: job.BuildEntryKey("id", position), Data: store.Marshal(entry)}}); err != nil {
			t.Fatal(err)
		}
	}
	return rows
}

func readPositions(cursor *journal.Journal) (positions []int, _ error) {
	for {
		next, err := cursor.Peek()
		if next == nil {
			return positions, err
		}
		positions = append(positions, next.Position)
		cursor.Advance()
	}
}

func TestAnAttemptReadsItsOwnEntries(t *testing.T) {
	restart := func(truncateAt, length int) job.Attempt {
		return job.Attempt{TruncateAt: truncateAt, JournalLength: length}
	}
	longJournal := make([]int, 1200)
	for i := range longJournal {
		longJournal[i] = i
	}
	for name, c := range map[string]struct {
		entries        []int
		intentPosition int
		attempts       []job.Attempt
		recordedLength int
		expected       []int
		missingEntry   string
	}{
		"empty":                       {},
		"several pages":               {entries: make([]int, 1200), expected: longJournal},
		"restart at the end":          {entries: []int{0, 0, 1}, attempts: []job.Attempt{restart(2, 2)}, expected: []int{0, 1, 2}},
		"restart skips entries":       {entries: []int{0, 0, 0, 1}, attempts: []job.Attempt{restart(1, 3)}, expected: []int{0, 3}},
		"two skipped ranges":          {entries: []int{0, 0, 1, 1, 2}, attempts: []job.Attempt{restart(1, 2), restart(3, 4)}, expected: []int{0, 2, 4}},
		"adjacent skipped ranges":     {entries: []int{0, 0, 1, 2}, attempts: []job.Attempt{restart(1, 2), restart(2, 3)}, expected: []int{0, 3}},
		"a range covers an older one": {entries: []int{0, 0, 0, 1, 2}, attempts: []job.Attempt{restart(2, 3), restart(1, 4)}, expected: []int{0, 4}},
		"a stale worker's result":     {entries: []int{0, 0, 1}, attempts: []job.Attempt{restart(1, 1)}, expected: []int{0, 2}},
		"a stale worker's intent":     {entries: []int{0, 0}, intentPosition: 1, attempts: []job.Attempt{restart(1, 1)}, expected: []int{0, 1}},
		"an intent of a skipped step": {entries: []int{0, 0}, intentPosition: 1, attempts: []job.Attempt{restart(0, 1)}},
		"a gap":                       {entries: []int{0, missing, 0}, missingEntry: "Entry 1 "},
		"an expired journal":          {recordedLength: 2, missingEntry: "Entry 0 "},
		"an expired end":              {entries: []int{0}, recordedLength: 2, expected: []int{0}, missingEntry: "Entry 1 "},
		"an expired earlier attempt":  {attempts: []job.Attempt{restart(2, 2)}, missingEntry: "Entry 0 "},
		"expired entries are skipped": {entries: []int{missing, missing, 1}, attempts: []job.Attempt{restart(0, 2)}, recordedLength: 3, expected: []int{2}},
	} {
		if c.intentPosition == 0 {
			c.intentPosition = missing
		}
		j := &job.Job{ID: "id", Started: 1, PreviousAttempts: c.attempts, JournalLength: c.recordedLength}
		actual, err := readPositions(journal.Open(t.Context(), storeEntries(t, c.entries, c.intentPosition), j, -1))
		missingEntry := ""
		if _, ok := errors.AsType[*journal.MissingEntryError](err); ok {
			missingEntry = err.Error()[:len("Entry 0 ")]
		} else if err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(actual, c.expected) || missingEntry != c.missingEntry {
			t.Errorf("%s: read %v with error %v, expected %v and %q", name, actual, err, c.expected, c.missingEntry)
		}
	}
}

func TestOnlyOneWriterFillsAPosition(t *testing.T) {
	rows := new(memory.Store)
	var conflictIndexes []int
	for range 2 {
		cursor := journal.Open(t.Context(), rows, &job.Job{ID: "id"}, -1)
		cursor.Append(&journal.Entry{Kind: journal.KindIntent})
		cursor.Append(&journal.Entry{})
		outcomes, err := rows.Write(t.Context(), store.InOrder, cursor.AppendWrites(nil, rand.Uint64, time.Time{})...)
		if err != nil || len(cursor.ListUnsaved()) > 0 {
			t.Fatalf("%d entries are unsaved: %v", len(cursor.ListUnsaved()), err)
		}
		conflictIndexes = append(conflictIndexes, store.FindConflict(outcomes))
	}
	length, err := journal.ReadLength(t.Context(), rows, "id")
	if !slices.Equal(conflictIndexes, []int{-1, 0}) || length != 2 || err != nil {
		t.Errorf("conflicts at %v and length %d, expected [-1 0] and 2: %v", conflictIndexes, length, err)
	}
}

func TestKeyGeneration(t *testing.T) {
	for name, c := range map[string]struct {
		point    job.RestartPoint
		expected [2]int // for a step that runs once, and for a repeatable one
	}{
		"at the failed step": {job.RestartPoint{IsSet: true}, [2]int{0, 0}},
		"a rewind":           {job.RestartPoint{IsSet: true, Rewinds: true}, [2]int{0, 1}},
		"a rollback":         {job.RestartPoint{IsSet: true, RequiresNewKeys: true}, [2]int{1, 1}},
	} {
		cursor := journal.Open(t.Context(), nil, &job.Job{PreviousAttempts: []job.Attempt{{TruncateAt: 1, JournalLength: 3, RestartPoint: c.point}}}, -1)
		before := cursor.GetKeyGeneration(true)
		cursor.Seek(1)
		if actual := [2]int{cursor.GetKeyGeneration(false), cursor.GetKeyGeneration(true)}; before != 0 || actual != c.expected {
			t.Errorf("%s: generations are %d and then %v, expected 0 and then %v", name, before, actual, c.expected)
		}
	}
}

// The bytes and the kind numbers were produced by the format 1 release.
func TestFormat1EntryDecodes(t *testing.T) {
	data, err := hex.DecodeString("b201090261730303040405050606070708a102616f09a201617402616d0aa102616d0ba2010102020c81a201616603010d810d0e0e0ff5101011f51212")
	var actual journal.Entry
	if err := errors.Join(err, store.Unmarshal(data, &actual)); err != nil {
		t.Fatal(err)
	}
	expected := journal.Entry{
		Kind: journal.KindTransaction, StepKey: "s", InputHash: 3, Attempt: 4, StartedAt: 5, EndedAt: 6, Until: 7, Output: job.Payload{Blob: "o"},
		Failure: &job.Failure{Type: "t", Message: "m"}, ConnectorState: job.Payload{Blob: "m"}, Key: job.EffectKey{Generation: 1, Ordinal: 2},
		Children: []job.ChildRange{{IDPrefix: "f", To: 1}}, Counts: []int{13}, Supersedes: 14, Reused: true, OutcomeUnknown: true,
	}
	if difference := cmp.Diff(expected, actual); difference != "" {
		t.Error(difference)
	}
	kinds := fmt.Sprint(journal.KindEffect, journal.KindCheckpoint, journal.KindPending, journal.KindCalls, journal.KindRejected,
		journal.KindReads, journal.KindTimerSet, journal.KindTimerFired, journal.KindResults, journal.KindTransaction)
	if kinds != "0 1 2 3 4 5 6 7 8 9" {
		t.Errorf("the kinds are numbered %s", kinds)
	}
}
