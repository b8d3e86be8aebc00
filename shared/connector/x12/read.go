package x12

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/tadka/tadka/shared/value"
)

// parser reads envelopes. Unless it is strict, a fault that a 997 can report
// goes to its envelope's errors.
type parser struct {
	scanner
	blobs  value.Blobs
	strict bool
	// ahead is the next segment.
	ahead segment
	// transactions are those of the whole file.
	transactions *value.ListWriter
}

func read(r io.Reader, blobs value.Blobs, strict bool) (*value.Record, error) {
	p := &parser{scanner: scanner{Reader: bufio.NewReader(r)}, blobs: blobs, strict: strict, transactions: value.NewListWriter(blobs)}
	list := value.NewListWriter(blobs)
	for {
		header, err := p.header()
		if err != nil {
			return nil, err
		}
		if header == nil {
			break
		}
		interchange, err := p.interchange(header)
		if err == nil {
			err = list.Append(interchange)
		}
		if err != nil {
			return nil, err
		}
	}
	if p.count == 0 {
		return nil, errors.New("the file is empty")
	}
	out := value.NewRecord()
	return out, cmp.Or(finish(out, "interchanges", list), finish(out, "transactions", p.transactions))
}

func finish(r *value.Record, name string, w *value.ListWriter) error {
	list, err := w.Finish()
	r.Set(name, list)
	return err
}

func (p *parser) advance() (err error) {
	p.ahead, err = p.next()
	return err
}

func headerRecord(header segment, fields []field) *value.Record {
	r := value.NewRecord()
	for i, f := range fields {
		r.Set(f.name, value.String(strings.TrimSpace(header.at(i+1))))
	}
	return r
}

// sameNumber lets leading zeros differ.
func sameNumber(a, b string) bool {
	a, b = strings.TrimSpace(a), strings.TrimSpace(b)
	return a != "" && b != "" && strings.TrimLeft(a, "0") == strings.TrimLeft(b, "0")
}

// trailer says what an envelope's last segment must hold, and the codes by
// which a 997 reports that it is missing, or has another count or control number.
type trailer struct{ id, counts, missing, count, control string }

var (
	iea = trailer{id: "IEA", counts: "groups"}
	ge  = trailer{"GE", "transactions", "3", "5", "4"}
	se  = trailer{"SE", "segments", "2", "4", "3"}
)

// faults are those of one envelope.
type faults value.List

func (p *parser) note(f *faults, code, format string, args ...any) error {
	err := p.faultf(format, args...)
	if p.strict || code == "" {
		return err
	}
	*f = append(*f, value.NewRecord().Set("code", value.String(code)).Set("message", value.String(err.Error())))
	return nil
}

func (p *parser) close(f *faults, t trailer, control string, count int) error {
	if p.ahead[0] != t.id {
		return p.note(f, t.missing, "%s comes before the %s of %s", p.ahead[0], t.id, control)
	}
	var err error
	if !sameNumber(p.ahead.at(1), strconv.Itoa(count)) {
		err = p.note(f, t.count, "%s01 counts %q %s in %s, and there are %d", t.id, p.ahead.at(1), t.counts, control, count)
	}
	if err == nil && !sameNumber(strings.TrimFunc(p.ahead.at(2), isPadding), control) {
		err = p.note(f, t.control, "%s02 is %q, and its header's control number is %q", t.id, p.ahead.at(2), control)
	}
	if err != nil || t == iea {
		return err
	}
	return p.advance()
}

func (p *parser) interchange(header segment) (*value.Record, error) {
	r := headerRecord(header, interchangeFields).Set("separators", p.record())
	segments, groups := value.NewListWriter(p.blobs), value.NewListWriter(p.blobs)
	err := p.advance()
	for err == nil && !isEnvelope(p.ahead[0]) { // such as TA1
		err = cmp.Or(segments.Append(p.segmentRecord(p.ahead)), p.advance())
	}
	count := 0
	for ; err == nil && p.ahead[0] == "GS"; count++ {
		var group *value.Record
		if group, err = p.group(r); err == nil {
			err = groups.Append(group)
		}
	}
	if err != nil {
		return nil, err
	}
	return r, cmp.Or(p.close(nil, iea, text(r, "control_number"), count), finish(r, "segments", segments), finish(r, "groups", groups))
}

