package console

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/trigger"
	"github.com/tadka/tadka/shared/value"
)

// resolvePage is the form that records a step with an unknown outcome as succeeded.
type resolvePage struct {
	Job *ops.Job
	// Attempt is the one that the user opened the form for.
	Attempt int
	Form    form
}

var resolveSchema = value.RecordOf(value.Field{Name: "step", Type: value.StringType, Optional: true}, value.Field{Name: "output", Optional: true})

func (c *console) newResolvePage(r *http.Request) (*resolvePage, error) {
	j, err := c.Ops.Client.GetJob(r.Context(), r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	p := &resolvePage{Job: c.Ops.Describe(r.Context(), j), Attempt: len(j.PreviousAttempts) + 1}
	if attempt, err := strconv.Atoi(r.PostFormValue("attempt")); err == nil {
		p.Attempt = attempt
	}
	fields := p.Form.addFields("", resolveSchema, r.PostForm)
	fields[0].Hint = "Needed only if several steps have an unknown outcome, as in pay[21]."
	fields[1].Hint, fields[1].Example = "What the step would have returned. Needed only if a later step reads it.", `{"status": 201, "body": {"id": 7}}`
	return p, nil
}

func (c *console) renderResolvePage(w http.ResponseWriter, r *http.Request, p *resolvePage) error {
	return c.render(w, r, page{Template: "resolve", Title: "Resolve · " + p.Job.Recipe, Section: "jobs", Status: getFormStatus(r), Data: p})
}

func (c *console) serveResolveForm(w http.ResponseWriter, r *http.Request) error {
	p, err := c.newResolvePage(r)
	if err != nil {
		return err
	}
	return c.renderResolvePage(w, r, p)
}

func (c *console) submitResolution(w http.ResponseWriter, r *http.Request) (*ops.Receipt, error) {
	p, err := c.newResolvePage(r)
	if err != nil {
		return nil, err
	}
	submitted := c.readFields(r, p.Form.Fields)
	if !p.Form.isValid() {
		return nil, c.renderResolvePage(w, r, p)
	}
	step, _ := submitted.Get("step").(value.String)
	request := ops.Request{Action: ops.Resolve, Step: strings.TrimSpace(string(step)), Output: submitted.Get("output"), Attempts: map[string]int{p.Job.ID: p.Attempt}}
	err = c.Ops.ApplyRequest(lasting(r), request, p.Job.ID)[0].Err
	if err == nil {
		return newReceipt(jobAddress(p.Job.ID), "Recorded the step as succeeded, and restarted the job."), nil
	}
	if ambiguous, isAmbiguous := errors.AsType[*engine.AmbiguousStepError](err); isAmbiguous {
		stepField := p.Form.Fields[0]
		stepField.FormField = trigger.ListFormFields(value.RecordOf(value.Field{Name: "step", Type: &value.Type{Kind: value.KindString, Choices: ambiguous.Steps}}), nil)[0]
		err = ops.FieldErrors{"step": fmt.Sprintf("is required, because %d steps have an unknown outcome", len(ambiguous.Steps))}
	} else if missing, isMissing := errors.AsType[*engine.MissingOutputError](err); isMissing {
		err = ops.FieldErrors{"output": fmt.Sprintf("is required, because line %d of %s reads the output of %s", missing.Line, missing.Recipe, missing.Step)}
	}
	p.Form.setError(err)
	return nil, c.renderResolvePage(w, r, p)
}
