package engine

import (
	"context"
	"errors"
	"time"

	"github.com/tadka/tadka/shared/interpreter"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/value"
)

// Client creates, reads and controls jobs. It never runs one.
type Client struct {
	jobs      *jobStore
	plans     *planCatalog
	controls  *controlStore
	chunks    *chunkStore
	scheduler *scheduler
	finalizer *finalizer
	restarter *restarter
	replayer  *replayer
	incidents *incidentStore
	ownership *ownership
	names     *nameStore
}

// Deploy replaces the current plans. Jobs that have started keep theirs. A
// process that only creates and controls jobs may deploy outlines.
func (c *Client) Deploy(plans ...*plan.Plan) { c.plans.deploy(plans) }

// SetInvalidRecipes names the recipes that exist but do not compile. The sweeper
// leaves their jobs waiting, instead of failing them as those of a removed recipe.
func (c *Client) SetInvalidRecipes(names []string) { c.plans.invalidNames.Store(&names) }

// GetPlan returns a recipe's current plan, or nil.
func (c *Client) GetPlan(recipe string) *plan.Plan { return c.plans.getDeployed(recipe) }

// ListPlans returns the current plans sorted by name. The slice is the same
// until the next Deploy, and the caller must not modify it.
func (c *Client) ListPlans() []*plan.Plan { return c.plans.listDeployed() }

// Event is a request for a job.
type Event struct {
	// Key determines the job's id, so that a repeated event creates no second job.
	// With no key, every event is a new job.
	Key   string
	Cause job.Cause
	// Input builds the value of `trigger`. It stores files and streamed lists in blobs.
	Input func(blobs value.Blobs) (value.Value, error)
}

// NewInput returns the Input of an event whose data is in memory.
func NewInput(data value.Value) func(value.Blobs) (value.Value, error) {
	return func(value.Blobs) (value.Value, error) { return data, nil }
}

// PrepareJob returns the job for an event, for StartJobs or RunJob. It stores only the job's blobs.
func (c *Client) PrepareJob(ctx context.Context, recipePlan *plan.Plan, event Event) (*job.Job, error) {
	id := ""
	if event.Key != "" {
		var err error
		id, err = c.names.deriveJobID(ctx, recipePlan, event.Key)
		if err != nil {
			return nil, err
		}
	}
	j := c.jobs.newJob(id, &recipePlan.Signature, event.Cause)
	j.Keyed, j.RunAs, j.MaskedInput = id != "", recipePlan.Trigger.RunAs, recipePlan.Trigger.Masked
	if event.Cause.Kind == job.CauseUser {
		j.UserRunAt, j.IsCommandRun = j.Created, c.ownership.isRestricted() && !c.ownership.isServerRunning()
		c.ownership.adoptJob(j.ID)
	}
	values := c.jobs.openValues(ctx, j)
	input, err := event.Input(values)
	if err == nil {
		c.jobs.assignQueue(j, &recipePlan.Signature, recipePlan, input)
		j.Input, err = values.StoreValue(input)
	}
	if j.Input.Blob != "" {
		j.InputBytes = value.EstimateMemory(input)
	}
	return j, err
}

// RejectJob marks a prepared job as failed before its first step, because of cause.
func RejectJob(j *job.Job, recipePlan *plan.Plan, cause error) {
	j.Status, j.Ended, j.PendingFinalization = job.Failed, j.Created, new(job.NewFinalization(recipePlan))
	j.Failure = &job.Failure{Type: job.TypeFormula, Message: job.TruncateText(cause.Error(), job.MaxMessageBytes)}
	if j.MaskedInput {
		j.Failure = j.Failure.Mask()
	}
}

// StartJobs stores the prepared jobs that are absent, and notifies their workers.
func (c *Client) StartJobs(ctx context.Context, jobs ...*job.Job) error {
	return c.scheduler.startJobs(ctx, jobs...)
}