func (p *parser) group(interchange *value.Record) (*value.Record, error) {
	r, list := headerRecord(p.ahead, groupFields), value.NewListWriter(p.blobs)
	seen, count := map[string]bool{}, 0
	err := p.advance()
	for ; err == nil && p.ahead[0] == "ST"; count++ {
		var t *value.Record
		if t, err = p.transaction(seen); err == nil {
			flat := t.Clone().Set("sender", interchange.Get("sender")).Set("receiver", interchange.Get("receiver")).
				Set("interchange", interchange.Get("control_number")).Set("group", r.Get("control_number"))
			err = cmp.Or(list.Append(t), p.transactions.Append(flat))
		}
	}
	if err != nil {
		return nil, err
	}
	if declared, err := strconv.Atoi(strings.TrimSpace(p.ahead.at(1))); err == nil && p.ahead[0] == ge.id {
		r.Set("declared_count", value.Int(declared))
	}
	f := faults{}
	err = cmp.Or(p.close(&f, ge, text(r, "control_number"), count), finish(r, "transactions", list))
	return r.Set("errors", value.List(f)), err
}

func (p *parser) transaction(seen map[string]bool) (*value.Record, error) {
	r, list, f := headerRecord(p.ahead, transactionFields), value.NewListWriter(p.blobs), faults{}
	control := text(r, "control_number")
	var err error
	if seen[control] {
		err = p.note(&f, "23", "the group has two transactions numbered %s", control)
	}
	if seen[control] = true; err == nil {
		err = p.advance()
	}
	count := 2 // ST and SE
	for ; err == nil && !isEnvelope(p.ahead[0]); count++ {
		err = cmp.Or(list.Append(p.segmentRecord(p.ahead)), p.advance())
	}
	if err != nil {
		return nil, err
	}
	err = cmp.Or(p.close(&f, se, control, count), finish(r, "segments", list))
	return r.Set("errors", value.List(f)), err
}

func (s separators) segmentRecord(found segment) *value.Record {
	r := value.NewRecord().Set("id", value.String(found[0]))
	for i, element := range found {
		if i > 0 && element != "" {
			r.Set(elementName(found[0], i), s.elementValue(element))
		}
	}
	return r
}

func (s separators) elementValue(element string) value.Value {
	var list value.List
	switch {
	case s.repetition != "" && strings.Contains(element, s.repetition):
		for part := range strings.SplitSeq(element, s.repetition) {
			list = append(list, s.elementValue(part))
		}
		return value.NewRecord().Set("repeats", list)
	case strings.Contains(element, s.component):
		for part := range strings.SplitSeq(element, s.component) {
			list = append(list, value.String(part))
		}
		return list
	}
	return value.String(element)
}

// eachRecord visits a list of records, and puts an item's place before its
// error. Null is an empty list.
func eachRecord(list value.Value, name string, visit func(number int, r *value.Record) error) (count int, _ error) {
	items, ok := list.(value.Sequence)
	if !ok {
		if list == nil {
			return 0, nil
		}
		return 0, fmt.Errorf("%s must be a list, not %s", name, value.Describe(list))
	}
	for item, err := range items.All() {
		if r, ok := item.(*value.Record); ok {
			err = visit(count+1, r)
		} else if err == nil {
			err = fmt.Errorf("must be a record, not %s", value.Describe(item))
		}
		if err != nil {
			return 0, fmt.Errorf("%s[%d]: %w", name, count, err)
		}
		count++
	}
	return count, nil
}
