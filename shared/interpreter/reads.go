package interpreter

import (
	"errors"

	"github.com/cespare/xxhash/v2"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
	"github.com/tadka/tadka/shared/value"
)

const maxReadsPerEntry = 1000

// readLog holds the reads that formulas make, on their way to or from the journal.
type readLog struct {
	unrecorded []journal.Read
	// decoded is the content of decodedEntry.
	decodedEntry *journal.Entry
	decoded      []journal.Read
}

// lookUpTable reads a table, or returns what the journal recorded for the read.
func lookUpTable(m *Machine, function string, args []value.Value) (value.Value, error) {
	query, err := job.Encode(append(value.List{value.String(function)}, args...))
	if err != nil {
		return nil, err
	}
	read, halt := readTable(m, xxhash.Sum64(query.Data), function, args)
	if halt == nil {
		halt = m.recorder.recordRead(m, read)
	}
	if halt != nil {
		return nil, haltError{halt}
	}
	if read.Error != "" {
		return nil, errors.New(read.Error)
	}
	return value.Decode(read.Value, m.values)
}

func readTable(m *Machine, hash uint64, function string, args []value.Value) (journal.Read, *Outcome) {
	next, halt := peekUnreadEntry(m)
	if halt != nil {
		return journal.Read{}, halt
	}
	if next != nil {
		read, ok, halt := replayRead(m, next, hash)
		if !ok && halt == nil {
			halt = newMismatch(m.environment.step.Key, "now looks up something else")
		}
		return read, halt
	}
	read, ok, halt := findEarlierRead(m, journal.ReadTable, hash)
	if halt != nil {
		return read, halt
	}
	if ok {
		return read, bufferRead(m, read)
	}
	read = journal.Read{Hash: hash}
	result, rejection, halt := m.effects.ReadTable(function, args)
	switch {
	case halt != nil:
		return read, halt
	case rejection != nil:
		read.Error = rejection.Message
	default:
		var err error
		read.Value, _, err = value.Encode(result)
		if err != nil {
			return read, Abort(err)
		}
	}
	return read, bufferRead(m, read)
}

// bufferRead adds a read to those that the next entry records.
func bufferRead(m *Machine, read journal.Read) *Outcome {
	if len(m.reads.unrecorded) == maxReadsPerEntry {
		if err := m.RecordReads(); err != nil {
			return Abort(err)
		}
	}
	m.reads.unrecorded = append(m.reads.unrecorded, read)
	m.ReadCount++
	return nil
}

// peekUnreadEntry returns the next entry, skipping any whose reads have all been consumed.
func peekUnreadEntry(m *Machine) (*journal.Entry, *Outcome) {
	for {
		next, err := m.journal.Peek()
		if next == nil || next.Kind != journal.KindReads || m.ReadCount < next.Key.Ordinal+next.Counts[0] {
			return next, Abort(err)
		}
		m.journal.Advance()
	}
}

// replayRead consumes the next read of entry if it has that hash.
func replayRead(m *Machine, entry *journal.Entry, hash uint64) (_ journal.Read, ok bool, _ *Outcome) {
	if entry.Kind != journal.KindReads {
		return journal.Read{}, false, nil
	}
	if halt := decodeReads(m, entry); halt != nil {
		return journal.Read{}, false, halt
	}
	index := m.ReadCount - entry.Key.Ordinal
	if index < 0 || m.reads.decoded[index].Hash != hash {
		return journal.Read{}, false, nil
	}
	m.ReadCount++
	return m.reads.decoded[index], true, nil
}

func decodeReads(m *Machine, entry *journal.Entry) *Outcome {
	if m.reads.decodedEntry == entry {
		return nil
	}
	var decoded []journal.Read
	if err := m.values.LoadRows(entry.Output, &decoded); err != nil {
		return Abort(err)
	}
	m.reads.decodedEntry, m.reads.decoded = entry, decoded
	return nil
}

// skipReads consumes the remaining reads of entry. An edited plan may drop a
// lookup, but not an async call that was assigned an existing child.
func skipReads(m *Machine, entry *journal.Entry) *Outcome {
	firstUnread := max(0, m.ReadCount-entry.Key.Ordinal)
	m.ReadCount = entry.Key.Ordinal + entry.Counts[0]
	if m.recordedPlan == nil || firstUnread >= entry.Counts[0] {
		return nil
	}
	if halt := decodeReads(m, entry); halt != nil {
		return halt
	}
	for _, read := range m.reads.decoded[firstUnread:] {
		if read.Child != nil {
			return newMismatch(read.Child.Key.StepKey, problemNotReached)
		}
	}
	return nil
}

// RecordReads appends the buffered reads to the journal.
func (m *Machine) RecordReads() error {
	count := len(m.reads.unrecorded)
	if count == 0 {
		return nil
	}
	output, err := m.values.StoreRows(m.reads.unrecorded)
	if err != nil {
		return err
	}
	m.journal.Append(&journal.Entry{Kind: journal.KindReads, Output: output, Key: job.EffectKey{Ordinal: m.ReadCount - count}, Counts: []int{count}})
	m.reads.unrecorded = nil
	return nil
}
