package recipe

import (
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/source"
	"github.com/tadka/tadka/shared/value"
)

// compileTablePoll checks the settings of a poll of a project's table, and returns the type of its rows.
func (c *compiler) compileTablePoll(settings *source.Node, poll *plan.Poll) *value.Type {
	c.usesTables, c.polledTable = true, settings.Get("table")
	if !poll.Since.IsZero() {
		settings.Get("since").Errorf("a table's rows have no timestamps, so since must be beginning or now")
	}
	rowType, _ := c.columnsOf(c.polledTable)
	return rowType
}

// checkPolledTable runs once the masks of all tables are known.
func (c *compiler) checkPolledTable() {
	if c.polledTable == nil {
		return
	}
	declared := c.Tables[c.polledTable.Text]
	if declared != nil && declared.IsMasked {
		c.polledTable.Errorf("the table %s is masked, and a job shows its trigger; read the table in a step of a scheduled recipe instead", declared.Name)
	}
}
