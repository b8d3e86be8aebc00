// Package json reads JSON and JSON Lines files.
package json

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/content"
	"github.com/tadka/tadka/shared/value"
)

// Connector offers json.parse.
func Connector() action.Connector { return action.Connector{Actions: []*action.Spec{parse}} }

type inputs struct {
	Content  *value.File `input:"content,required" help:"A file, or text."`
	Lines    *bool       `input:"lines" help:"Read JSON Lines into a list. Unless set, true for a file named .jsonl or .ndjson."`
	Schema   *value.Type `input:"schema" help:"The type that the value must have. Fields that it does not name are kept."`
	Encoding string      `input:"encoding" help:"The file's encoding. A byte order mark overrides it. UTF-8 unless set."`
}

var parse = action.Define(action.Spec{
	Name:    "json.parse",
	Help:    "Read JSON or JSON Lines, with exact numbers. A list may be of any length.",
	Example: "id: orders\njson.parse:\n  content: '[{\"id\": 1, \"total\": 3.50}]'\n  schema:\n    - id: integer\n      total: decimal\n",
	Offline: true,
	Timeout: content.Timeout,
	Output:  value.RecordOf(value.Field{Name: "value", Optional: true}),
	OutputFor: func(literals *value.Record, _ map[string]*action.Table) *value.Type {
		schema, _ := action.SchemaOf(literals.Get("schema")) // nil if there is none
		return value.RecordOf(value.Field{Name: "value", Type: opened(schema), Optional: schema == nil})
	},
	Check: content.CheckEncoding,
}, func(ctx context.Context, call *action.Call, in inputs) (value.Value, error) {
	v, err := in.read(ctx, call.Blobs)
	if err == nil {
		v, err = opened(in.Schema).Conform(v, call.Zone)
	}
	if err != nil {
		return nil, content.Named(in.Content, err)
	}
	return value.NewRecord().Set("value", v), nil
})

// opened is t with every record open to further fields.
func opened(t *value.Type) *value.Type {
	if t == nil || t.Kind != value.KindList && t.Kind != value.KindRecord {
		return t
	}
	out := &value.Type{Kind: t.Kind, Item: opened(t.Item), Fields: slices.Clone(t.Fields), Open: t.Kind == value.KindRecord}
	for i, f := range out.Fields {
		out.Fields[i].Type = opened(f.Type)
	}
	return out
}

const (
	maxItemBytes = 32 << 20
	// streamDepth is how many records deep a list may lie and still be streamed.
	streamDepth = 8
	// Once the values in memory take spillThresholdBytes, each further list of
	// minSpillBytes or more goes to blob storage.
	spillThresholdBytes = 64 << 20
	minSpillBytes       = 64 << 10
)

func (in inputs) withText(ctx context.Context, use func(io.Reader) error) error {
	r, err := content.Open(ctx, in.Content)
	if err != nil {
		return err
	}
	defer r.Close()
	text, err := content.NewTextReader(r, in.Encoding, "JSON")
	if err != nil {
		return err
	}
	return use(text)
}

func (in inputs) read(ctx context.Context, blobs value.Blobs) (v value.Value, err error) {
	lines := slices.Contains([]string{".jsonl", ".ndjson"}, strings.ToLower(path.Ext(in.Content.Name)))
	if in.Lines != nil {
		lines = *in.Lines
	}
	err = in.withText(ctx, func(text io.Reader) (err error) {
		budget := &content.Budget{R: text, Limit: maxItemBytes,
			Spent: fmt.Errorf("one item of a list, or the JSON outside its lists, is over %d MB", maxItemBytes>>20)}
		r := reader{value.NewJSONReader(budget), budget, blobs}
		if lines {
			v, err = r.lines()
		} else {
			v, err = r.single()
		}
		return err
	})
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		err = in.withText(ctx, func(text io.Reader) error { return locate(text, syntax) })
	}
	return v, err
}

