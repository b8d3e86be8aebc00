package formula

import "github.com/tadka/tadka/shared/value"

// matchData is the result of match. The hash that carries it has the groups by number and by name.
type matchData struct {
	pattern *regex
	text    string
	offsets []int
}

func (e *evaluator) newMatch(pattern *regex, text string, offsets []int) *hash {
	groupsByKey := e.newHash()
	groupsByKey.match = &matchData{pattern, text, offsets}
	for index, name := range pattern.SubexpNames() {
		groupsByKey.set(value.Int(index), captured(text, offsets, index))
		if name != "" {
			groupsByKey.set(value.String(name), captured(text, offsets, index))
		}
	}
	groupsByKey.set(value.String("captures"), groups(text, offsets))
	return groupsByKey
}

// getMatchData returns nil unless v is the result of match.
func getMatchData(v value.Value) *matchData {
	if h, ok := v.(*hash); ok {
		return h.match
	}
	return nil
}

func (m *matchData) listGroups() value.List {
	return append(value.List{captured(m.text, m.offsets, 0)}, groups(m.text, m.offsets)...)
}

// getProperty implements the methods of Ruby's MatchData that take no argument.
func (m *matchData) getProperty(name string) (property value.Value, isFound bool) {
	switch name {
	case "to_a":
		return m.listGroups(), true
	case "size", "length":
		return value.Int(len(m.offsets) / 2), true
	case "string":
		return value.String(m.text), true
	case "pre_match":
		return value.String(m.text[:m.offsets[0]]), true
	case "post_match":
		return value.String(m.text[m.offsets[1]:]), true
	case "named_captures":
		record := value.NewRecord()
		for index, groupName := range m.pattern.SubexpNames() {
			if groupName != "" {
				record.Set(groupName, captured(m.text, m.offsets, index))
			}
		}
		return record, true
	}
	return nil, false
}
