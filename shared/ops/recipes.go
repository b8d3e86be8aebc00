package ops

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/trigger"
)

// Recipe is a recipe and its state.
type Recipe struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// State is started, stopped, paused, disabled, or invalid if the recipe has an error and no plan.
	State   string `json:"state"`
	Trigger string `json:"trigger"`
	// When describes a schedule, a poll's times or a topic. NextRun is the next scheduled time.
	When    string    `json:"when,omitempty"`
	NextRun time.Time `json:"next_run,omitzero"`
	// PauseReason is why the project is paused, unless a user paused it.
	PauseReason string `json:"pause_reason,omitempty"`
	// HasOwnPause is set if the recipe was paused by name, and so stays paused when the project is resumed.
	HasOwnPause bool `json:"-"`
	// Incidents are those of the recipe and of its connections.
	Incidents []Incident `json:"incidents,omitempty"`

	Plan *plan.Plan `json:"-"` // may be an outline, and is nil if State is invalid
}

// Recipes lists the current recipes by name.
func (o *Ops) Recipes(ctx context.Context) ([]Recipe, error) {
	control, err := o.Client.GetControl(ctx)
	if err != nil {
		return nil, err
	}
	recipes := []Recipe{}
	for _, plan := range o.Client.ListPlans() {
		r := Recipe{Name: plan.Name, Description: plan.Description, State: stateOf(plan, control), Trigger: plan.Trigger.Kind, Plan: plan}
		if plan.Trigger.Topic != "" {
			r.When = "on " + plan.Trigger.Topic
		}
		if schedule := plan.Trigger.Schedule; schedule != nil {
			r.When = schedule.Describe()
			if r.State == "started" {
				if r.NextRun, err = trigger.FindNextRun(ctx, o.triggers, plan); err != nil {
					return nil, err
				}
			}
		}
		recipes = append(recipes, r)
	}
	incidents, err := o.ListIncidents(ctx)
	if err != nil {
		return nil, err
	}
	for _, incident := range incidents {
		if incident.Kind == job.IncidentRecipe && incident.Subject != ProjectSubject && o.Client.GetPlan(incident.Subject) == nil {
			recipes = append(recipes, Recipe{Name: incident.Subject, State: "invalid"})
		}
	}
	slices.SortFunc(recipes, func(a, b Recipe) int { return cmp.Compare(a.Name, b.Name) })
	for i, r := range recipes {
		recipes[i].PauseReason, recipes[i].HasOwnPause = control.GetPauseReason(), control.HasOwnPause(r.Name)
		for _, incident := range incidents {
			if incident.affectsRecipe(r) {
				recipes[i].Incidents = append(recipes[i].Incidents, incident)
			}
		}
	}
	return recipes, nil
}

func stateOf(plan *plan.Plan, control *job.Control) string {
	switch {
	case control.IsStopped(plan.Name):
		return "stopped"
	case control.IsPaused(plan.Name):
		return "paused"
	case plan.Disabled:
		return "disabled"
	}
	return "started"
}
