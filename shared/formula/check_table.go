package formula

import (
	"strings"

	"github.com/tadka/tadka/shared/text"
	"github.com/tadka/tadka/shared/value"
)

// Tables is a Scope that also knows the project's tables.
type Tables interface {
	// Row gives the type of a table's rows, which is nil if it is not known, or
	// says why there is no such table.
	Row(table string) (row *value.Type, problem string)
}

func (n *node) readsTable() bool {
	return n.op == opFunction && (n.name == "lookup" || strings.HasPrefix(n.name, "data_table_"))
}

// table checks the names that a table formula gives outright, and types its result.
func (c *checker) table(n *node) *value.Type {
	tables, known := c.scope.(Tables)
	if !known || len(n.args) == 0 {
		return nil
	}
	if count := len(n.args); count < 2 || count > 3 || count == 3 && n.name == "lookup" {
		return c.report(n, n.name+" takes a table's name, and then what to find in it")
	}
	table, wanted := n.args[len(n.args)-2], n.args[len(n.args)-1]
	name, literal := table.text()
	if _, isText := wanted.text(); isText {
		return c.report(wanted, n.name+" needs columns and values here, such as code: \"EUR\"")
	} else if !literal {
		return nil
	}
	row, problem := tables.Row(name)
	if problem != "" {
		return c.report(table, problem)
	}
	if n.name != "data_table_query" {
		c.columns(wanted, name, row)
		return row
	}
	if wanted.op == opHash && wanted.shape != nil && wanted.entry("mode") == nil {
		return c.report(wanted, `data_table_query needs a mode, as in where: {code: "EUR"}, mode: "some"`)
	}
	c.columns(wanted.entry("where"), name, row)
	return nil
}

// columns reports the keys of a hash that are neither a table's columns nor operators.
func (c *checker) columns(hash *node, table string, row *value.Type) {
	if row == nil || hash == nil || hash.op != opHash {
		return
	}
	for i := 0; i < len(hash.args); i += 2 {
		name, literal := hash.args[i].text()
		if _, found := row.Field(name); literal && !found && !strings.HasPrefix(name, "$") {
			hint := text.DidYouMean(name, row.FieldNames())
			if hint == "" {
				hint = "; its columns are " + strings.Join(row.FieldNames(), ", ")
			}
			c.report(hash.args[i], table+" has no column "+name+hint)
		}
	}
}

// entry is the value that a hash written in place gives a key, or nil.
func (n *node) entry(key string) *node {
	for i := 0; n.op == opHash && i < len(n.args); i += 2 {
		if name, _ := n.args[i].text(); name == key {
			return n.args[i+1]
		}
	}
	return nil
}
