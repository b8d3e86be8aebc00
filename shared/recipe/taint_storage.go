package recipe

import (
	"strings"

	"github.com/tadka/tadka/shared/formula"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/source"
	"github.com/tadka/tadka/shared/value"
)

// Masked data that a step stores in a table or a collection taints the steps
// that read it. A table spans the project, and a collection one recipe.

// getTableTaint returns the taint of a table's rows, or nil if it cannot be masked.
func (l *loader) getTableTaint(name string) *taint {
	table := l.Tables[name]
	if table == nil || table.IsNeverMasked {
		return nil
	}
	if l.tableTaints == nil {
		l.tableTaints = map[string]*taint{}
	}
	if l.tableTaints[name] == nil {
		l.tableTaints[name] = &taint{masked: table.IsMasked}
	}
	return l.tableTaints[name]
}

// markMaskedTables records each table's taint in its declaration, which the plans store.
func (l *loader) markMaskedTables() {
	for name, rows := range l.tableTaints {
		l.Tables[name].IsMasked = rows.masked
	}
}

// trackTableReads taints the current reader with the tables that f may read.
func (c *compiler) trackTableReads(f *formula.Formula) {
	names, isComplete := f.ListTableNames()
	if !isComplete {
		names = keysOf(c.Tables)
	}
	for _, name := range names {
		c.getTableTaint(name).flowInto(c.reader)
	}
}

// trackStoredData links the current step's taint with the table or the collections that a uses. n has its inputs.
func (c *compiler) trackStoredData(a *plan.Action, n *source.Node) {
	if c.place.disabled {
		return
	}
	switch a.Spec.Name {
	case "table.get", "table.search":
		c.getTableTaint(getLiteralText(a, "table")).flowInto(c.reader)
	case "table.add", "table.upsert", "table.update":
		rows := c.getTableTaint(getLiteralText(a, "table"))
		c.reader.flowInto(rows)
		c.wholeJob.flowInto(rows)
	case "collection.load":
		c.trackCollectionWrite(getLiteralText(a, "name"))
	case "collection.query":
		if n.Get("into") != nil {
			c.trackCollectionWrite(getLiteralText(a, "into"))
		}
		c.trackCollectionReads(getOptionalText(n.Get("sql")))
	}
}

// getLiteralText returns the input name of a, or "" if a formula computes it.
func getLiteralText(a *plan.Action, name string) string {
	text, _ := a.Literals.Get(name).(value.String)
	return string(text)
}

// trackCollectionWrite taints the collection name. An empty name stands for any collection.
func (c *compiler) trackCollectionWrite(name string) {
	name = strings.ToLower(name)
	if c.collectionTaints[name] == nil {
		c.collectionTaints[name] = &taint{}
	}
	c.reader.flowInto(c.collectionTaints[name])
}

// trackCollectionReads taints the current reader with each collection that query may name.
func (c *compiler) trackCollectionReads(query string) {
	reader, isComputed := c.reader, isFormula(query)
	query = strings.ToLower(query)
	c.doubts = append(c.doubts, func() { // in a loop, a later step may load it
		for name, rows := range c.collectionTaints {
			if isComputed || strings.Contains(query, name) || strings.ContainsAny(name, "\"'`") {
				rows.flowInto(reader)
			}
		}
	})
}
