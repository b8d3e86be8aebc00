package x12

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tadka/tadka/shared/value"
)

// writer writes envelopes, and works out their trailers.
type writer struct {
	out *bufio.Writer
	separators
	now        time.Time
	lineBreaks bool
}

func write(out io.Writer, interchanges value.Sequence, now time.Time, lineBreaks bool) error {
	w := &writer{out: bufio.NewWriter(out), now: now, lineBreaks: lineBreaks}
	_, err := eachRecord(interchanges, "interchanges", w.interchange)
	return cmp.Or(err, w.out.Flush())
}

func (w *writer) put(elements ...string) error {
	for elements[len(elements)-1] == "" {
		elements = elements[:len(elements)-1]
	}
	line := strings.Join(elements, w.element) + w.segment
	if w.lineBreaks && w.segment != "\n" {
		line += "\n"
	}
	_, err := w.out.WriteString(line)
	return err
}

// plain spells one value. X12 has no escape, so text that holds a separator is refused.
func (w *writer) plain(v value.Value) (string, error) {
	var s string
	switch v := v.(type) {
	case nil, value.Marker:
	case value.Date:
		s = v.Format("20060102")
	case value.String, value.Int, value.BigInt, value.Decimal:
		s = fmt.Sprint(v)
	default:
		return "", fmt.Errorf("must be text, a number or a date, not %s", value.Describe(v))
	}
	if i := strings.IndexAny(s, w.element+w.component+w.repetition+w.segment+"\r\n"); i >= 0 {
		r, _ := utf8.DecodeRuneInString(s[i:])
		return "", fmt.Errorf("holds %q, which X12 cannot tell from a separator; remove it, or choose other separators", r)
	}
	return s, nil
}

func joined(list value.List, separator string, spell func(value.Value) (string, error)) (string, error) {
	parts := make([]string, len(list))
	for i, v := range list {
		var err error
		if parts[i], err = spell(v); err != nil {
			return "", err
		}
	}
	return strings.TrimRight(strings.Join(parts, separator), separator), nil // X12 omits trailing empty parts
}

func (w *writer) composite(v value.Value) (string, error) {
	if list, ok := v.(value.List); ok {
		return joined(list, w.component, w.plain)
	}
	return w.plain(v)
}

func (w *writer) repeated(v value.Value) (string, error) {
	r, _ := v.(*value.Record)
	repeats, ok := r.Get("repeats").(value.List)
	switch {
	case !ok:
		return w.composite(v)
	case w.repetition == "":
		return "", errors.New("repeats, and the interchange has no repetition separator")
	}
	return joined(repeats, w.repetition, w.composite)
}

// header spells an envelope's fields. inherited has those that it may leave out.
func (w *writer) header(id string, r *value.Record, t *value.Type, fields []field, inherited map[string]string) (segment, error) {
	for _, name := range r.Names() {
		if _, known := t.Field(name); !known {
			return nil, fmt.Errorf("%s is unknown; the fields are %s", name, strings.Join(t.FieldNames(), ", "))
		}
	}
	header := segment{id}
	for _, f := range fields {
		v := r.Get(f.name)
		if day, ok := v.(value.Date); ok && f.width > 0 {
			v = value.String(day.Format("060102"))
		}
		if f.name == "standard" && w.repetition != "" {
			header = append(header, w.repetition)
			continue
		}
		s, err := w.plain(v)
		if err != nil {
			return nil, fmt.Errorf("%s %w", f.name, err)
		}
		s = cmp.Or(s, inherited[f.name], f.otherwise)
		switch room := f.width - utf8.RuneCountInString(s); {
		case s == "" && f.required:
			return nil, fmt.Errorf("%s is missing", f.name)
		case f.width == 0:
		case room < 0:
			return nil, fmt.Errorf("%s may have at most %d characters, and is %q", f.name, f.width, s)
		case slices.Contains([]string{"control_number", "version", "date", "time"}, f.name):
			if s = strings.Repeat("0", room) + s; strings.Trim(s, "0123456789") != "" {
				return nil, fmt.Errorf("%s must be digits, and is %q", f.name, s)
			}
		default:
			s += strings.Repeat(" ", room)
		}
		header = append(header, s)
	}
	return header, nil
}

func (w *writer) interchange(_ int, r *value.Record) (err error) {
	given, ok := r.Get("separators").(*value.Record)
	if !ok && r.Get("separators") != nil {
		return errors.New("separators must be a record of element, component, repetition and segment")
	}
	version := fmt.Sprintf("%05s", cmp.Or(text(r, "version"), "00401"))
	if w.separators, err = separatorsOf(given, version); err != nil {
		return err
	}
	isa, err := w.header("ISA", r, interchangeType, interchangeFields, map[string]string{"date": w.now.Format("060102"), "time": w.now.Format("1504")})
	if err != nil {
		return err
	}
	if err := w.put(append(isa, w.component)...); err != nil {
		return err
	}
	if _, err := eachRecord(r.Get("segments"), "segments", w.body); err != nil {
		return err
	}
	control, _ := strconv.Atoi(isa[13])
	count, err := eachRecord(r.Get("groups"), "groups", func(number int, group *value.Record) error {
		return w.group(group, map[string]string{
			"sender": text(r, "sender"), "receiver": text(r, "receiver"), "date": w.now.Format("20060102"), "time": w.now.Format("1504"),
			"control_number": strconv.Itoa(control + number - 1), "version": version + "0",
		})
	})
	return cmp.Or(err, w.put("IEA", strconv.Itoa(count), isa[13]))
}

func (w *writer) group(r *value.Record, inherited map[string]string) error {
	gs, err := w.header("GS", r, groupType, groupFields, inherited)
	if err != nil {
		return err
	}
	if err := w.put(gs...); err != nil {
		return err
	}
	seen := map[string]bool{}
	count, err := eachRecord(r.Get("transactions"), "transactions", func(number int, t *value.Record) error {
		st, err := w.header("ST", t, flatType, transactionFields, map[string]string{"control_number": strconv.Itoa(number)})
		if err != nil {
			return err
		}
		if st[2] = fmt.Sprintf("%04s", st[2]); seen[st[2]] {
			return fmt.Errorf("the group has two transactions numbered %s", st[2])
		}
		seen[st[2]] = true
		if err := w.put(st...); err != nil {
			return err
		}
		count, err := eachRecord(t.Get("segments"), "segments", w.body)
		return cmp.Or(err, w.put("SE", strconv.Itoa(count+2), st[2]))
	})
	return cmp.Or(err, w.put("GE", strconv.Itoa(count), gs[6]))
}

func (w *writer) body(_ int, r *value.Record) error {
	id := text(r, "id")
	if !isSegmentID(id) || isEnvelope(id) {
		return fmt.Errorf("id must be a segment's, such as N1, and not an envelope's; it is %q", id)
	}
	elements := segment{id}
	for name, v := range r.All() {
		if name == "id" {
			continue
		}
		place, _ := strconv.Atoi(strings.TrimPrefix(name, id))
		if place < 1 || place > 99 || name != elementName(id, place) {
			return fmt.Errorf("%s is no element of %s; they are named %[2]s01, %[2]s02 and so on", name, id)
		}
		for len(elements) <= place {
			elements = append(elements, "")
		}
		var err error
		if elements[place], err = w.repeated(v); err != nil {
			return fmt.Errorf("%s %w", name, err)
		}
	}
	return w.put(elements...)
}
