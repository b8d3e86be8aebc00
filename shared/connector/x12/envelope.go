package x12

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tadka/tadka/shared/value"
)

// field is an element of ISA, GS or ST, under the name that recipes use.
type field struct {
	name string
	// width is that of a padded element of ISA.
	width int
	// otherwise is written for a field that is not given.
	otherwise string
	required  bool
}

// The elements of each header, in order. ISA16 is among the separators.
var (
	interchangeFields = []field{
		{name: "authorization_qualifier", width: 2, otherwise: "00"}, {name: "authorization", width: 10},
		{name: "security_qualifier", width: 2, otherwise: "00"}, {name: "security", width: 10},
		{name: "sender_qualifier", width: 2, otherwise: "ZZ"}, {name: "sender", width: 15, required: true},
		{name: "receiver_qualifier", width: 2, otherwise: "ZZ"}, {name: "receiver", width: 15, required: true},
		{name: "date", width: 6}, {name: "time", width: 4},
		{name: "standard", width: 1, otherwise: "U"}, {name: "version", width: 5, otherwise: "00401"},
		{name: "control_number", width: 9, required: true},
		{name: "acknowledgment_requested", width: 1, otherwise: "0"}, {name: "usage", width: 1, otherwise: "P"},
	}
	groupFields = []field{
		{name: "type", required: true}, {name: "sender"}, {name: "receiver"}, {name: "date"}, {name: "time"},
		{name: "control_number"}, {name: "agency", otherwise: "X"}, {name: "version"},
	}
	transactionFields = []field{{name: "type", required: true}, {name: "control_number"}, {name: "convention"}}
)

const (
	isaElements = 16
	// firstWithRepeats is the version from which ISA11 is a separator.
	firstWithRepeats = "00402"
)

func envelopeType(fields []field, more ...value.Field) *value.Type {
	t := value.RecordOf()
	for _, f := range fields {
		t.Fields = append(t.Fields, value.Field{Name: f.name, Type: value.StringType})
	}
	t.Fields = append(t.Fields, more...)
	return t
}

func texts(names ...string) *value.Type {
	var fields []field
	for _, name := range names {
		fields = append(fields, field{name: name})
	}
	return envelopeType(fields)
}

var (
	errorsField     = value.Field{Name: "errors", Type: value.ListOf(texts("code", "message"))}
	segmentsField   = value.Field{Name: "segments", Type: value.ListOf(&value.Type{Kind: value.KindRecord, Open: true, Fields: texts("id").Fields})}
	transactionType = envelopeType(transactionFields, segmentsField, errorsField)
	groupType       = envelopeType(groupFields, value.Field{Name: "transactions", Type: value.ListOf(transactionType)},
		value.Field{Name: "declared_count", Type: value.IntegerType, Optional: true}, errorsField)
	interchangeType = envelopeType(interchangeFields, value.Field{Name: "separators", Type: texts("element", "component", "repetition", "segment")},
		segmentsField, value.Field{Name: "groups", Type: value.ListOf(groupType)})
)

// separators are those of one interchange. repetition is empty if it has none.
type separators struct{ element, component, repetition, segment string }

func (s separators) record() *value.Record {
	return value.NewRecord().Set("element", value.String(s.element)).Set("component", value.String(s.component)).
		Set("repetition", value.String(s.repetition)).Set("segment", value.String(s.segment))
}

func separatorsOf(given *value.Record, version string) (separators, error) {
	s := separators{cmp.Or(text(given, "element"), "*"), cmp.Or(text(given, "component"), ">"), text(given, "repetition"), cmp.Or(text(given, "segment"), "~")}
	if _, stated := given.Lookup("repetition"); !stated && version >= firstWithRepeats {
		s.repetition = "^"
	}
	if s.repetition != "" && version < firstWithRepeats {
		return s, fmt.Errorf("version %s has no repetition separator", version)
	}
	return s, s.check()
}

func isData(r rune) bool {
	return r == ' ' || r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r))
}

func (s separators) check() error {
	all := []string{s.element, s.component, s.segment, s.repetition}
	for i, one := range all {
		if one != "" && (utf8.RuneCountInString(one) != 1 || strings.ContainsFunc(one, isData) || slices.Contains(all[:i], one)) {
			return errors.New("the separators must be different single characters, and no letter, digit or space")
		}
	}
	return nil
}

func isSegmentID(id string) bool {
	return (len(id) == 2 || len(id) == 3) && id[0] >= 'A' && strings.Trim(id, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789") == ""
}

func isEnvelope(id string) bool {
	return slices.Contains([]string{"ISA", "IEA", "GS", "GE", "ST", "SE"}, id)
}

func elementName(id string, place int) string { return fmt.Sprintf("%s%02d", id, place) }

func text(r *value.Record, name string) string {
	s, _ := value.Text(r.Get(name)) // only a long list can fail, and none belongs here
	return s
}
