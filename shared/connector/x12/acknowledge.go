package x12

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tadka/tadka/shared/value"
)

// acknowledger answers each functional group with a 997 or a 999.
type acknowledger struct {
	blobs value.Blobs
	// next is the control number of the next interchange, and of its one group.
	next int
	// transactionSet is the type input, which may be empty.
	transactionSet string
	rejections     []*rejection
	rejected       int
	faulty         bool
}

func (a *acknowledger) answer(interchanges value.Value) (value.Sequence, error) {
	answers := value.NewListWriter(a.blobs)
	_, err := eachRecord(interchanges, "interchanges", func(_ int, received *value.Record) error {
		_, err := eachRecord(received.Get("groups"), "groups", func(_ int, group *value.Record) error {
			if text(group, "type") == "FA" { // an acknowledgment is never acknowledged
				return nil
			}
			segments, err := a.buildSegments(received, group)
			if err != nil {
				return err
			}
			return answers.Append(a.reply(received, group, segments))
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	for index, r := range a.rejections {
		if r.matchedGroup == nil {
			return nil, fmt.Errorf("reject[%d], with the control number %s, matches no transaction", index, r.controlNumber)
		}
	}
	return answers.Finish()
}

// guide999 is the implementation guide of the 999.
const guide999 = "005010X231A1"

// uses999 reports whether group is answered by a 999, as the health care guides of release 005010 expect.
func (a *acknowledger) uses999(group *value.Record) bool {
	return a.transactionSet == "999" || a.transactionSet == "" && strings.HasPrefix(text(group, "version"), "005010X")
}

// reply is an interchange that goes back the way that received came.
func (a *acknowledger) reply(received, group *value.Record, segments value.Sequence) *value.Record {
	version := text(group, "version")
	version = version[:min(len(version), 6)]
	transaction := value.NewRecord().Set("type", value.String("997")).Set("segments", segments)
	if a.uses999(group) {
		version = guide999
		transaction.Set("type", value.String("999")).Set("convention", value.String(guide999))
	}
	answer := value.NewRecord().Set("type", value.String("FA")).Set("sender", group.Get("receiver")).Set("receiver", group.Get("sender")).
		Set("version", value.String(version)).Set("transactions", value.List{transaction})
	r := value.NewRecord().Set("control_number", value.Int(a.next)).Set("groups", value.List{answer})
	a.next++
	for _, suffix := range []string{"", "_qualifier"} {
		r.Set("sender"+suffix, received.Get("receiver"+suffix)).Set("receiver"+suffix, received.Get("sender"+suffix))
	}
	for _, name := range []string{"standard", "version", "usage", "separators"} {
		r.Set(name, received.Get(name))
	}
	return r
}

func newSegment(id string, elements ...string) *value.Record {
	r := value.NewRecord().Set("id", value.String(id))
	for i, element := range elements {
		r.Set(elementName(id, i+1), value.String(element))
	}
	return r
}

func codesOf(envelope *value.Record) (codes []string) {
	for _, fault := range envelope.Get("errors").(value.List) {
		codes = append(codes, text(fault.(*value.Record), "code"))
	}
	return codes
}

func (a *acknowledger) buildSegments(interchange, group *value.Record) (value.Sequence, error) {
	list, groupCodes, accepted := value.NewListWriter(a.blobs), codesOf(group), 0
	is999, trailerID := a.uses999(group), "AK5"
	groupHeader := []string{text(group, "type"), text(group, "control_number")}
	if is999 {
		trailerID, groupHeader = "IK5", append(groupHeader, text(group, "version"))
	}
	if err := list.Append(newSegment("AK1", groupHeader...)); err != nil {
		return nil, err
	}
	received, err := eachRecord(group.Get("transactions"), "transactions", func(_ int, t *value.Record) error {
		control, codes := text(t, "control_number"), codesOf(t)
		for _, r := range a.rejections {
			isMatch, err := r.matchTransaction(interchange, group, control)
			if err != nil {
				return err
			}
			if isMatch {
				codes = append(codes, "5") // one or more segments in error
			}
		}
		status := "R"
		switch {
		case groupCodes != nil: // the group is rejected whole
			return nil
		case codes == nil:
			status = "A"
			accepted++
		}
		header := []string{text(t, "type"), control}
		if is999 {
			header = append(header, text(t, "convention"))
		}
		return cmp.Or(list.Append(newSegment("AK2", header...)), list.Append(newSegment(trailerID, append([]string{status}, slices.Compact(codes)...)...)))
	})
	if err != nil {
		return nil, err
	}
	status := "P"
	switch {
	case accepted == received && groupCodes == nil:
		status = "A"
	case accepted == 0:
		status = "R"
	}
	a.rejected, a.faulty = a.rejected+received-accepted, a.faulty || status != "A"
	totals := []string{status, cmp.Or(text(group, "declared_count"), strconv.Itoa(received)), strconv.Itoa(received), strconv.Itoa(accepted)}
	if err := list.Append(newSegment("AK9", append(totals, groupCodes...)...)); err != nil {
		return nil, err
	}
	return list.Finish()
}
