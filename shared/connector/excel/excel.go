// Package excel reads and writes .xlsx workbooks. It streams the XML itself,
// since excelize gives a cell's type only with the whole sheet in memory.
package excel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/content"
	"github.com/tadka/tadka/shared/connector/sheet"
	"github.com/tadka/tadka/shared/value"
)

// Connector offers excel.parse and excel.format.
func Connector() action.Connector { return action.Connector{Actions: []*action.Spec{parse, format}} }

type parseInputs struct {
	Content *value.File `input:"content,required" help:"An .xlsx or .xlsm file."`
	Sheet   string      `input:"sheet" help:"The sheet's name. Unless set, the one visible sheet that has the columns, or that has a table."`
	sheet.Settings
}

func output(literals *value.Record, _ map[string]*action.Table) *value.Type {
	return value.RecordOf(append(sheet.GetOutputFields(literals),
		value.Field{Name: "sheet", Type: value.StringType}, value.Field{Name: "sheets", Type: value.ListOf(value.StringType)})...)
}

var parse = action.Define(action.Spec{
	Name:      "excel.parse",
	Help:      "Read a sheet of a workbook into rows. A cell keeps its own type unless columns gives one.",
	Example:   "id: prices\nexcel.parse:\n  content: =trigger.upload\n  sheet: Prices\n  columns:\n    sku: string\n    price: decimal\n",
	Offline:   true,
	Timeout:   content.Timeout,
	Output:    output(nil, nil),
	OutputFor: output,
	Check: func(literals *value.Record, _ []string, _ map[string]*action.Table) error {
		return sheet.Check(literals)
	},
}, func(ctx context.Context, call *action.Call, in parseInputs) (value.Value, error) {
	out, err := read(ctx, call, in)
	return out, content.Named(in.Content, err)
})

func read(ctx context.Context, call *action.Call, in parseInputs) (value.Value, error) {
	if in.Content.Size > maxFileBytes {
		return nil, fmt.Errorf("a workbook may be at most %d MB", maxFileBytes>>20)
	}
	file, err := content.OpenRandomAccess(ctx, in.Content)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	b, err := openBook(ctx, file, in.Content.Size, call.Zone)
	if err != nil {
		return nil, err
	}
	chosen, err := b.choose(in.Sheet, in.Settings)
	if err != nil {
		return nil, err
	}
	result, err := in.CollectOutput(call.Blobs, func(reject sheet.RejectFunc) iter.Seq2[*value.Record, error] {
		return sheet.Reader{Settings: in.Settings, Zone: call.Zone, Reject: reject}.Records(b.rows(chosen))
	})
	if err != nil {
		return nil, fmt.Errorf("sheet %s: %w", chosen.Name, err)
	}
	var names value.List
	for _, s := range b.sheets {
		names = append(names, value.String(s.Name))
	}
	return result.Set("sheet", value.String(chosen.Name)).Set("sheets", names), nil
}

// choose finds the named sheet, or the one that is most like the table wanted.
func (b *book) choose(name string, settings sheet.Settings) (tab, error) {
	var visible []tab
	for _, s := range b.sheets {
		if name != "" && strings.EqualFold(strings.TrimSpace(s.Name), strings.TrimSpace(name)) {
			return s, nil
		}
		if s.State == "" || s.State == "visible" {
			visible = append(visible, s)
		}
	}
	switch {
	case name != "":
		return tab{}, fmt.Errorf("no sheet is named %q; there are %s", name, listed(b.sheets))
	case len(visible) == 0:
		return tab{}, errors.New("the workbook has no visible sheet; set sheet")
	case len(visible) == 1:
		return visible[0], nil
	}
	best, most := visible[:1], 0
	for _, s := range visible {
		switch fit, err := b.fit(s, settings); {
		case err != nil:
			return tab{}, fmt.Errorf("sheet %s: %w", s.Name, err)
		case fit > most:
			best, most = []tab{s}, fit
		case fit == most && fit > 0:
			best = append(best, s)
		}
	}
	if len(best) > 1 {
		return tab{}, fmt.Errorf("the table could be on any of the sheets %s; set sheet", listed(best))
	}
	return best[0], nil
}

// fit ranks a sheet: empty, notes, a table, some of the columns, all required ones.
func (b *book) fit(s tab, settings sheet.Settings) (int, error) {
	var rows []sheet.Row
	fit := 0
	for row, err := range b.rows(s) {
		if err != nil {
			return 0, err
		}
		if fit, rows = max(fit, min(row.Filled(), 2)), append(rows, row.Clone()); len(rows) == sheet.HeaderRows {
			break
		}
	}
	switch _, count, complete := settings.Named(rows); {
	case complete:
		return 4, nil
	case count > 0:
		return 3, nil
	}
	return fit, nil
}

func listed(sheets []tab) string {
	var names []string
	for _, s := range sheets {
		names = append(names, fmt.Sprintf("%q", s.Name))
	}
	return strings.Join(names, ", ")
}

type formatInputs struct {
	Rows  value.Sequence `input:"rows,required" help:"Records, or lists of cells."`
	Name  string         `input:"name" default:"rows.xlsx" help:"The file's name."`
	Sheet string         `input:"sheet" default:"Sheet1" help:"The sheet's name."`
	sheet.Layout
}

var format = action.Define(action.Spec{
	Name:    "excel.format",
	Help:    "Write rows as a workbook of one sheet. Numbers, dates and booleans keep their types, and text never becomes a formula.",
	Example: "id: report\nexcel.format:\n  name: prices.xlsx\n  rows:\n    - sku: K1\n      price: 3.50\n",
	Offline: true,
	Timeout: content.Timeout,
	Output:  value.RecordOf(value.Field{Name: "file", Type: value.FileType}),
	Check: func(literals *value.Record, _ []string, _ map[string]*action.Table) error {
		if name, ok := literals.Get("sheet").(value.String); ok {
			return checkSheetName(string(name))
		}
		return nil
	},
}, func(ctx context.Context, call *action.Call, in formatInputs) (value.Value, error) {
	if err := checkSheetName(in.Sheet); err != nil {
		return nil, action.Errorf(action.TypeInput, "%w", err)
	}
	file, err := content.Create(ctx, call.Blobs, in.Name, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", func(w io.Writer) error {
		return write(w, in, call.Zone)
	})
	if err != nil {
		return nil, err
	}
	return value.NewRecord().Set("file", file), nil
})
