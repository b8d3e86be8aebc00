package interpreter

import (
	"maps"
	"slices"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
	"github.com/tadka/tadka/shared/value"
)

const (
	// snapshotVersion identifies the layout of state. A snapshot is only a cache:
	// with another version, the job replays its journal instead.
	snapshotVersion = 3
	// entryReplayCost is the cost of replaying one entry, in pure steps.
	entryReplayCost = 20
	// workPerPureStep is the work of a formula that counts as one pure step. It is
	// high, since the costly formulas are those with large values to store.
	workPerPureStep = 100
	// snapshotThreshold is the replay cost from which a snapshot is worth its write.
	snapshotThreshold = 100 * entryReplayCost
)

// snapshotHeader is the part of a snapshot that every version shares.
type snapshotHeader struct {
	Attempt int `cbor:"3,keyasint"`
	Version int `cbor:"6,keyasint"`
}

type snapshot struct {
	snapshotHeader
	State    state `cbor:"1,keyasint"`
	Position int   `cbor:"2,keyasint"`
	// StateLengths is the length of each list in State.ConnectorState.
	StateLengths map[string]int `cbor:"4,keyasint"`
	// Values is the encoded list of the values in listValueSlots.
	Values []byte `cbor:"5,keyasint"`
	// Entries are a branch's entries from Position on.
	Entries []*journal.Entry `cbor:"7,keyasint,omitempty"`
}

// resumePoint is the part of the state that a step may change before it
// suspends, as it was at the last step boundary.
type resumePoint struct {
	position, readCount int
	clock               job.Instant
	effectKey           *job.EffectKey
}

func (m *Machine) saveResumePoint() {
	if !m.isInTransaction() {
		m.resumePoint = resumePoint{m.journal.GetPosition(), m.ReadCount, m.Clock, m.EffectKey}
		m.journal.DiscardConsumed()
	}
}

// listValueSlots returns every field of the state that holds a value, in a fixed
// order. For a branch it omits the outputs and frames that are its parent's.
func (m *Machine) listValueSlots() []*value.Value {
	slots, outputs := []*value.Value{&m.Variables, &m.Reply}, m.Outputs
	if m.isBranch() {
		inherited := m.Frames[:m.branch.depth]
		block := inherited[len(inherited)-1]
		outputs = outputs[m.getStep(block).Inner[0]:m.getStep(block).Inner[1]]
		if block.Each != nil {
			slots = append(slots, &block.Each.Item)
		}
		if owner := findUndoOwner(m, inherited); owner != nil {
			slots = appendUndoSlots(slots, owner.Undos)
		}
	}
	for i := range outputs {
		slots = append(slots, &outputs[i])
	}
	for _, connector := range slices.Sorted(maps.Keys(m.ConnectorState)) {
		for i := range m.ConnectorState[connector] {
			slots = append(slots, &m.ConnectorState[connector][i])
		}
	}
	for _, f := range m.Frames[m.branch.depth:] {
		if f.Try.Caught != nil {
			slots = append(slots, &f.Try.Caught.Body)
		}
		if f.Each != nil {
			slots = f.Each.appendValueSlots(slots)
		}
		if f.Fork != nil {
			slots = f.Fork.appendValueSlots(slots)
		}
	}
	if m.Ending != nil {
		slots = append(slots, &m.Ending.Collected)
	}
	if m.Ending != nil && m.Ending.Error != nil {
		slots = append(slots, &m.Ending.Error.Body)
	}
	return slots
}

func appendUndoSlots(slots []*value.Value, undos []*undoRecord) []*value.Value {
	for _, undo := range undos {
		slots = append(slots, &undo.Names)
	}
	return slots
}

// GetReplayCost estimates the work since the last snapshot, in pure steps.
func (m *Machine) GetReplayCost() int { return m.replayCost }

// NeedsSnapshot reports whether replaying to the current state costs more than a snapshot.
func (m *Machine) NeedsSnapshot() bool { return m.replayCost+m.formulaCost >= snapshotThreshold }

// HasRunManySteps is NeedsSnapshot without the work of formulas, whose results may be too large for a snapshot.
func (m *Machine) HasRunManySteps() bool { return m.replayCost >= snapshotThreshold }

// StoreSnapshot stores the state at the last step boundary. The journal must be
// durable. It returns false if the state exceeds the limits of one value, or is
// that of an interrupted block or of a transaction that was rolled back.
func (m *Machine) StoreSnapshot() (_ job.Payload, ok bool, _ error) {
	if m.isInterrupted || slices.ContainsFunc(m.Frames[1:], func(f *frame) bool { return f.HasStarted && getTransactionConnection(m.getStep(f)) != "" }) {
		return job.Payload{}, false, nil
	}
	m.ComputedUntil = getComputeTime(m)
	stored, ok := m.buildSnapshot()
	if !ok {
		return job.Payload{}, false, nil
	}
	payload, err := m.values.StoreRows(stored)
	return payload, err == nil, err
}

func (m *Machine) buildSnapshot() (_ *snapshot, ok bool) {
	stored := &snapshot{
		snapshotHeader: snapshotHeader{len(m.job.PreviousAttempts), snapshotVersion},
		State:          m.state, Position: m.resumePoint.position, StateLengths: map[string]int{}, Entries: m.journal.ListRetained(),
	}
	stored.State.ReadCount, stored.State.Clock, stored.State.EffectKey = m.resumePoint.readCount, m.resumePoint.clock, m.resumePoint.effectKey
	if m.isBranch() {
		stored.State.ConsumedRecords = nil // the job's snapshot has them
	}
	if fork := m.findFork(); fork != nil && !fork.storeBranches() {
		return nil, false
	}
	for connector, values := range m.ConnectorState {
		stored.StateLengths[connector] = len(values)
	}
	var values value.List
	for _, slot := range m.listValueSlots() {
		values = append(values, *slot)
	}
	encoded, err := job.Encode(values)
	stored.Values = encoded.Data
	return stored, err == nil
}

// RestoreSnapshot moves the machine to a stored state. It ignores a snapshot of
// another attempt or version.
func (m *Machine) RestoreSnapshot(payload job.Payload) error {
	var stored snapshot
	err := m.values.LoadRows(payload, &stored)
	// Another version may not decode into State, but its header does.
	if findHalt(err) == nil && stored.snapshotHeader != (snapshotHeader{len(m.job.PreviousAttempts), snapshotVersion}) {
		return nil
	}
	if err != nil {
		return err
	}
	m.journal.Seek(stored.Position)
	return m.applySnapshot(&stored)
}

func (m *Machine) applySnapshot(stored *snapshot) error {
	decoded, err := value.Decode(stored.Values, m.values)
	if err != nil {
		return err
	}
	stored.State.Outputs, stored.State.ConnectorState = m.Outputs, map[string][]value.Value{}
	for connector, length := range stored.StateLengths {
		stored.State.ConnectorState[connector] = make([]value.Value, length)
	}
	m.state = stored.State
	values, _ := decoded.(value.List)
	slots := m.listValueSlots()
	if len(values) != len(slots) {
		return value.ErrDamaged
	}
	for i, slot := range slots {
		*slot = values[i]
	}
	return nil
}
