package console

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/plan"
)

type connectionRow struct {
	ops.Connection
	// Outage is set while jobs find the connection unavailable.
	Outage *ops.Incident
	// Failure is that of a test that has just failed.
	Failure string
}

func (c *console) listConnectionRows(r *http.Request) ([]connectionRow, error) {
	recipes, err := c.listRecipeRows(r.Context())
	if err != nil {
		return nil, err
	}
	plans := make([]*plan.Plan, len(recipes))
	for i, recipe := range recipes {
		plans[i] = recipe.Plan
	}
	incidents, err := c.Ops.ListIncidents(r.Context())
	var rows []connectionRow
	for _, connection := range c.Ops.ListConnections(plans) {
		row := connectionRow{Connection: connection}
		for _, incident := range incidents {
			if incident.Kind == job.IncidentConnection && incident.Subject == connection.Name {
				row.Outage = &incident
			}
		}
		rows = append(rows, row)
	}
	return rows, err
}

func (c *console) renderConnections(w http.ResponseWriter, r *http.Request, rows []connectionRow) error {
	return c.render(w, r, page{Template: "connections", Title: "Connections", Section: "connections", Status: getFormStatus(r), Data: rows})
}

func (c *console) serveConnections(w http.ResponseWriter, r *http.Request) error {
	rows, err := c.listConnectionRows(r)
	if err != nil {
		return err
	}
	return c.renderConnections(w, r, rows)
}

func (c *console) submitConnectionTest(w http.ResponseWriter, r *http.Request) (*ops.Receipt, error) {
	rows, err := c.listConnectionRows(r)
	if err != nil {
		return nil, err
	}
	name := r.PostFormValue("connection")
	index := slices.IndexFunc(rows, func(row connectionRow) bool { return row.Name == name })
	if index < 0 {
		return nil, refusal{http.StatusNotFound, fmt.Errorf("there is no connection %s", name)}
	}
	rows[index].Failure, err = c.Ops.TestConnection(r.Context(), rows[index].Connection)
	if err != nil {
		return nil, err
	}
	if rows[index].Failure != "" {
		return nil, c.renderConnections(w, r, rows)
	}
	return newReceipt(address{path: "/connections"}, "The test of "+name+" succeeded."), nil
}
