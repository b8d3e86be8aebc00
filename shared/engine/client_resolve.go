package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/value"
)

// ResolveRequest declares that an effect with an unknown outcome did happen.
type ResolveRequest struct {
	RequestedBy string
	// CorrectedPlan and ExpectedAttempt are as in RestartRequest.
	CorrectedPlan   *plan.Plan
	ExpectedAttempt int
	// Step selects the run of a step, such as pay[21]. It may be empty, unless concurrent branches leave several.
	Step string
	// Output is the step's output. It may be nil if no formula reads the step.
	Output value.Value
}

// AmbiguousStepError is returned if ResolveRequest.Step is needed.
type AmbiguousStepError struct {
	JobID string
	// Steps are the runs whose outcome is unknown, in the order of their iterations.
	Steps []string
}

func (e *AmbiguousStepError) Error() string {
	const maxListedSteps = 50
	listed := strings.Join(e.Steps[:min(len(e.Steps), maxListedSteps)], ", ")
	return fmt.Sprintf("job %s has %d steps whose outcome is unknown, so name one with --step, such as --step '%s'. They begin with %s", e.JobID, len(e.Steps), e.Steps[0], listed)
}

// MissingOutputError is returned if ResolveRequest.Output is needed, because Line of Recipe reads Step.
type MissingOutputError struct {
	JobID, Recipe, Step string
	Line                int
}

func (e *MissingOutputError) Error() string {
	return fmt.Sprintf("job %s needs the output of %s, which line %d of %s reads; give it with --output", e.JobID, e.Step, e.Line, e.Recipe)
}

// ResolveJob records one outcome_unknown effect of a failed job, or of a child
// that it waited for, as succeeded, and restarts the job from its failed step.
// Any other unknown outcome is not sent again, and fails its step as before.
func (c *Client) ResolveJob(ctx context.Context, id string, request ResolveRequest) (*job.Job, error) {
	isChildResolved := false
	for {
		j, err := c.GetJob(ctx, id)
		if err != nil {
			return nil, err
		}
		next, err := c.prepareRestart(ctx, j, RestartRequest{Mode: job.Resolve, RequestedBy: request.RequestedBy, CorrectedPlan: request.CorrectedPlan, ExpectedAttempt: request.ExpectedAttempt})
		if err == nil && !isChildResolved {
			isChildResolved, err = c.attachResolution(ctx, j, next, request)
		}
		if err != nil {
			return nil, err
		}
		if err := c.restarter.startAttempt(ctx, j, next); !errors.Is(err, store.ErrConflict) {
			return next, err
		}
	}
}

// attachResolution adds the resolution to next, which is j's next attempt, or
// else stores it in the descendant that has the unknown outcome.
func (c *Client) attachResolution(ctx context.Context, j, next *job.Job, request ResolveRequest) (isChildResolved bool, _ error) {
	notUnknown := newStatusError("job %s has no step whose outcome is unknown, so there is nothing to resolve; restart it instead", j.ID)
	if !j.HasUnknownOutcome() {
		return false, notUnknown
	}
	if request.Step != "" {
		notUnknown = newStatusError("job %s has no step %s whose outcome is unknown; `tadka jobs show %[1]s` lists its steps", j.ID, request.Step)
	}
	finished := &next.PreviousAttempts[len(j.PreviousAttempts)]
	finished.Resolution = nil // this resolution replaces a pending one
	resolution, err := c.resolveOwnStep(ctx, j, next, request)
	if resolution != nil || err != nil {
		finished.Resolution = resolution
		return false, err
	}
	search := &descendantResolver{client: c, request: request}
	if err := search.resolveFirstChild(ctx, j); err != nil {
		return false, err
	}
	if !search.isResolved && (!search.hasPendingResolution || request.Step != "") {
		return false, notUnknown
	}
	return true, nil
}

// resolveOwnStep returns the resolution of one of j's steps, or nil if the outcome of each is known.
func (c *Client) resolveOwnStep(ctx context.Context, j, next *job.Job, request ResolveRequest) (*job.Resolution, error) {
	program, err := c.plans.loadProgram(ctx, j.Recipe, j.Plan)
	if err != nil {
		return nil, err
	}
	ledger, err := c.replayer.buildLedger(ctx, next, program.Plan, false)
	if err != nil {
		return nil, err
	}
	record, err := selectUnknownRecord(j, program.Plan, ledger, request.Step)
	if record == nil {
		return nil, err
	}
	return c.buildResolution(ctx, next, program.Plan, record, request.Output)
}