// StartJobsWith is StartJobs for up to MaxJobsInCommit jobs, in one commit with
// otherWrites, such as a cursor's. It returns false, and stores nothing, if the
// condition of one of otherWrites fails.
func (c *Client) StartJobsWith(ctx context.Context, jobs []*job.Job, otherWrites ...store.Write) (bool, error) {
	isCommitted, err := c.scheduler.createJobsWith(ctx, jobs, otherWrites)
	if isCommitted {
		c.scheduler.notifyWorkers(ctx, jobs...)
	}
	return isCommitted, err
}

// RunJob invokes a prepared job directly and waits up to timeout for it to end.
// It returns the job's latest record, which is stored by then.
func (c *Client) RunJob(ctx context.Context, j *job.Job, timeout time.Duration) (*job.Job, error) {
	deadline := c.jobs.rows.Clock.Now().Add(timeout)
	j.FailsFast = true
	ended, err := c.scheduler.invokeJob(ctx, j, timeout)
	if ended != nil || errors.Is(err, ErrRejected) {
		return ended, err
	}
	if _, err := c.scheduler.ensureStored(context.WithoutCancel(ctx), j, err != nil); err != nil {
		return nil, err
	}
	return c.AwaitJob(ctx, j.ID, deadline)
}

// GetJob returns a job that users may see, or an error that wraps ErrNoData.
func (c *Client) GetJob(ctx context.Context, id string) (*job.Job, error) {
	return c.jobs.loadVisibleJob(ctx, id)
}

// GetJobs reads several jobs. One that users may not see is nil.
func (c *Client) GetJobs(ctx context.Context, ids ...string) ([]*job.Job, error) {
	jobs, err := c.jobs.loadJobs(ctx, ids...)
	for i, j := range jobs {
		if j != nil && j.IsRetentionExpired(c.jobs.now()) {
			jobs[i] = nil
		}
	}
	return jobs, err
}

// LoadValue reads one of j's payloads, even a masked one. Its files and streamed
// lists can be read until ctx ends.
func (c *Client) LoadValue(ctx context.Context, j *job.Job, payload job.Payload) (value.Value, error) {
	return c.jobs.openValues(ctx, j).LoadValue(payload)
}

// LoadPlan returns the plan that j has started on.
func (c *Client) LoadPlan(ctx context.Context, j *job.Job) (*plan.Plan, error) {
	program, err := c.plans.loadProgram(ctx, j.Recipe, j.Plan)
	if err != nil {
		return nil, err
	}
	return program.Plan, nil
}

// ReplayAttempt replays the started attempt of j with that zero-based index for
// observer. It returns the attempt's plan if that could be loaded.
func (c *Client) ReplayAttempt(ctx context.Context, j *job.Job, attempt int, observer interpreter.Observer) (*plan.Plan, error) {
	config, err := c.replayer.buildAttemptConfig(ctx, j, attempt)
	if err != nil {
		return nil, err
	}
	config.Observer, config.LimitsUnrecordedWork = observer, config.Job.Status == job.Queued || config.Job.Status == job.Running
	config.Memo, err = c.replayer.loadMemo(ctx, j, attempt)
	if err != nil {
		return config.Program.Plan, err
	}
	_, _, err = c.replayer.runReplay(config)
	return config.Program.Plan, err
}

// CountEndedChildren counts the children of a wait that have ended, without reading each.
func (c *Client) CountEndedChildren(ctx context.Context, children job.ChildSet) (int, error) {
	return c.chunks.countEnded(ctx, children.Ranges)
}

// CountQueuedJobs counts the jobs that wait for one of recipe's slots, up to limit.
func (c *Client) CountQueuedJobs(ctx context.Context, recipe string, limit int) (int, error) {
	rows, err := c.jobs.rows.Query(ctx, store.Query{Partition: job.BuildQueuePartition(recipe), Limit: limit})
	return len(rows), err
}
