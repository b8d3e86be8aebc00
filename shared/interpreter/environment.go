package interpreter

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tadka/tadka/shared/formula"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/value"
)

var (
	jobShape  = value.NewShape("id", "recipe", "url", "started_at", "triggered_by")
	loopShape = value.NewShape("index", "size", "first", "last")
)

// environment is the formula.Env of a machine's steps. Every value that it
// returns either derives from the plan and the journal, or is recorded before
// the next effect.
type environment struct {
	machine *Machine
	jobURL  string
	trigger value.Value
	// step is the step whose formulas are being evaluated, and drawCount is the
	// number of random values that it has drawn.
	step      *plan.Step
	drawCount int
	// retryError is `error` while a retry's `when` is evaluated.
	retryError *StepError
	// halt is the outcome of a failed Now or Random, which return no error.
	halt *Outcome

	cache formula.Cache
	// hasChangedState is set if a replay must evaluate the current formula, to draw or read the same values.
	hasChangedState      bool
	limitsUnrecordedWork bool
}

// GetCache implements formula.CachingEnv.
func (e *environment) GetCache() *formula.Cache {
	if e.machine.memo != nil {
		e.cache.Memo = e
	}
	return &e.cache
}

func (e *environment) enterStep(step *plan.Step) { e.step, e.drawCount = step, 0 }

// Name implements formula.Env.
func (e *environment) Name(name string) (value.Value, bool) {
	m := e.machine
	switch {
	case name == "trigger":
		return e.trigger, true
	case name == "error" && e.retryError != nil:
		return e.retryError.buildRecord(), true
	}
	blockValue, isBlockName := resolveBlockName(m, name)
	captured, isRecord := blockValue.(*value.Record)
	if isRecord && name == "vars" { // an undo sees the variables that its step saw
		variables := m.getVariables().Clone()
		for name, variable := range captured.All() {
			variables.Set(name, variable)
		}
		return variables, true
	}
	if isBlockName {
		return blockValue, true
	}
	switch name {
	case "vars":
		return m.Variables, true
	case "props":
		return m.program.Properties, true
	case "job":
		return jobShape.Record(value.String(m.job.ID), value.String(m.program.Name), value.String(e.jobURL+m.job.ID),
			convertInstant(m, m.job.Started), value.String(m.job.Cause.String())), true
	}
	step, ok := m.program.stepsByID[name]
	if !ok {
		return nil, false
	}
	return m.Outputs[step.Index], true
}

// resolveBlockName finds a name that an enclosing block defines, innermost first.
func resolveBlockName(m *Machine, name string) (result value.Value, ok bool) {
	for _, f := range slices.Backward(m.Frames[1:]) {
		switch {
		case f.Each != nil:
			result, ok = f.Each.resolveName(m.getStep(f).GetEach(), name)
		case f.While != nil && f.HasStarted && name == "loop":
			index := f.While.Iteration.Index
			result, ok = loopShape.Record(value.Int(index), nil, value.Bool(index == 0), nil), true
		case f.Try.Caught != nil && name == "error":
			result, ok = f.Try.Caught.buildRecord(), true
		}
		if ok {
			return result, true
		}
	}
	return nil, false
}

func convertInstant(m *Machine, at job.Instant) value.Value {
	if at == 0 {
		return nil
	}
	return value.Time{Time: at.Time().In(m.program.Zone)}
}

// Now implements formula.Env with the job's clock.
func (e *environment) Now() time.Time {
	e.hasChangedState = e.hasChangedState || len(e.machine.job.PreviousAttempts) > 0
	clock, halt := readClock(e.machine)
	e.halt = cmp.Or(e.halt, halt)
	return clock.Time().In(e.Zone())
}

// Zone implements formula.Env.
func (e *environment) Zone() *time.Location { return e.machine.program.Zone }

// Random implements formula.Env.
func (e *environment) Random(buffer []byte) {
	e.hasChangedState = true
	derived := e.deriveSeed()
	seed, halt := resolveOverride(e.machine, journal.ReadRandom, uint64(e.drawCount), derived[:])
	e.halt = cmp.Or(e.halt, halt)
	fillRandom(buffer, [32]byte(seed))
}

func fillRandom(buffer []byte, seed [32]byte) {
	_, _ = rand.NewChaCha8(seed).Read(buffer) // it never fails
}

// deriveSeed derives the next draw's seed from the job's secret seed, the step and
// its iterations, so that no replay, and no edit to another step, changes it.
func (e *environment) deriveSeed() [32]byte {
	m := e.machine
	e.drawCount++
	path := job.NewRandomPath(m.job, e.drawCount)
	if e.step != nil {
		path.AddStep(e.step.Key)
	}
	for _, f := range m.Frames[1:] {
		block := m.getStep(f)
		if retriesFromBeginning(block) {
			path.AddRetry(f.RetryCount)
		}
		if f.isRollingBack() {
			path.AddUndo(len(f.Each.Undos))
		} else if block.IsLoop() {
			path.AddIteration(block.Key, f.getIteration().Index)
		}
	}
	return path.DeriveSeed()
}

// Lookup implements formula.Env.
func (e *environment) Lookup(function string, args []value.Value) (value.Value, error) {
	e.hasChangedState = true
	return lookUpTable(e.machine, function, args)
}

// reportEnvironment is the formula.Env of report columns, which are evaluated
// outside the replay and so must not use the journal.
type reportEnvironment struct{ *environment }

func (reportEnvironment) GetCache() *formula.Cache { return nil }

func (r reportEnvironment) Now() time.Time { return r.machine.Clock.Time().In(r.Zone()) }

func (r reportEnvironment) Random(buffer []byte) { fillRandom(buffer, r.deriveSeed()) }

func (reportEnvironment) Lookup(function string, _ []value.Value) (value.Value, error) {
	return nil, fmt.Errorf("%s cannot be used here", function)
}

// EvaluateReport returns the report columns that can be evaluated in the current state.
func (m *Machine) EvaluateReport() [][2]string {
	if m.job.Masked {
		return nil
	}
	var columns [][2]string
	for _, column := range m.program.Report {
		result, err := column.Value.Eval(reportEnvironment{&m.environment})
		if err != nil || result == nil {
			continue
		}
		text, err := value.Text(result)
		if err == nil {
			columns = append(columns, [2]string{column.Name, job.TruncateText(job.RedactTokens(text), job.MaxReportBytes)})
		}
	}
	return columns
}
