package console

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/trigger"
	"github.com/tadka/tadka/shared/value"
)

// schemaOf is the type of what a person gives a recipe: its parameters, or a request's body.
func schemaOf(plan *plan.Plan) *value.Type {
	if plan.Trigger.Endpoint != nil {
		return plan.Trigger.Endpoint.Schema
	}
	return plan.Parameters
}

// getPathSchema returns the parameters in the path of endpoint.
func getPathSchema(endpoint *plan.Endpoint) *value.Type {
	if endpoint.PathSchema != nil {
		return endpoint.PathSchema
	}
	schema := value.RecordOf()
	for segment := range strings.SplitSeq(endpoint.Path, "/") {
		if strings.HasPrefix(segment, "{") {
			schema.Fields = append(schema.Fields, value.Field{Name: strings.Trim(segment, "{}"), Type: value.StringType})
		}
	}
	return schema
}

// runPage has two forms: one for a recipe's fields, and one for the whole event as JSON.
type runPage struct {
	Plan       *plan.Plan
	Incidents  []ops.Incident
	Form, JSON form
	AsJSON     bool
	MaxBytes   int

	pathFields, queryFields, bodyFields []*formField
	// hasRawBody is set if bodyFields is one field for the body of an endpoint that has no schema.
	hasRawBody bool
}

func (c *console) newRunPage(r *http.Request) (*runPage, error) {
	recipePlan, err := c.Ops.Outline(r.PathValue("name"))
	if err != nil {
		return nil, err
	}
	p, schema := &runPage{Plan: recipePlan, MaxBytes: largestForm}, schemaOf(recipePlan)
	fieldValues, jsonValues := r.PostForm, r.PostForm
	if r.URL.Query().Get("as") == "json" {
		p.AsJSON, fieldValues = true, nil
	}
	example := "{}"
	if schema != nil {
		example = trigger.FormatExample(schema)
	}
	if endpoint := recipePlan.Trigger.Endpoint; endpoint != nil {
		pathSchema := getPathSchema(endpoint)
		p.pathFields, p.queryFields = p.Form.addFields("path.", pathSchema, fieldValues), p.Form.addFields("query.", endpoint.QuerySchema, fieldValues)
		for _, field := range p.Form.Fields {
			field.Hint = "The recipe reads it as trigger." + field.Name + "."
		}
		if len(p.pathFields) > 0 {
			example = fmt.Sprintf(`{"path": %s, "body": %s}`, trigger.FormatExample(pathSchema), example)
		}
		p.hasRawBody = len(p.Form.Fields) > 0 && (schema == nil || len(schema.Fields) == 0)
	}
	if p.hasRawBody {
		schema = value.RecordOf(value.Field{Name: "body", Type: schema, Optional: true})
	}
	p.bodyFields = p.Form.addFields("", schema, fieldValues)
	p.AsJSON = p.AsJSON || len(p.Form.Fields) == 0
	if !p.AsJSON {
		jsonValues = nil
	}
	event := p.JSON.addFields("", value.RecordOf(value.Field{Name: "event", Optional: true}), jsonValues)[0]
	event.Example, event.Hint = example, "What the recipe reads as trigger."
	return p, nil
}

// readEvent returns the submitted event, and the form that holds its errors.
func (c *console) readEvent(r *http.Request, p *runPage) (value.Value, *form) {
	if p.AsJSON {
		return c.readFields(r, p.JSON.Fields).Get("event"), &p.JSON
	}
	body, endpoint := c.readFields(r, p.bodyFields), p.Plan.Trigger.Endpoint
	if endpoint == nil {
		return body, &p.Form
	}
	request := value.NewRecord()
	if p.hasRawBody {
		request = body
	} else {
		request.Set("body", body)
	}
	if len(endpoint.Methods) > 0 && !slices.Contains(endpoint.Methods, http.MethodPost) {
		request.Set("method", value.String(endpoint.Methods[0]))
	}
	return request.Set("path", c.readFields(r, p.pathFields)).Set("query", c.readFields(r, p.queryFields)), &p.Form
}

// checkEvent returns an error unless event conforms to the recipe's trigger and has every path parameter.
func (c *console) checkEvent(p *runPage, event value.Value) error {
	sample, err := trigger.Sample(p.Plan, event, c.now())
	if err != nil {
		return err
	}
	request, _ := sample.(*value.Record)
	path, _ := request.Get("path").(*value.Record)
	for _, field := range p.pathFields {
		if path.Get(field.Label) == nil {
			return fmt.Errorf("%s is missing; enter a whole request, such as %s", field.Name, p.JSON.Fields[0].Example)
		}
	}
	return nil
}

func (c *console) renderRunPage(w http.ResponseWriter, r *http.Request, p *runPage) error {
	incidents, err := c.Ops.ListIncidents(r.Context())
	if err != nil {
		return err
	}
	p.Incidents = slices.DeleteFunc(incidents, func(incident ops.Incident) bool {
		return incident.Kind != job.IncidentRecipe || incident.Subject != p.Plan.Name
	})
	return c.render(w, r, page{Template: "run", Title: "Run " + p.Plan.Name, Section: "recipes", Status: getFormStatus(r), Data: p})
}

func (c *console) serveRunForm(w http.ResponseWriter, r *http.Request) error {
	p, err := c.newRunPage(r)
	if errors.Is(err, ops.ErrNoRecipe) { // the recipe's page has its error, if it is invalid
		return c.serveRecipe(w, r)
	}
	if err != nil {
		return err
	}
	return c.renderRunPage(w, r, p)
}

func (c *console) submitRun(w http.ResponseWriter, r *http.Request) (*ops.Receipt, error) {
	p, err := c.newRunPage(r)
	if err != nil {
		return nil, err
	}
	event, submitted := c.readEvent(r, p)
	if submitted.isValid() {
		submitted.Problem = c.checkEvent(p, event)
	}
	if !submitted.isValid() {
		return nil, c.renderRunPage(w, r, p)
	}
	j, err := c.Ops.Run(lasting(r), p.Plan.Name, func(value.Blobs) (value.Value, error) { return event, nil })
	if err != nil {
		return nil, err
	}
	return newReceipt(jobAddress(j.ID), ""), nil
}
