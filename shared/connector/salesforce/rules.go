package salesforce

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/value"
)

// rules selects the org's rules that a write runs.
type rules struct {
	AssignmentRule  value.Value `input:"assignment_rule" help:"true runs the active assignment rule, which may change the owner; false runs none; an id runs that rule. Unless set, true only for a create that sets no OwnerId."`
	AllowDuplicates bool        `input:"allow_duplicates" help:"Save a record despite an alert from a duplicate rule. A rule that blocks still applies."`
}

// buildHeader returns the request headers for writing records with method.
// Without Sforce-Auto-Assign, Salesforce reassigns each Account, Case and Lead that is written.
func (r rules) buildHeader(method string, records value.Value) (http.Header, error) {
	autoAssign := web.TextAt(r.AssignmentRule, "")
	switch {
	case autoAssign == "" && method == http.MethodPost:
		hasOwner, err := containsOwner(records)
		if err != nil {
			return nil, err
		}
		autoAssign = strings.ToUpper(strconv.FormatBool(!hasOwner))
	case autoAssign == "":
		autoAssign = "FALSE"
	case strings.EqualFold(autoAssign, "true") || strings.EqualFold(autoAssign, "false"):
		autoAssign = strings.ToUpper(autoAssign)
	case !recordID.MatchString(autoAssign):
		return nil, action.Errorf(action.TypeInput, "assignment_rule must be true, false or a rule's id, not %s", value.Describe(r.AssignmentRule))
	}
	return http.Header{"Sforce-Auto-Assign": {autoAssign}, "Sforce-Duplicate-Rule-Header": {"allowSave=" + strconv.FormatBool(r.AllowDuplicates)}}, nil
}

// containsOwner reports whether any of records, which is a list or one record, sets its owner.
func containsOwner(records value.Value) (bool, error) {
	for item, err := range toSequence(records).All() {
		if err != nil {
			return false, err
		}
		record, _ := item.(*value.Record)
		for name, field := range record.All() {
			if slices.Contains([]string{"ownerid", "owner"}, strings.ToLower(name)) && web.TextAt(field, "") != "" {
				return true, nil
			}
		}
	}
	return false, nil
}
