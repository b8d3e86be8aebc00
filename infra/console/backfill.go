package console

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/trigger"
	"github.com/tadka/tadka/shared/value"
)

const maxListedInstants = 100

// backfillPage asks for a range, and then lists its instants and asks whether to create their jobs.
type backfillPage struct {
	Recipe string
	Zone   *time.Location
	Form   form
	// Request has the resolved range, which the confirmation submits.
	Request trigger.BackfillRequest
	// Instants are the first of those in the range, if IsPreview is set.
	IsPreview                                bool
	Instants                                 []trigger.BackfilledInstant
	InstantCount, MissingCount, UnknownCount int
}

var backfillSchema = value.RecordOf(value.Field{Name: "since", Type: value.StringType}, value.Field{Name: "until", Type: value.StringType, Optional: true})

// newBackfillPage parses the range of r, if it has one.
func (c *console) newBackfillPage(r *http.Request) (*backfillPage, error) {
	recipePlan, err := c.Ops.Outline(r.PathValue("name"))
	if err != nil {
		return nil, err
	}
	if recipePlan.Trigger.Kind != job.CauseSchedule {
		return nil, badRequest("%s cannot be backfilled, because its trigger is %s and not schedule", recipePlan.Name, recipePlan.Trigger.Kind)
	}
	p := &backfillPage{Recipe: recipePlan.Name, Zone: recipePlan.Trigger.Schedule.Zone()}
	p.Request.IncludeUnknown, p.IsPreview = r.FormValue("include_unknown") != "", r.Form.Has("since") || r.Method == http.MethodPost
	fields, now := p.Form.addFields("", backfillSchema, r.Form), c.now().In(p.Zone)
	since, until := fields[0], fields[1]
	for _, field := range fields {
		field.Control, field.TypeName = "line", "time"
	}
	since.Example, since.Hint = "2027-01-31T09:00", fmt.Sprintf("A date, a time in %s, or a duration before now such as 7d.", p.Zone)
	until.Example, until.Hint = "now", "A date includes its whole day."
	if !p.IsPreview {
		return p, nil
	}
	const problem = "must be a date, a time such as 2027-01-31T09:00, or a duration such as 7d"
	p.Request.Since, err = ops.ParseTime(strings.TrimSpace(since.Text), now)
	if err != nil {
		since.Error = problem
	}
	p.Request.Until = now
	if text := strings.TrimSpace(until.Text); text != "" && text != "now" {
		bound, err := parseUpperBound(text, now)
		if err != nil {
			until.Error = problem
		} else if bound.Before(now) {
			p.Request.Until = bound
		}
	}
	return p, nil
}

// runBackfill calls ops.Backfill if the form is valid, and adds its result to p.
func (c *console) runBackfill(r *http.Request, p *backfillPage) error {
	if !p.IsPreview || !p.Form.isValid() {
		p.IsPreview = false
		return nil
	}
	instants, err := c.Ops.Backfill(lasting(r), p.Recipe, p.Request)
	if errors.Is(err, trigger.ErrInvalidBackfill) {
		p.IsPreview, p.Form.Problem = false, err
		return nil
	}
	p.Instants, p.InstantCount = instants[:min(len(instants), maxListedInstants)], len(instants)
	for _, instant := range instants {
		switch instant.Outcome {
		case trigger.BackfillMissing, trigger.BackfillCreated:
			p.MissingCount++
		case trigger.BackfillUnknown:
			p.UnknownCount++
		}
	}
	return err
}

func (c *console) renderBackfillPage(w http.ResponseWriter, r *http.Request, p *backfillPage) error {
	shown := page{Template: "backfill", Title: "Backfill " + p.Recipe, Section: "recipes", Data: p}
	if !p.Form.isValid() {
		shown.Status = http.StatusUnprocessableEntity
	}
	return c.render(w, r, shown)
}

func (c *console) serveBackfillForm(w http.ResponseWriter, r *http.Request) error {
	p, err := c.newBackfillPage(r)
	if err != nil {
		return err
	}
	p.Request.DryRun = true
	if err := c.runBackfill(r, p); err != nil {
		return err
	}
	return c.renderBackfillPage(w, r, p)
}

func (c *console) submitBackfill(w http.ResponseWriter, r *http.Request) (*ops.Receipt, error) {
	p, err := c.newBackfillPage(r)
	if err != nil {
		return nil, err
	}
	if err := c.runBackfill(r, p); err != nil {
		return nil, err
	}
	if !p.Form.isValid() {
		return nil, c.renderBackfillPage(w, r, p)
	}
	return newReceipt(address{path: "/jobs"}.With("recipe", p.Recipe), fmt.Sprintf("Created %s for %s.", plural(p.MissingCount, "job"), p.Recipe)), nil
}
