package journal

import (
	"iter"
	"slices"

	"github.com/tadka/tadka/shared/store"
)

// Each concurrent branch has a sequential journal of its own. Its entries are
// stored in the parent's journal, after a KindFork entry, packed with those of the
// other branches into KindBranches entries. Their interleaving has no meaning.

const (
	// maxPackBytes bounds the estimated size of a KindBranches entry.
	maxPackBytes = 256 << 10
	// nestedIDBase exceeds every position, and nestedIDShift leaves room for the entries of one row.
	nestedIDBase  = 1 << 60
	nestedIDShift = 16
)

// BranchEntry is an entry of the branch with that index.
type BranchEntry struct {
	_     struct{} `cbor:",toarray"`
	Index int
	Entry *Entry
}

// Flatten yields e, and then the entries that it holds at any depth.
func (e *Entry) Flatten() iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) { e.visit(yield) }
}

func (e *Entry) visit(yield func(*Entry) bool) bool {
	return yield(e) && !slices.ContainsFunc(e.Branches, func(nested BranchEntry) bool { return !nested.Entry.visit(yield) })
}

func assignNestedIDs(row *Entry) {
	if len(row.Branches) == 0 {
		return
	}
	id := nestedIDBase + row.Position<<nestedIDShift
	for entry := range row.Flatten() {
		if entry != row {
			entry.NestedID, entry.RowPosition = id, row.Position
			id++
		}
	}
}

// estimateBytes returns an upper bound of the encoded size of e.
func (e *Entry) estimateBytes() (byteCount int) {
	const fixedBytes = 256
	for entry := range e.Flatten() {
		byteCount += fixedBytes + len(entry.StepKey) + len(entry.Key.StepKey) + len(entry.Output.Data) + len(entry.ConnectorState.Data) + len(entry.CommitToken) + len(entry.Log)
		if failure := entry.Failure; failure != nil {
			byteCount += fixedBytes + len(failure.Message) + len(failure.Step) + len(failure.Body.Data)
		}
		for _, children := range entry.Children {
			byteCount += fixedBytes/4 + len(children.Recipe) + len(children.StepKey)
		}
	}
	return byteCount
}

// AppendBranchEntries appends entries, in order, as few KindBranches entries.
func (j *Journal) AppendBranchEntries(entries []BranchEntry) {
	for len(entries) > 0 {
		count, byteCount := 1, entries[0].Entry.estimateBytes()
		for ; count < len(entries); count++ {
			byteCount += entries[count].Entry.estimateBytes()
			if byteCount > maxPackBytes {
				break
			}
		}
		j.Append(&Entry{Kind: KindBranches, Branches: entries[:count]})
		entries = entries[count:]
	}
}

// NewBranch returns the empty journal of one of j's branches, at position.
func (j *Journal) NewBranch(position int) *Journal {
	return &Journal{attempt: j.attempt, position: position, retainedFrom: position, isBranch: true, isExhausted: true, endPosition: -1}
}

// AddRecorded adds stored entries to the end of a branch's journal, which has not been read yet.
func (j *Journal) AddRecorded(entries []*Entry) {
	for _, entry := range entries {
		entry.Position = j.retainedFrom + len(j.retained)
		j.retained = append(j.retained, entry)
	}
	j.Rewind()
}

// DiscardConsumed forgets a branch's entries before the cursor, so that Rewind returns here.
func (j *Journal) DiscardConsumed() {
	if j.isBranch {
		j.retained, j.retainedFrom = j.retained[j.position-j.retainedFrom:], j.position
	}
}

// Rewind moves a branch's cursor to its first retained entry.
func (j *Journal) Rewind() { j.position, j.buffer = j.retainedFrom, j.retained }

// ListRetained returns a branch's entries from the last DiscardConsumed on.
func (j *Journal) ListRetained() []*Entry { return j.retained }

// TakeUnsaved empties the unsaved buffer into entries, as those of the branch with that index.
func (j *Journal) TakeUnsaved(entries []BranchEntry, index int) []BranchEntry {
	for _, entry := range j.unsaved {
		entries = append(entries, BranchEntry{Index: index, Entry: entry})
	}
	j.unsaved = nil
	return entries
}

// BranchLog is what a journal holds for one branch. Start and End may be nil.
type BranchLog struct {
	Start, End *Entry
	Entries    []*Entry
}

// BranchReader separates the KindBranches entries at a journal's cursor by branch.
type BranchReader struct {
	Journal *Journal
	logs    map[int]BranchLog
}

// Take reads until the branch with that index has ended or no KindBranches entry
// follows, and returns what it has read of that branch.
func (r *BranchReader) Take(index int) (BranchLog, error) {
	for r.logs[index].End == nil {
		next, err := r.Journal.Peek()
		if err != nil {
			return BranchLog{}, err
		}
		if next == nil || next.Kind != KindBranches {
			break
		}
		r.Journal.Advance()
		r.addPack(next)
	}
	log := r.logs[index]
	delete(r.logs, index)
	return log, nil
}

func (r *BranchReader) addPack(pack *Entry) {
	if r.logs == nil {
		r.logs = map[int]BranchLog{}
	}
	for _, nested := range pack.Branches {
		log := r.logs[nested.Index]
		switch nested.Entry.Kind {
		case KindBranchStarted:
			log.Start = nested.Entry
		case KindBranchEnded:
			log.End = nested.Entry
		default:
			log.Entries = append(log.Entries, nested.Entry)
		}
		r.logs[nested.Index] = log
	}
}

// HasUnread reports whether entries were read for a branch that Take has not returned.
func (r *BranchReader) HasUnread() bool { return len(r.logs) > 0 }

// EncodeState encodes a branch's state, with its entries, in the row encoding.
func EncodeState(state any) []byte { return store.Marshal(state) }

// DecodeState decodes the output of EncodeState into target.
func DecodeState(data []byte, target any) error { return store.Unmarshal(data, target) }
