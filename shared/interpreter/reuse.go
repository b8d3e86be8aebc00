package interpreter

import (
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
)

// getMatcher returns the matcher of a restarted job's new work, or nil if the
// job has no earlier effects to reuse or the run is only a replay.
func getMatcher(m *Machine) (*journal.Matcher, *Outcome) {
	if m.loadLedger == nil {
		return m.matcher, nil
	}
	ledger, err := m.loadLedger()
	if err != nil {
		return nil, Abort(err)
	}
	m.loadLedger = nil
	if ledger != nil {
		m.matcher = journal.NewMatcher(ledger, m.job.GetConflictPolicy(), m.ConsumedRecords)
	}
	return m.matcher, nil
}

// consumeRecord notes that the attempt has replaced a record with an effect of inputHash.
func consumeRecord(m *Machine, id int, inputHash uint64) {
	m.matchMutex.Lock()
	defer m.matchMutex.Unlock()
	m.ConsumedRecords[id] = inputHash
}

// matchEffect decides what a restarted job does with e, and returns the key under
// which it runs. It never returns a Conflict verdict: that is a Fatal outcome.
func matchEffect(m *Machine, e *effect, key job.EffectKey) (journal.Decision, job.EffectKey, *Outcome) {
	matcher, halt := getMatcher(m)
	if matcher == nil {
		return journal.Decision{}, key, halt
	}
	query := &journal.Query{Step: e.step, InputHash: e.inputHash, IsIdempotent: e.isIdempotent}
	query.Path, query.Lists, halt = buildPath(m, e.step)
	if e.transaction != nil {
		query.HasSameInput = func(record *journal.Record) (isSame bool) {
			if halt == nil {
				m.matchMutex.Unlock() // the statements may wait for the store
				defer m.matchMutex.Lock()
				isSame, halt = e.transaction.tryOnRecord(m, record, true)
			}
			return isSame
		}
	}
	if halt != nil {
		return journal.Decision{}, key, halt
	}
	decideLocked := func(decide func() journal.Decision) journal.Decision {
		m.matchMutex.Lock()
		defer m.matchMutex.Unlock()
		return decide()
	}
	decision := decideLocked(func() journal.Decision { return matcher.Match(query) })
	if halt == nil && m.branch.hasPredecessors && decision.DependsOnOrder() {
		return journal.Decision{}, key, awaitsPredecessors
	}
	for halt == nil && decision.Verdict == journal.Conflict && decision.Record != nil && decision.Record.Entry == nil && !decision.Record.IsUndone {
		var child *job.Job
		child, halt = m.effects.LoadChild(decision.Record.Key.DeriveChildID(m.job.ID, ""), "")
		if child == nil || !child.Status.Ended() || !child.IsEffectFree {
			break
		}
		decision = decideLocked(func() journal.Decision {
			matcher.MarkEffectFree(decision.Record)
			return matcher.Match(query)
		})
	}
	if decision.Verdict == journal.Conflict {
		decision = decideLocked(func() journal.Decision { return matcher.ApplyPolicy(query, decision) })
	}
	decision = checkRewritten(m, e, decision)
	switch {
	case halt != nil:
	case decision.Verdict == journal.Conflict:
		halt = raiseConflict(m, e, decision.Reason, decision.Record)
	case decision.Verdict != journal.Reuse && isReplayingRollback(m):
		halt = raiseConflict(m, e, reasonRolledBack, nil)
	case decision.Verdict == journal.Run:
		key = matcher.FindUnusedKey(e.step.Key, key)
	default:
		key = decision.Record.Key
		if key.StepKey == e.step.Key {
			key.StepKey = ""
		}
	}
	return decision, key, halt
}

// isReplayingRollback reports whether an enclosing block has reused an effect
// that a rollback undid. That block must fail and roll back exactly as before.
func isReplayingRollback(m *Machine) bool {
	for _, f := range m.Frames {
		if f.Each != nil && f.Each.HasReusedUndone {
			return true
		}
	}
	return false
}

// markReusedUndone sets HasReusedUndone on the innermost block with a rollback.
func markReusedUndone(m *Machine) {
	owner := findUndoOwner(m, m.Frames)
	if f := findRollingBackFrame(m); owner == nil && f != nil {
		owner = f.Each
	}
	if owner != nil {
		owner.HasReusedUndone = true
	}
}

// copyOutcome makes entry a copy of the outcome that source records.
func copyOutcome(entry, source *journal.Entry) {
	entry.Kind, entry.StartedAt, entry.EndedAt, entry.Until = source.Kind, source.StartedAt, source.EndedAt, source.Until
	entry.Output, entry.Failure, entry.ConnectorState = source.Output, source.Failure, source.ConnectorState
	entry.Children, entry.Counts, entry.OutcomeUnknown, entry.IsEffectFree = source.Children, source.Counts, source.OutcomeUnknown, source.IsEffectFree
	entry.Log, entry.Reused = source.Log, true
}
