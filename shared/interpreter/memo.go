package interpreter

import (
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/tadka/tadka/shared/formula"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
	"github.com/tadka/tadka/shared/value"
)

// The amounts of work are in a formula's steps.
const (
	// minMemoizedWork is the work from which a formula's result is kept.
	minMemoizedWork = 1000
	// A result is kept if it takes at most memoBaseBytes of memory, and one byte for each workPerMemoByte.
	memoBaseBytes, workPerMemoByte = 512, 16
	// memoBatchWork is the work whose results are worth a write.
	memoBatchWork = 2_000_000
	// maxMemoBytes bounds the results that one run collects.
	maxMemoBytes = 16 << 20
)

// Memo holds the results of an attempt's costly formulas, so that showing its
// history does not compute them again. A worker collects them, and only history
// uses them. It is a cache: a formula with no stored result is evaluated.
type Memo struct {
	// stored is nil for a Memo that collects.
	stored map[uint64]MemoEntry

	mutex                  sync.Mutex
	unsaved                []MemoEntry
	unsavedWork, byteCount int
}

// MemoEntry is the result of one evaluation of a formula.
type MemoEntry struct {
	_        struct{} `cbor:",toarray"`
	Key      uint64
	Value    []byte
	IsAbsent bool
}

// NewStoredMemo returns a Memo that supplies entries, and collects none.
func NewStoredMemo(entries []MemoEntry) *Memo {
	memo := &Memo{stored: make(map[uint64]MemoEntry, len(entries))}
	for _, entry := range entries {
		memo.stored[entry.Key] = entry
	}
	return memo
}

// TakeBatch returns the entries collected since the last batch, or nil if they are not yet worth a write.
func (m *Memo) TakeBatch() (entries []MemoEntry) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.unsavedWork >= memoBatchWork {
		entries, m.unsaved, m.unsavedWork = m.unsaved, nil, 0
	}
	return entries
}

func (m *Memo) addEntry(entry MemoEntry, work int) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.byteCount += len(entry.Value) + 8
	if m.byteCount <= maxMemoBytes {
		m.unsaved, m.unsavedWork = append(m.unsaved, entry), m.unsavedWork+work
	}
}

// deriveMemoKey identifies an evaluation of f in the current step. A block
// evaluates formulas between its steps, so the key counts the runs of those too.
func (e *environment) deriveMemoKey(f *formula.Formula) uint64 {
	m := e.machine
	runCount := m.RunCounts[e.step.Index]
	for _, count := range m.RunCounts[e.step.Inner[0]:e.step.Inner[1]] {
		runCount += count
	}
	position := hashPosition(m, e.step, 0, xxhash.Sum64String(f.Source()))
	return journal.CombineHashes(position, xxhash.Sum64String(m.program.Hash), m.branch.id, uint64(runCount), uint64(len(m.Frames)))
}

// GetResult implements formula.Memo.
func (e *environment) GetResult(f *formula.Formula) (_ formula.Result, isFound bool) {
	e.hasChangedState = false
	m := e.machine
	if len(m.memo.stored) == 0 || e.step == nil || e.retryError != nil {
		return formula.Result{}, false
	}
	entry, isFound := m.memo.stored[e.deriveMemoKey(f)]
	if !isFound {
		return formula.Result{}, false
	}
	decoded, err := value.Decode(entry.Value, m.values)
	return formula.Result{Value: decoded, IsAbsent: entry.IsAbsent}, err == nil
}

// PutResult implements formula.Memo.
func (e *environment) PutResult(f *formula.Formula, result formula.Result, work int) {
	memo, maxBytes := e.machine.memo, memoBaseBytes+work/workPerMemoByte
	if work < minMemoizedWork || memo.stored != nil || e.step == nil || e.retryError != nil || e.hasChangedState {
		return
	}
	if !isStateReproducible(e.machine) || value.EstimateMemoryUpTo(result.Value, maxBytes) > maxBytes {
		return
	}
	if encoded, err := job.Encode(result.Value); err == nil {
		memo.addEntry(MemoEntry{Key: e.deriveMemoKey(f), Value: encoded.Data, IsAbsent: result.IsAbsent}, work)
	}
}

// isStateReproducible reports whether any later worker reaches m's state, once the job's own journal is flushed.
func isStateReproducible(m *Machine) bool {
	return len(m.reads.unrecorded) == 0 && !m.isInTransaction() && (!m.isBranch() || len(m.journal.ListUnsaved()) == 0)
}

// getWorkBudget returns the formula.Cache.WorkBudget for the next evaluation.
func getWorkBudget(m *Machine) int {
	if !m.environment.limitsUnrecordedWork {
		return 0
	}
	if next, err := m.journal.Peek(); next != nil || err != nil {
		return 0
	}
	return memoBatchWork
}
