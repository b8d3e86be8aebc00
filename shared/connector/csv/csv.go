// Package csv reads and writes CSV files.
package csv

import (
	"cmp"
	"context"
	"io"
	"iter"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/content"
	"github.com/tadka/tadka/shared/connector/sheet"
	"github.com/tadka/tadka/shared/value"
)

// Connector offers csv.parse and csv.format.
func Connector() action.Connector { return action.Connector{Actions: []*action.Spec{parse, format}} }

type parseInputs struct {
	Content *value.File `input:"content,required" help:"A file, or text."`
	ReadOptions
}

var parse = action.Define(action.Spec{
	Name:    "csv.parse",
	Help:    "Read a CSV file into rows. Every column is text unless columns gives its type.",
	Example: "id: sheet\ncsv.parse:\n  content: |\n    sku,price\n    00420,3.50\n  columns:\n    sku: string\n    price: decimal\n",
	Offline: true,
	Timeout: content.Timeout,
	Output:  value.RecordOf(sheet.GetOutputFields(nil)...),
	OutputFor: func(literals *value.Record, _ map[string]*action.Table) *value.Type {
		return value.RecordOf(sheet.GetOutputFields(literals)...)
	},
	Check: func(literals *value.Record, _ []string, _ map[string]*action.Table) error {
		return cmp.Or(check(literals, nil, nil), sheet.Check(literals))
	},
}, func(ctx context.Context, call *action.Call, in parseInputs) (value.Value, error) {
	r, err := content.Open(ctx, in.Content)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	in.Zone = call.Zone
	output, err := in.CollectOutput(call.Blobs, func(reject sheet.RejectFunc) iter.Seq2[*value.Record, error] {
		in.reject = reject
		return Read(r, in.ReadOptions)
	})
	if err != nil {
		return nil, content.Named(in.Content, err)
	}
	return output, nil
})

type formatInputs struct {
	Rows value.Sequence `input:"rows,required" help:"Records, or lists of cells."`
	Name string         `input:"name" default:"rows.csv" help:"The file's name."`
	WriteOptions
}

var format = action.Define(action.Spec{
	Name:    "csv.format",
	Help:    "Write rows as a CSV file. Text never becomes a spreadsheet formula.",
	Example: "id: report\ncsv.format:\n  name: prices.csv\n  rows:\n    - sku: K1\n      price: 3.50\n",
	Offline: true,
	Timeout: content.Timeout,
	Output:  value.RecordOf(value.Field{Name: "file", Type: value.FileType}),
	Check:   check,
}, func(ctx context.Context, call *action.Call, in formatInputs) (value.Value, error) {
	file, err := content.Create(ctx, call.Blobs, in.Name, "text/csv", func(w io.Writer) error {
		return Write(w, in.Rows.All(), in.WriteOptions)
	})
	if err != nil {
		return nil, err
	}
	return value.NewRecord().Set("file", file), nil
})

func check(literals *value.Record, _ []string, _ map[string]*action.Table) error {
	separator, _ := literals.Get("separator").(value.String)
	if _, err := separatorOf(string(separator)); err != nil {
		return &value.Mismatch{Path: "separator", Problem: err.Error()}
	}
	return content.CheckEncoding(literals, nil, nil)
}