// selectUnknownRecord returns the record that stepRun names, or the default if stepRun is empty. It returns nil if there is none.
func selectUnknownRecord(j *job.Job, recipePlan *plan.Plan, ledger *journal.Ledger, stepRun string) (*journal.Record, error) {
	records := slices.DeleteFunc(slices.Clone(ledger.Records), func(record *journal.Record) bool {
		return !record.HasUnknownOutcome() || len(record.Entry.Children) > 0 || (stepRun != "" && formatRecordName(record) != stepRun)
	})
	if len(records) == 0 {
		return nil, nil
	}
	// Branches are recorded in no predictable order.
	if stepRun == "" && len(records) > 1 && slices.ContainsFunc(records, func(record *journal.Record) bool { return recipePlan.IsInBranch(record.Step) }) {
		slices.SortStableFunc(records, func(a, b *journal.Record) int {
			return slices.Compare(a.Path.ListIterations(), b.Path.ListIterations())
		})
		ambiguous := &AmbiguousStepError{JobID: j.ID}
		for _, record := range records {
			ambiguous.Steps = append(ambiguous.Steps, formatRecordName(record))
		}
		return nil, ambiguous
	}
	if j.Failure.Type == action.TypeUnknown { // the error that the operator saw is the last
		return records[len(records)-1], nil
	}
	return records[0], nil
}

func formatRecordName(record *journal.Record) string {
	return job.FormatStepRun(record.Step.Key, record.Path.ListIterations())
}

func (c *Client) buildResolution(ctx context.Context, next *job.Job, recipePlan *plan.Plan, record *journal.Record, output value.Value) (*job.Resolution, error) {
	step, resolution := record.Step, &job.Resolution{Position: record.ID}
	if record.Entry.Kind == journal.KindTransaction {
		switch {
		case len(record.Entry.Counts) == 0:
			return nil, fmt.Errorf("job %s has no record of the statements of %s, so it cannot be resolved; restart the job to run the transaction again", next.ID, step.Key)
		case output != nil:
			return nil, fmt.Errorf("%s of job %s is a transaction, which takes no output: its statements' results are recorded", step.Key, next.ID)
		}
		return resolution, nil
	}
	if output == nil {
		if reader := recipePlan.FindReader(step.ID); reader != nil {
			return nil, &MissingOutputError{JobID: next.ID, Recipe: next.Recipe, Step: step.Key, Line: reader.Line}
		}
		output = value.NewRecord()
	}
	output, err := conformResolvedOutput(recipePlan, step, output)
	if err != nil {
		return nil, fmt.Errorf("in the output of %s, %w", step.Key, err)
	}
	values := c.jobs.openValues(ctx, next)
	values.InlineBytes = job.MaxReportBytes // the job record keeps every attempt's resolution
	resolution.Output, err = values.StoreValue(output)
	return resolution, err
}

// descendantResolver stores one resolution in a descendant, and does not start it:
// the parent's restart may no longer reach that child.
type descendantResolver struct {
	client  *Client
	request ResolveRequest
	// hasPendingResolution is set if an earlier resolve left one in a descendant.
	isResolved, hasPendingResolution bool
}

// resolveFirstChild searches the children of parent that failed after an unknown outcome, in order.
func (d *descendantResolver) resolveFirstChild(ctx context.Context, parent *job.Job) error {
	ranges, err := journal.ReadChildren(ctx, d.client.jobs.rows, parent.ID)
	if err != nil {
		return err
	}
	for page := range slices.Chunk(job.ListUniqueIDs(ranges), childPageSize) {
		children, err := d.client.GetJobs(ctx, page...)
		if err != nil {
			return err
		}
		for _, child := range children {
			if child == nil || !child.HasUnknownOutcome() {
				continue
			}
			if err := d.resolveChild(ctx, child); err != nil || d.isResolved {
				return err
			}
		}
	}
	return nil
}

func (d *descendantResolver) resolveChild(ctx context.Context, child *job.Job) error {
	if child.PendingResolution != nil {
		d.hasPendingResolution = true
		return nil
	}
	next, err := d.client.prepareRestart(ctx, child, RestartRequest{Mode: job.Resolve})
	if err != nil {
		return err
	}
	resolution, err := d.client.resolveOwnStep(ctx, child, next, d.request)
	if err != nil {
		return err
	}
	if resolution == nil {
		return d.resolveFirstChild(ctx, child)
	}
	attemptCount := len(child.PreviousAttempts)
	_, err = d.client.jobs.updateJob(ctx, child, func(latest *job.Job) bool {
		d.isResolved = len(latest.PreviousAttempts) == attemptCount
		if d.isResolved {
			latest.PendingResolution = resolution
		}
		return d.isResolved
	})
	return err
}

// conformResolvedOutput converts the scalar fields of output to the types that step's action
// declares. An operator may omit fields, so it requires only that a record is a record.
func conformResolvedOutput(recipePlan *plan.Plan, step *plan.Step, output value.Value) (value.Value, error) {
	operation, isAction := step.Do.(*plan.Action)
	if !isAction {
		return output, nil
	}
	declared := operation.Spec.Output
	if operation.Spec.OutputFor != nil {
		declared = cmp.Or(operation.Spec.OutputFor(operation.Literals, recipePlan.Tables), declared)
	}
	if declared == nil || declared.Kind != value.KindRecord {
		return output, nil
	}
	lenient := &value.Type{Kind: value.KindRecord, Open: true}
	for _, field := range declared.Fields {
		if field.Type != nil && !slices.Contains([]value.Kind{value.KindRecord, value.KindList, value.KindFile}, field.Type.Kind) {
			lenient.Fields = append(lenient.Fields, value.Field{Name: field.Name, Type: field.Type, Optional: true})
		}
	}
	return lenient.Conform(output, recipePlan.Zone)
}