// locate reads the text again, to give a fault's line and column.
func locate(text io.Reader, fault *jsontext.SyntacticError) error {
	before := bufio.NewReader(io.LimitReader(text, fault.ByteOffset))
	line, column := 1, 1
	for r, _, err := before.ReadRune(); err == nil; r, _, err = before.ReadRune() {
		if column++; r == '\n' {
			line, column = line+1, 1
		}
	}
	return fmt.Errorf("invalid JSON at line %d, column %d: %w", line, column, fault.Err)
}

type reader struct {
	*value.JSONReader
	budget *content.Budget
	blobs  value.Blobs
}

func (r reader) single() (value.Value, error) {
	v, err := r.stream(0)
	if errors.Is(err, io.EOF) {
		return nil, errors.New("invalid JSON: it is empty")
	}
	if err != nil {
		return nil, err
	}
	switch _, err := r.Tokens.ReadToken(); {
	case errors.Is(err, io.EOF):
		return v, nil
	case err != nil:
		return nil, err
	}
	return nil, &jsontext.SyntacticError{ByteOffset: r.Tokens.InputOffset() - 1, Err: errors.New("more follows the first value; for JSON Lines, set lines: true")}
}

func (r reader) lines() (value.Value, error) {
	list := value.NewListWriter(r.blobs)
	for n := 0; ; n++ {
		r.budget.Renew()
		r.UsedMemory = 0
		read := r.Next
		if n == 0 {
			read = func() (value.Value, error) { return r.stream(0) }
		}
		v, err := read()
		if errors.Is(err, io.EOF) {
			return list.Finish()
		}
		if err != nil {
			return nil, err
		}
		if n == 0 && holdsRecords(v) && r.Tokens.PeekKind() == 0 { // the same records, saved as one array
			_, err := r.Tokens.ReadToken()
			if errors.Is(err, io.EOF) {
				return v, nil
			}
			return nil, err
		}
		if err := list.Append(v); err != nil {
			return nil, err
		}
	}
}

func holdsRecords(v value.Value) bool {
	if list, ok := v.(value.Sequence); ok {
		for first, err := range list.All() {
			return err == nil && value.KindOf(first) == value.KindRecord
		}
	}
	return false
}

// stream reads a value, holding one item at a time of the outermost lists.
func (r reader) stream(depth int) (value.Value, error) {
	kind := r.Tokens.PeekKind()
	if kind != '[' && kind != '{' || depth == streamDepth {
		return r.Next()
	}
	if _, err := r.Tokens.ReadToken(); err != nil {
		return nil, err
	}
	read := r.items
	if kind == '{' {
		read = func() (value.Value, error) { return r.fields(depth) }
	}
	v, err := read()
	if err == nil {
		_, err = r.Tokens.ReadToken()
	}
	return v, err
}

func (r reader) items() (value.Value, error) {
	list, outerMemory := value.NewListWriter(r.blobs), r.UsedMemory
	for r.Tokens.PeekKind() != ']' {
		item, err := r.Next()
		if err == nil {
			err = list.Append(item)
		}
		if err != nil {
			return nil, err
		}
		r.budget.Renew()
		r.UsedMemory = outerMemory
	}
	items, err := list.Finish()
	if err == nil && r.blobs != nil && outerMemory > spillThresholdBytes && value.EstimateMemory(items) >= minSpillBytes {
		items, err = list.Spill()
	}
	if err != nil {
		return nil, err
	}
	return items, r.ReserveMemory(value.EstimateMemory(items))
}

func (r reader) fields(depth int) (value.Value, error) {
	var names []string
	var values []value.Value
	for r.Tokens.PeekKind() != '}' {
		name, err := r.Tokens.ReadToken()
		if err != nil {
			return nil, err
		}
		names = append(names, name.String())
		v, err := r.stream(depth + 1)
		if err == nil {
			err = r.ReserveMember(len(values), true, names[len(values)])
		}
		if err != nil {
			return nil, err
		}
		values = append(values, v)
	}
	return r.BuildRecord(names, values, depth)
}
