package interpreter

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
)

// A restarted job evaluates each step run with the clock and the random values
// that an earlier attempt had in it. A value that differs from the one that the
// interpreter would derive is recorded as a read, so replay never needs the ledger.

// resolveOverride returns the recorded or earlier value for a read by the current
// step, or else defaultValue.
func resolveOverride(m *Machine, kind journal.ReadKind, discriminator uint64, defaultValue []byte) ([]byte, *Outcome) {
	read := journal.Read{Kind: kind, Hash: discriminator, Value: defaultValue}
	if len(m.job.PreviousAttempts) > 0 {
		override, halt := findOverride(m, read)
		if halt != nil {
			return defaultValue, halt
		}
		if override != nil {
			read.Value = override
		}
	}
	return read.Value, m.recorder.recordRead(m, read)
}

func findOverride(m *Machine, read journal.Read) ([]byte, *Outcome) {
	positionHash := hashPosition(m, m.environment.step, read.Kind, read.Hash)
	next, halt := peekUnreadEntry(m)
	if next != nil {
		recorded, _, halt := replayRead(m, next, positionHash)
		return recorded.Value, halt
	}
	if halt != nil || (read.Kind == journal.ReadClock && m.RetryCount > 0) { // each retry has its own time
		return nil, halt
	}
	earlier, ok, halt := findEarlierRead(m, read.Kind, read.Hash)
	override := earlier.Value
	if !ok && read.Kind == journal.ReadRandom && m.matcher != nil && m.matcher.IsSeedUsed(read.Value) {
		// The seed derives from the iteration's index, at which an earlier attempt had another item.
		seed := sha256.Sum256(binary.AppendUvarint(read.Value[:len(read.Value):len(read.Value)], uint64(len(m.job.PreviousAttempts))))
		override = seed[:]
	}
	if halt != nil || override == nil || string(override) == string(read.Value) {
		return nil, halt
	}
	return override, bufferRead(m, journal.Read{Kind: read.Kind, Hash: positionHash, Value: override})
}

// findEarlierRead returns what an earlier attempt read in the current step run.
func findEarlierRead(m *Machine, kind journal.ReadKind, hash uint64) (_ journal.Read, ok bool, _ *Outcome) {
	matcher, halt := getMatcher(m)
	if matcher == nil {
		return journal.Read{}, false, halt
	}
	path, _, halt := buildPath(m, m.environment.step)
	if halt != nil {
		return journal.Read{}, false, halt
	}
	read, ok := matcher.FindRead(m.environment.step.Index, path, kind, hash)
	return read, ok, nil
}

// readClock returns `now` for the current step.
func readClock(m *Machine) (job.Instant, *Outcome) {
	if len(m.job.PreviousAttempts) == 0 && m.recorder == nil {
		return m.Clock, nil
	}
	encoded, halt := resolveOverride(m, journal.ReadClock, 0, binary.AppendVarint(nil, int64(m.Clock)))
	clock, _ := binary.Varint(encoded)
	return job.Instant(clock), halt
}
