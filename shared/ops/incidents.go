package ops

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/trigger"
)

// ProjectSubject is the subject of the incident for an error in project.yaml. No recipe can have this name.
const ProjectSubject = "project.yaml"

// Incident is a failure that belongs to no job.
type Incident struct {
	Kind job.IncidentKind `json:"kind"`
	// Subject is the name of a recipe or a connection, or project.yaml.
	Subject string `json:"subject"`
	Message string `json:"message"`
	Count   int    `json:"count"`
	// FirstAt and LastAt are zero for an invalid recipe that no server has reported.
	FirstAt time.Time `json:"first_at,omitzero"`
	LastAt  time.Time `json:"last_at,omitzero"`

	// recipe is the recipe that reported a connection's incident.
	recipe string
}

// Describe returns the incident's subject, kind and message as one sentence.
func (i Incident) Describe() string {
	return fmt.Sprintf("%s %s: %s", i.Subject, i.Summarize(), i.Message)
}

// Summarize returns a predicate for the incident's kind, such as "is invalid".
func (i Incident) Summarize() (summary string) {
	switch i.Kind {
	case job.IncidentPoll:
		summary = fmt.Sprintf("has a failing trigger (failures: %d)", i.Count)
	case job.IncidentRequest:
		summary = fmt.Sprintf("rejects requests (rejected: %d)", i.Count)
	case job.IncidentConnection:
		summary = "is an unavailable connection"
	case job.IncidentRecipe:
		summary = "is invalid"
	default:
		summary = "is not started"
	}
	return summary
}

// ListIncidents returns the active incidents, sorted by kind and subject.
// Locally, the project's files decide which recipes are invalid, since the stored
// incidents are current only while a server runs.
func (o *Ops) ListIncidents(ctx context.Context) ([]Incident, error) {
	recipeErrors := o.getLocalProject().recipeErrors
	invalidNames := slices.Sorted(maps.Keys(recipeErrors))
	stored, err := trigger.ListActiveIncidents(ctx, o.triggers, invalidNames)
	if err != nil {
		return nil, err
	}
	incidents, reported := []Incident{}, map[string]job.Incident{}
	for _, incident := range stored {
		if incident.Kind == job.IncidentRecipe {
			reported[incident.Subject] = incident
			continue
		}
		incidents = append(incidents, Incident{
			Kind: incident.Kind, Subject: incident.Subject, Message: incident.Message, Count: incident.Count,
			FirstAt: incident.FirstAt.Time(), LastAt: incident.LastAt.Time(), recipe: incident.Recipe,
		})
	}
	for _, name := range invalidNames {
		incidents = append(incidents, Incident{
			Kind: job.IncidentRecipe, Subject: name, Message: recipeErrors[name], Count: max(reported[name].Count, 1),
			FirstAt: reported[name].FirstAt.Time(), LastAt: reported[name].LastAt.Time(),
		})
	}
	slices.SortStableFunc(incidents, func(a, b Incident) int { return cmp.Compare(a.Kind, b.Kind) })
	return incidents, nil
}

// affectsRecipe reports whether the incident is of r, or of a connection that r is known to use.
func (i Incident) affectsRecipe(r Recipe) bool {
	if i.Kind != job.IncidentConnection {
		return i.Subject == r.Name
	}
	if r.Plan != nil {
		for _, connection := range r.Plan.Connections {
			if connection.Name == i.Subject {
				return true
			}
		}
	}
	return i.recipe == r.Name
}

// GetProjectPause reports whether the project is paused, and why if no user paused it.
func (o *Ops) GetProjectPause(ctx context.Context) (isPaused bool, reason string, _ error) {
	control, err := o.Client.GetControl(ctx)
	if err != nil {
		return false, "", err
	}
	return control.IsPaused(job.ProjectScope), control.GetPauseReason(), nil
}

// DescribeProjectPause returns a sentence about the project's pause, or "" if it is not paused.
func (o *Ops) DescribeProjectPause(ctx context.Context) (string, error) {
	isPaused, reason, err := o.GetProjectPause(ctx)
	if !isPaused {
		return "", err
	}
	if reason == "" {
		return "The project is paused until `tadka resume`", nil
	}
	return "The project is paused until `tadka resume`: " + reason, nil
}
