package x12

import (
	"fmt"
	"slices"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

// rejection is an item of the reject input. An empty field matches any value.
type rejection struct {
	sender, interchange, group, controlNumber string
	// matchedGroup is the group of the first transaction that it matched.
	matchedGroup *value.Record
}

func parseRejections(items []value.Value) ([]*rejection, error) {
	var rejections []*rejection
	for index, item := range items {
		record, isRecord := item.(*value.Record)
		if !isRecord {
			record = value.NewRecord().Set("control_number", item)
		}
		for _, name := range record.Names() {
			if _, isKnown := flatType.Field(name); !isKnown {
				return nil, action.Errorf(action.TypeInput, "reject[%d] has the unknown field %s; use control_number, group, interchange and sender", index, name)
			}
		}
		controlNumber := record.Get("control_number")
		if !slices.Contains([]value.Kind{value.KindString, value.KindInteger}, value.KindOf(controlNumber)) {
			return nil, action.Errorf(action.TypeInput, "reject[%d] must have a control number, not %s", index, value.Describe(controlNumber))
		}
		rejections = append(rejections, &rejection{
			sender: text(record, "sender"), interchange: text(record, "interchange"), group: text(record, "group"), controlNumber: text(record, "control_number"),
		})
	}
	return rejections, nil
}

// matchTransaction returns an error if r has already matched a transaction of another group,
// since a transaction's control number is unique only within its group.
func (r *rejection) matchTransaction(interchange, group *value.Record, controlNumber string) (bool, error) {
	isMatch := sameNumber(r.controlNumber, controlNumber) &&
		(r.group == "" || sameNumber(r.group, text(group, "control_number"))) &&
		(r.interchange == "" || sameNumber(r.interchange, text(interchange, "control_number"))) &&
		(r.sender == "" || r.sender == text(interchange, "sender"))
	if !isMatch {
		return false, nil
	}
	if r.matchedGroup != nil && r.matchedGroup != group {
		return false, fmt.Errorf("reject names %s, which matches transactions in groups %s and %s; give a record of interchange, group and control_number",
			r.controlNumber, text(r.matchedGroup, "control_number"), text(group, "control_number"))
	}
	r.matchedGroup = group
	return true, nil
}
