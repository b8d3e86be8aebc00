package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
)

const (
	// defaultIncidentInterval groups the incidents of a recipe whose on_failure sets no interval.
	defaultIncidentInterval = time.Hour
	maxIncidentMessageBytes = 2000
)

// incidentStore keeps the failures that belong to no job, and passes them to on_failure.
type incidentStore struct {
	jobs   *jobStore
	plans  *planCatalog
	alerts *alerter
}

// ReportIncident stores incident, or adds its Count, which defaults to 1, to the
// stored one. It starts the on_failure of the recipe, or else of the project.
func (c *Client) ReportIncident(ctx context.Context, incident job.Incident) error {
	return c.incidents.reportIncident(ctx, incident)
}

// ClearIncident deletes the incident of that kind and subject, if there is one.
func (c *Client) ClearIncident(ctx context.Context, kind job.IncidentKind, subject string) error {
	return c.incidents.clearIncident(ctx, kind, subject)
}

// ListIncidents returns the stored incidents, sorted by kind and subject.
func (c *Client) ListIncidents(ctx context.Context) ([]job.Incident, error) {
	var incidents []job.Incident
	err := store.Visit(ctx, c.jobs.rows, job.IncidentsPartition, func(_ *store.Row, incident *job.Incident) error {
		incidents = append(incidents, *incident)
		return nil
	})
	return incidents, err
}

func (s *incidentStore) reportIncident(ctx context.Context, incident job.Incident) error {
	now := s.jobs.now()
	incident.Type, incident.Count = cmp.Or(incident.Type, string(incident.Kind)), max(incident.Count, 1)
	incident.Message = job.TruncateText(incident.Message, maxIncidentMessageBytes)
	_, err := store.Modify(ctx, s.jobs.rows, job.BuildIncidentKey(incident.Kind, incident.Subject), time.Time{}, func(stored *job.Incident) bool {
		firstAt, count := cmp.Or(stored.FirstAt, now), stored.Count+incident.Count
		*stored = incident
		stored.FirstAt, stored.LastAt, stored.Count = firstAt, now, count
		return true
	})
	recipe := cmp.Or(incident.Recipe, incident.Subject)
	source := s.plans.findHandlerSource(recipe)
	if err != nil || source == nil || source.OnFailure == nil {
		return err
	}
	return s.alerts.addToGroup(ctx, &alert{
		Handler: source.OnFailure, Interval: cmp.Or(source.FailureInterval, defaultIncidentInterval), Count: incident.Count,
		Recipe: recipe, Status: job.Failed, StartedAt: now, Failure: job.Failure{Type: incident.Type, Message: incident.Message},
	}, nil)
}

// clearRecipeIncidents deletes the incidents of a recipe's trigger.
func (s *incidentStore) clearRecipeIncidents(ctx context.Context, recipe string) error {
	return cmp.Or(s.clearIncident(ctx, job.IncidentPoll, recipe), s.clearIncident(ctx, job.IncidentRequest, recipe))
}

func (s *incidentStore) clearIncident(ctx context.Context, kind job.IncidentKind, subject string) error {
	_, err := s.jobs.rows.Write(ctx, store.InOrder, buildDelete(job.BuildIncidentKey(kind, subject)))
	return err
}
