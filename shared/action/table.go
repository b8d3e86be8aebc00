package action

import "github.com/tadka/tadka/shared/value"

// Table is a table that the project declares, kept in the job store. Its JSON
// is part of a plan's hash, so a new field must be omitted when it is zero.
type Table struct {
	Name    string        `json:"Name"`
	Key     []string      `json:"Key"`
	Columns []value.Field `json:"Columns"`
	// Seed is the text of the CSV file that first fills the table, if any.
	Seed        string     `json:"Seed"`
	SeedOptions CSVOptions `json:"SeedOptions,omitzero"`
	// RenamedFrom is the previous name of the table, if any.
	RenamedFrom string `json:"RenamedFrom,omitempty"`
	// IsMasked is set by `mask: true`, and if a recipe of the project writes masked data to the table.
	IsMasked bool `json:"IsMasked,omitempty"`
	// IsNeverMasked is set by `mask: false`.
	IsNeverMasked bool `json:"IsNeverMasked,omitempty"`
}

// CSVOptions configure the reading of a table's rows. Each is the input of csv.parse with the same name.
type CSVOptions struct {
	Encoding       string   `json:"Encoding,omitempty"`
	Separator      string   `json:"Separator,omitempty"`
	Decimal        string   `json:"Decimal,omitempty"`
	DateFormat     string   `json:"DateFormat,omitempty"`
	Totals         string   `json:"Totals,omitempty"`
	Nulls          []string `json:"Nulls,omitempty"`
	HeaderRow      int      `json:"HeaderRow,omitempty"`
	SkipRows       *int     `json:"SkipRows,omitempty"`
	FooterRows     *int     `json:"FooterRows,omitempty"`
	Quote          string   `json:"Quote,omitempty"`
	Ragged         bool     `json:"Ragged,omitempty"`
	RepeatedHeader string   `json:"RepeatedHeader,omitempty"`
}
