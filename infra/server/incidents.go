package server

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tadka/tadka/infra/workspace"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/ops"
)

const incidentCheckInterval = 2 * time.Second

// recordDeployment saves the deployed plans as the last good ones, and reports the invalid recipes of p.
func recordDeployment(ctx context.Context, s *workspace.Session, p *workspace.Project) {
	if err := s.SaveLastGoodPlans(); err != nil {
		s.Log.Error("saving the last good plans failed", "error", err)
	}
	if err := reportInvalidRecipes(ctx, s, p); err != nil && ctx.Err() == nil {
		s.Log.Error("reporting the invalid recipes failed", "error", err)
	}
}

// reportInvalidRecipes reports each error of p that is not stored yet, and clears the incidents of the corrected recipes.
func reportInvalidRecipes(ctx context.Context, s *workspace.Session, p *workspace.Project) error {
	recipeErrors := p.ListRecipeErrors()
	if p.IsProjectFileUnusable { // one alert, instead of one for each recipe
		maps.DeleteFunc(recipeErrors, func(name, _ string) bool { return name != ops.ProjectSubject })
	}
	incidents, err := s.Client.ListIncidents(ctx)
	if err != nil {
		return err
	}
	var errs []error
	for _, incident := range incidents {
		switch message, isInvalid := recipeErrors[incident.Subject]; {
		case incident.Kind != job.IncidentRecipe:
		case !isInvalid:
			errs = append(errs, s.Client.ClearIncident(ctx, incident.Kind, incident.Subject))
		case message == incident.Message:
			delete(recipeErrors, incident.Subject)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(recipeErrors)) {
		errs = append(errs, s.Client.ReportIncident(ctx, job.Incident{Kind: job.IncidentRecipe, Subject: name, Message: recipeErrors[name]}))
	}
	return errors.Join(errs...)
}

// logIncidents logs each incident and each pause of the project when it begins
// and when it ends, whichever process stored it, until ctx is done.
func logIncidents(ctx context.Context, s *workspace.Session) {
	type incidentKey struct {
		kind    job.IncidentKind
		subject string
	}
	var wasActive map[incidentKey]bool
	lastPause := ""
	for err := ctx.Err(); err == nil; err = s.Clock.Sleep(ctx, incidentCheckInterval) {
		incidents, listErr := s.ListIncidents(ctx)
		pause, pauseErr := s.DescribeProjectPause(ctx)
		if listErr != nil || pauseErr != nil {
			continue // the sweeper logs a store that cannot be read
		}
		isActive := map[incidentKey]bool{}
		for _, incident := range incidents {
			key := incidentKey{incident.Kind, incident.Subject}
			isActive[key] = true
			if !wasActive[key] {
				s.Log.Warn("incident is active", "kind", key.kind, "subject", key.subject, "message", incident.Message)
			}
		}
		for key := range wasActive {
			if !isActive[key] {
				s.Log.Info("incident ended", "kind", key.kind, "subject", key.subject)
			}
		}
		if pause != lastPause && pause != "" {
			s.Log.Warn("project paused", "message", pause)
		} else if pause != lastPause {
			s.Log.Info("project resumed")
		}
		wasActive, lastPause = isActive, pause
	}
}
