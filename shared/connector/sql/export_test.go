package sql

import "github.com/tadka/tadka/shared/value"

// GroupRows returns the groups in which the session's dialect would insert rows.
func (s *Session) GroupRows(rows []*Row) []*RowGroup { return (&writer{Session: s}).groups(rows) }

// NewRow returns a row of nulls.
func NewRow(columns []*Column) *Row {
	return &Row{columns: columns, Values: make([]value.Value, len(columns))}
}

// ParseName exposes name.
func (d *Dialect) ParseName(text string) (TableName, error) { return d.name(text) }
