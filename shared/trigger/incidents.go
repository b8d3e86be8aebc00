package trigger

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
)

const (
	// The delay after a failed tick doubles from minRetryDelay to maxRetryDelay.
	minRetryDelay = time.Second
	maxRetryDelay = 5 * time.Minute
	// RequestIncidentTimeout is how long after its last rejected request an incident stays active.
	RequestIncidentTimeout = time.Hour
)

// ErrReported matches the error of a poll whose incident and backoff are stored.
// Its tick need not be redelivered.
var ErrReported = errors.New("the failure of the trigger was reported")

type reportedError struct{ error }

func (reportedError) Is(target error) bool { return target == ErrReported }

func computeRetryDelay(failureCount int) time.Duration {
	return min(minRetryDelay<<min(failureCount-1, 20), maxRetryDelay)
}

// reportFailure logs the failure of a poll or a schedule, and stores it as an incident.
func reportFailure(ctx context.Context, e *Host, recipe string, failure error) error {
	e.Log.Error("the trigger failed, and will be retried", "recipe", recipe, "error", failure)
	err := e.Client.ReportIncident(ctx, job.Incident{Kind: job.IncidentPoll, Subject: recipe, Message: failure.Error()})
	if err != nil {
		e.Log.Error("reporting the trigger's failure failed", "recipe", recipe, "error", err)
	}
	return err
}

// clearFailure deletes the incident of a poll or a schedule. It writes only if there is one.
func clearFailure(ctx context.Context, e *Host, recipe string) error {
	row, err := e.Store.GetRow(ctx, job.BuildIncidentKey(job.IncidentPoll, recipe))
	if row == nil {
		return err
	}
	e.Log.Info("the trigger's failure is cleared", "recipe", recipe)
	return e.Client.ClearIncident(ctx, job.IncidentPoll, recipe)
}

func isRequestIncidentExpired(e *Host, incident job.Incident) bool {
	return e.Clock.Now().Sub(incident.LastAt.Time()).Abs() > RequestIncidentTimeout
}

// ReportRejections adds count rejected requests to the incident of recipe. If
// that incident has expired, a new one replaces it.
func ReportRejections(ctx context.Context, e *Host, recipe, message string, count int) error {
	row, err := e.Store.GetRow(ctx, job.BuildIncidentKey(job.IncidentRequest, recipe))
	var stored job.Incident
	if row != nil && store.Unmarshal(row.Data, &stored) == nil && isRequestIncidentExpired(e, stored) {
		err = e.Client.ClearIncident(ctx, job.IncidentRequest, recipe)
	}
	if err != nil {
		return err
	}
	return e.Client.ReportIncident(ctx, job.Incident{Kind: job.IncidentRequest, Subject: recipe, Message: message, Count: count})
}

// ListActiveIncidents returns the stored incidents, except the expired ones and
// those of triggers that no longer run. invalidRecipes are the recipes that exist
// although this process may have no plan for them.
func ListActiveIncidents(ctx context.Context, e *Host, invalidRecipes []string) ([]job.Incident, error) {
	incidents, err := e.Client.ListIncidents(ctx)
	if err != nil || len(incidents) == 0 {
		return nil, err
	}
	control, err := e.Client.GetControl(ctx)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(incidents, func(incident job.Incident) bool {
		hasSchedule := slices.Contains(invalidRecipes, incident.Subject)
		hasEndpoint := hasSchedule
		if deployed := e.Client.GetPlan(incident.Subject); deployed != nil && !deployed.Disabled {
			hasSchedule, hasEndpoint = deployed.Trigger.Schedule != nil, deployed.Trigger.Endpoint != nil
		}
		switch incident.Kind {
		case job.IncidentPoll:
			return !hasSchedule || control.IsStopped(incident.Subject)
		case job.IncidentRequest:
			return !hasEndpoint || isRequestIncidentExpired(e, incident)
		}
		return false
	}), nil
}
