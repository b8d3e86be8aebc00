package ops

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/history"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/value"
)

// Step is one try at one step, as people see it.
type Step struct {
	// Order counts an attempt's runs as they began, from 1, and Within is that of the block around it.
	Order  int `json:"order"`
	Within int `json:"within,omitempty"`
	// Name is the step's id, or else its kind and what it acts on.
	Name   string     `json:"step"`
	Kind   string     `json:"kind"`
	Line   int        `json:"line"`
	Status job.Status `json:"status"`
	// Passes are the indexes in the loops around it, outermost first.
	Passes    []int      `json:"passes,omitempty"`
	Try       int        `json:"try"`
	StartedAt time.Time  `json:"started_at,omitzero"`
	EndedAt   time.Time  `json:"ended_at,omitzero"`
	Until     time.Time  `json:"until,omitzero"`
	Input     value.JSON `json:"input"`
	Output    value.JSON `json:"output"`
	Error     *Error     `json:"error,omitempty"`
	// Log is what a code step printed.
	Log string `json:"log,omitempty"`
	// Children counts the jobs that it made or waits for, and Child is the only one's id.
	Children int    `json:"children,omitempty"`
	Child    string `json:"child,omitempty"`
	// Reused says that it ran in an earlier attempt, and not again in this one.
	Reused bool `json:"reused,omitempty"`

	Run *history.StepRun `json:"-"`
}

// StepOf shows one run of a step.
func StepOf(run *history.StepRun) *Step {
	s := &Step{
		Order: run.Order, Within: run.Within, Name: run.Step.Key, Kind: run.Step.Kind, Line: run.Step.Line, Status: run.Status,
		Passes: run.Iterations, Try: run.RetryCount + 1, StartedAt: run.Started.Time(), EndedAt: run.Ended.Time(), Until: run.Until.Time(),
		Input: value.JSON{Value: job.RedactTokensInValue(run.Input)}, Output: value.JSON{Value: job.RedactTokensInValue(run.Output)},
		Error: errorOf(run.Failure, false), Log: job.RedactTokens(run.Log),
		Children: run.Children.Count(), Reused: run.Reused, Run: run,
	}
	if run.Masked {
		s.Input.Value, s.Output.Value = Masked, Masked
	}
	if s.Error != nil {
		s.Error.Body.Value = job.RedactTokensInValue(run.FailureBody)
	}
	if s.Children == 1 {
		s.Child = run.Children.ListIDs(0, 1)[0]
	}
	return s
}

// History is the steps of one attempt at a job, in the order that they began.
type History struct {
	// Plan is nil if the attempt never started.
	Plan  *plan.Plan
	Steps []*Step
	// Omitted counts the runs that were left out.
	Omitted int
}

// History replays an attempt, counted from 1, or with 0 the latest. If iterationCount is not zero, it
// retains that many iterations at the start and at the end of each loop, and the other runs that did not succeed.
func (o *Ops) History(ctx context.Context, j *job.Job, attempt, iterationCount int) (History, error) {
	window := &iterationWindow{size: iterationCount, blocks: map[int]*openBlock{}}
	recipePlan, err := history.Replay(ctx, o.Client, j, cmp.Or(attempt, len(j.PreviousAttempts)+1)-1, window.addRun)
	return History{Plan: recipePlan, Steps: window.collectSteps(), Omitted: window.omittedCount}, err
}

// Line is one line of a job's log.
type Line struct {
	At      time.Time `json:"at"`
	Level   string    `json:"level"` // info or error
	Step    string    `json:"step,omitempty"`
	Passes  []int     `json:"passes,omitempty"`
	Message string    `json:"message"`
}

// Where names the step and the passes that a line is from.
func (l Line) Where() string { return job.FormatStepRun(l.Step, l.Passes) }

// ListLogLines returns what one run of a step adds to the log.
func ListLogLines(run *history.StepRun) (lines []Line) {
	addLine := func(level, message string) {
		lines = append(lines, Line{max(run.Started, run.Ended).Time(), level, run.Step.Key, run.Iterations, job.RedactTokens(message)})
	}
	for printed := range strings.Lines(run.Log) {
		addLine("info", strings.TrimRight(printed, "\r\n"))
	}
	_, isLog := run.Step.Do.(*plan.Log)
	switch {
	case run.Failure != nil && run.Failure.Step == run.Step.Key:
		addLine("error", run.Failure.Message)
	case isLog && run.Masked:
		addLine("info", string(Masked))
	case isLog:
		message, _ := run.Output.(value.String)
		addLine("info", string(message))
	}
	return lines
}

// Logs gives visit each line of an attempt's log, which only ever grows: its
// start, what its `log` steps said, each failure, and its end.
func (o *Ops) Logs(ctx context.Context, j *job.Job, attempt int, visit func(Line)) error {
	shown := o.Describe(ctx, j)
	attempt = cmp.Or(attempt, shown.Attempt)
	if attempt < 1 || attempt > shown.Attempt {
		return fmt.Errorf("job %s has no attempt %d", j.ID, attempt)
	}
	a := append(shown.Earlier, Attempt{Status: shown.Status, Error: shown.Error, StartedAt: shown.StartedAt, EndedAt: shown.EndedAt})[attempt-1]
	if !a.StartedAt.IsZero() {
		message := "Started by " + shown.TriggeredBy.String()
		if attempt > 1 {
			previous := shown.Earlier[attempt-2]
			message = fmt.Sprintf("Attempt %d: %s, by %s", attempt, previous.Then, cmp.Or(previous.By, "its caller"))
		}
		visit(Line{At: a.StartedAt, Level: "info", Message: message})
	}
	_, err := history.Replay(ctx, o.Client, j, attempt-1, func(run *history.StepRun) {
		for _, line := range ListLogLines(run) {
			visit(line)
		}
	})
	if a.Error != nil {
		visit(Line{At: a.EndedAt, Level: "error", Message: fmt.Sprintf("Ended as %s: %s", a.Status, a.Error.Message)})
	} else if a.Status.Ended() {
		visit(Line{At: a.EndedAt, Level: "info", Message: "Ended as " + string(a.Status)})
	}
	return err
}

// Progress says in a few words where an unfinished job stands.
func (o *Ops) Progress(ctx context.Context, j *job.Job) (string, error) {
	control, err := o.Client.GetControl(ctx)
	if err != nil {
		return "", err
	}
	if control.IsPaused(j.Recipe) {
		return "paused, until `tadka resume`", nil
	}
	var at *history.StepRun
	_, err = history.Replay(ctx, o.Client, j, len(j.PreviousAttempts), func(run *history.StepRun) {
		if at == nil && !run.Status.Ended() {
			at = run
		}
	})
	if at == nil {
		return string(j.Status), err
	}
	words := fmt.Sprintf("%s at %s", j.Status, job.FormatStepRun(at.Step.Key, at.Iterations))
	if wait, isWait := at.Step.Do.(*plan.Wait); isWait && !wait.IsForCallbacks() && at.Children.Count() > 0 {
		finished, err := o.Client.CountEndedChildren(ctx, at.Children)
		return fmt.Sprintf("%s: %d of %d jobs have ended", words, finished, at.Children.Count()), err
	}
	if at.Until != 0 {
		words += " until " + at.Until.Time().Format(time.RFC3339)
	}
	return words, nil
}
