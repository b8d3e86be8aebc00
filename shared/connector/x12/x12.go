// Package x12 reads, writes and acknowledges ANSI X12 interchanges. It knows
// envelopes and syntax, and no transaction set's own rules.
package x12

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/content"
	textcodec "github.com/tadka/tadka/shared/text"
	"github.com/tadka/tadka/shared/value"
)

// Connector offers x12.parse, x12.format and x12.acknowledge.
func Connector() action.Connector {
	return action.Connector{Actions: []*action.Spec{parse, format, acknowledge}}
}

type source struct {
	Content  *value.File `input:"content,required" help:"An X12 file, or text."`
	Encoding string      `input:"encoding" help:"The file's encoding, such as windows-1252. UTF-8 unless set."`
}

func (s source) read(ctx context.Context, blobs value.Blobs, strict bool) (*value.Record, error) {
	r, err := content.Open(ctx, s.Content)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	text, err := content.NewTextReader(r, s.Encoding, "X12")
	if err != nil {
		return nil, content.Named(s.Content, err)
	}
	out, err := read(text, blobs, strict)
	return out, content.Named(s.Content, err)
}

type parseInputs struct {
	source
	Strict bool `input:"strict" default:"true" help:"With false, a group's or transaction's wrong count, control number or missing trailer goes to its errors instead of failing the step."`
}

// flatType is a transaction that says where it came from.
var flatType = value.RecordOf(slices.Concat(transactionType.Fields, texts("sender", "receiver", "interchange", "group").Fields)...)

var parse = action.Define(action.Spec{
	Name:    "x12.parse",
	Help:    "Read X12 interchanges, with the separators that each ISA gives, and check their envelopes and counts.",
	Example: "id: edi\nx12.parse:\n  content: =trigger.upload\n",
	Offline: true,
	Timeout: content.Timeout,
	Output:  value.RecordOf(value.Field{Name: "interchanges", Type: value.ListOf(interchangeType)}, value.Field{Name: "transactions", Type: value.ListOf(flatType)}),
	Check:   content.CheckEncoding,
}, func(ctx context.Context, call *action.Call, in parseInputs) (value.Value, error) {
	out, err := in.read(ctx, call.Blobs, in.Strict)
	if err != nil {
		return nil, err
	}
	return out, nil
})

type target struct {
	Name       string      `input:"name" default:"interchange.edi" help:"The file's name."`
	At         value.Value `input:"at" help:"The time for envelopes that give none. Now unless set."`
	LineBreaks bool        `input:"line_breaks" help:"Put each segment on a line of its own."`
}

func (t target) write(ctx context.Context, call *action.Call, interchanges value.Sequence, encoding string) (*value.File, error) {
	now := time.Now()
	if t.At != nil {
		at, err := value.TimeType.Conform(t.At, call.Zone)
		if err != nil {
			return nil, action.Errorf(action.TypeInput, "at: %w", err)
		}
		now = at.(value.Time).Time
	}
	charset, err := textcodec.LookupEncoding(encoding)
	if err != nil {
		return nil, err
	}
	return content.Create(ctx, call.Blobs, t.Name, "application/edi-x12", func(w io.Writer) error {
		return write(charset.NewEncoder().Writer(w), interchanges, now.In(call.Zone), t.LineBreaks)
	})
}

type formatInputs struct {
	Interchanges value.Sequence `input:"interchanges,required" help:"As x12.parse gives them. Each needs sender, receiver, control_number and groups."`
	Encoding     string         `input:"encoding" help:"The file's encoding, such as windows-1252. UTF-8 unless set."`
	target
}

var format = action.Define(action.Spec{
	Name: "x12.format",
	Help: "Write X12 interchanges, computing their padding, counts and trailers.",
	Example: `id: order
x12.format:
  interchanges:
    - sender: ACME
      receiver: PARTNER
      control_number: 17
      groups:
        - type: PO
          transactions:
            - type: "850"
              segments:
                - id: BEG
                  BEG01: "00"
                  BEG02: SA
                  BEG03: PO-1001
                  BEG05: =today
`,
	Offline: true,
	Timeout: content.Timeout,
	Output:  value.RecordOf(value.Field{Name: "file", Type: value.FileType}),
	Check:   content.CheckEncoding,
}, func(ctx context.Context, call *action.Call, in formatInputs) (value.Value, error) {
	file, err := in.write(ctx, call, in.Interchanges, in.Encoding)
	if err != nil {
		return nil, err
	}
	return value.NewRecord().Set("file", file), nil
})

type acknowledgeInputs struct {
	source
	ControlNumber int           `input:"control_number,required" help:"The control number of the first interchange that is written. Each group is answered by one."`
	Reject        []value.Value `input:"reject" help:"Transactions to reject, besides those with faulty envelopes. Each is a control number, a record of interchange, group and control_number, or an item of x12.parse's transactions."`
	Type          string        `input:"type" choices:"997,999" help:"The acknowledgment's transaction set. Unless set, 999 for a group with a 005010X implementation guide, and otherwise 997."`
	target
}

var acknowledge = action.Define(action.Spec{
	Name:    "x12.acknowledge",
	Help:    "Write the 997 or 999 that answers a file. There is no file if it holds only acknowledgments.",
	Example: "id: receipt\nx12.acknowledge:\n  content: =trigger.upload\n  control_number: 18\n",
	Offline: true,
	Timeout: content.Timeout,
	Output: value.RecordOf(
		value.Field{Name: "file", Type: value.FileType, Optional: true},
		value.Field{Name: "all_accepted", Type: value.BooleanType},
		value.Field{Name: "rejected_count", Type: value.IntegerType},
		value.Field{Name: "next_control_number", Type: value.IntegerType},
	),
	Check: content.CheckEncoding,
}, func(ctx context.Context, call *action.Call, in acknowledgeInputs) (value.Value, error) {
	received, err := in.read(ctx, call.Blobs, false)
	if err != nil {
		return nil, err
	}
	rejections, err := parseRejections(in.Reject)
	if err != nil {
		return nil, err
	}
	a := &acknowledger{blobs: call.Blobs, next: in.ControlNumber, rejections: rejections, transactionSet: in.Type}
	answers, err := a.answer(received.Get("interchanges"))
	if err != nil {
		return nil, err
	}
	var file value.Value
	if answers.Len() > 0 {
		if file, err = in.write(ctx, call, answers, in.Encoding); err != nil {
			return nil, err
		}
	}
	return value.NewRecord().Set("file", file).Set("all_accepted", value.Bool(!a.faulty)).
		Set("rejected_count", value.Int(a.rejected)).Set("next_control_number", value.Int(a.next)), nil
})
