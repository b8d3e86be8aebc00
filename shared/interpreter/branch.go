package interpreter

import (
	"maps"
	"slices"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/value"
)

// A concurrent branch is a Machine of its own, with its own journal. It starts
// from a copy of the state that its parent had at the fork, so it is as
// deterministic as a job, and shares only immutable values with other branches.

// branchScope links a branch to its block.
type branchScope struct {
	index int
	// id is job.EffectKey.Branch.
	id uint64
	// depth is the number of frames that were copied from the parent. The last is the block's.
	depth int
	// restartPoint is the start of the outermost concurrent block.
	restartPoint job.RestartPoint
	// hasPredecessors is set if an earlier iteration of an enclosing concurrent loop may be unfinished.
	hasPredecessors bool
}

func (m *Machine) isBranch() bool { return m.branch.depth > 0 }

// GetBranchIndex returns the branch's index in its block.
func (m *Machine) GetBranchIndex() int { return m.branch.index }

// GetBranchID returns a number that identifies the branch within its job, or 0 for the job's own machine.
func (m *Machine) GetBranchID() uint64 { return m.branch.id }

// GetJournal returns the journal that the machine reads and appends to.
func (m *Machine) GetJournal() *journal.Journal { return m.journal }

// newBranch returns the branch with that index of the block whose frame f is m's last.
func newBranch(m *Machine, f *frame, index int) (*Machine, *Outcome) {
	branch := &Machine{
		job: m.job, program: m.program, journal: m.journal.NewBranch(0), values: m.values, observer: m.observer,
		recordedPlan: m.recordedPlan, recorder: m.recorder, matchMutex: m.matchMutex, memo: m.memo,
		branch: branchScope{
			index: index, id: journal.CombineHashes(m.branch.id, uint64(f.Fork.Position), uint64(index)) | 1,
			depth: len(m.Frames), restartPoint: f.Fork.RestartPoint,
		},
		state: state{
			Frames: make([]*frame, len(m.Frames), len(m.Frames)+4), Outputs: slices.Clone(m.Outputs), RunCounts: make([]int, len(m.RunCounts)),
			Variables: m.Variables, ConnectorState: maps.Clone(m.ConnectorState), FirstIgnoredFailure: f.Fork.InitialIgnoredFailure,
			ConsumedRecords: m.ConsumedRecords, RewrittenResources: maps.Clone(m.RewrittenResources),
		},
	}
	branch.environment = environment{machine: branch, jobURL: m.environment.jobURL, trigger: m.environment.trigger, limitsUnrecordedWork: m.environment.limitsUnrecordedWork}
	branch.environment.cache.Indexes = m.environment.cache.Indexes
	for connector, values := range branch.ConnectorState {
		branch.ConnectorState[connector] = slices.Clip(values)
	}
	for i, outer := range m.Frames {
		branch.Frames[i] = outer.cloneForBranch()
	}
	step, own := m.getStep(f), branch.Frames[len(m.Frames)-1]
	own.NextStep = 0
	if own.Each != nil {
		item, err := f.Each.getItem(index, false)
		if err != nil {
			return nil, Abort(err)
		}
		own.Each.Iteration, own.Each.Route, own.Each.cachedItem = iteration{Index: index}, routeFrame{}, &indexedItem{index, item}
		own.Each.Item = item
		startIteration(branch, step, own)
	}
	return branch, nil
}

// cloneForBranch returns a copy of f whose Undos will be the branch's own.
func (f *frame) cloneForBranch() *frame {
	clone := *f
	clone.Fork = nil
	if f.Each != nil {
		clone.Each = new(*f.Each)
		clone.Each.Results = nil
		if !f.isRollingBack() {
			clone.Each.Undos = nil
		}
	}
	return &clone
}

// applyStart gives a new branch the time, and any failure, that its KindBranchStarted entry records.
func (m *Machine) applyStart(start *journal.Entry) {
	m.Clock = start.EndedAt
	if start.Failure != nil {
		m.Ending = &ending{Error: m.raiseRecordedFailure(m.getStep(m.Frames[m.branch.depth-1]), start.Failure).Error}
	}
	m.saveResumePoint()
}

// RunBranch runs a branch from its last step boundary until it ends or halts. It never returns a jump.
func (m *Machine) RunBranch(effects Effects) *Outcome {
	m.effects, m.startedAt, m.depth = effects, effects.Now(), m.branch.depth
	m.rewindToResumePoint()
	if m.Ending == nil {
		collected, outcome := m.runBranchSteps()
		if outcome.Halts() {
			return m.recordReadsAndHalt(outcome)
		}
		m.Ending = &ending{Error: outcome.getCatchableError(), Collected: collected}
	}
	return m.recordReadsAndHalt(m.finishRun())
}

func (m *Machine) recordReadsAndHalt(outcome *Outcome) *Outcome {
	m.ComputedUntil = getComputeTime(m)
	if err := m.RecordReads(); err != nil {
		return Abort(err)
	}
	return outcome
}

func (m *Machine) runBranchSteps() (value.Value, *Outcome) {
	f := m.Frames[m.branch.depth-1]
	step := m.getStep(f)
	if parallel, ok := step.Do.(*plan.Parallel); ok {
		return nil, m.runSteps(f, parallel.Branches[m.branch.index].Steps)
	}
	m.environment.enterStep(step)
	return runIteration(m, step, f)
}

// rewindToResumePoint does in memory what storing and restoring a snapshot does.
func (m *Machine) rewindToResumePoint() {
	m.ReadCount, m.Clock, m.EffectKey = m.resumePoint.readCount, m.resumePoint.clock, m.resumePoint.effectKey
	m.openIntent, m.deferral, m.awaitedChildren, m.haltedChildren, m.isInWait, m.isPolling = nil, nil, nil, nil, false, false
	m.journal.Rewind()
}

// findFork returns the state of the concurrent block at which m is, or nil.
func (m *Machine) findFork() *forkFrame { return m.Frames[len(m.Frames)-1].Fork }

// listBranchUndos returns the finished steps of a branch that an enclosing rollback would reverse.
func listBranchUndos(branch *Machine) []*undoRecord {
	collectBranchUndos(branch)
	if owner := findUndoOwner(branch, branch.Frames[:branch.branch.depth]); owner != nil {
		return owner.Undos
	}
	return nil
}

// collectBranchUndos passes the undo records of the branches that have not been joined to m's rollback block.
func collectBranchUndos(m *Machine) {
	fork, owner := m.findFork(), findUndoOwner(m, m.Frames)
	if fork == nil || owner == nil {
		return
	}
	for index := fork.JoinIndex; index < fork.NextIndex; index++ {
		if result := fork.Results[index]; result != nil {
			owner.Undos = append(owner.Undos, result.Undos...)
		} else if branch := fork.unfinished[index]; branch != nil {
			owner.Undos = append(owner.Undos, listBranchUndos(branch)...)
		}
	}
}
