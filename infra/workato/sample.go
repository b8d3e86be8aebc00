package workato

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tadka/tadka/shared/value"
)

// sample is the tree of the paths that datapills read in one step's output, from which a starter test makes a value.
type sample struct {
	names  []string
	fields map[string]*sample
	item   *sample
	kind   string
	// text is a value that suits the formulas which read this one, and expectedText one that a condition compares it with.
	text, expectedText string
}

const (
	sampleDate = "2030-01-01"
	sampleTime = "2030-01-01T08:00:00Z"
	// maxSampleFields bounds the declared fields that are sampled for a record that is read whole.
	maxSampleFields = 25
)

func (s *sample) getField(name string) *sample {
	if s == nil {
		return nil
	}
	return s.fields[name]
}

func (s *sample) getItem() *sample {
	if s == nil {
		return nil
	}
	return s.item
}

func (s *sample) addPath(path []string) *sample {
	path = withoutMarks(path)
	for index, name := range path {
		method, isCall := strings.CutPrefix(name, pathCall)
		switch {
		case isCall && (strings.HasPrefix(method, "first(") || strings.HasPrefix(method, "where(") || strings.HasPrefix(method, "then") && index+1 < len(path)):
		case isCall:
			return s
		case name == pathItem || name == pathSize || name == pathIndex:
			s.item = cmp.Or(s.item, &sample{})
			if name != pathItem {
				return &sample{}
			}
			s = s.item
		default:
			if s.fields[name] == nil {
				s.names = append(s.names, name)
				if s.fields == nil {
					s.fields = map[string]*sample{}
				}
				s.fields[name] = &sample{}
			}
			s = s.fields[name]
		}
	}
	return s
}

func (s *sample) addSchema(declared *field) {
	if declared == nil {
		return
	}
	s.kind = cmp.Or(s.kind, declared.kind)
	if declared.kind == kindArray {
		s = s.addPath([]string{pathItem})
		s.kind = cmp.Or(s.kind, declared.itemKind)
	}
	for _, f := range declared.fields[:min(len(declared.fields), maxSampleFields)] {
		s.addPath([]string{cmp.Or(f.wire, f.name)}).addSchema(f)
	}
}

var (
	readsAsTime = regexp.MustCompile(`^(&?\.(to_s|strip|presence))*&?\.(to_date|to_time|in_time_zone)\b`)
	readsAsJSON = regexp.MustCompile(`^(&?\.(to_s|strip|presence))*&?\.(from_json|parse_json)\b`)
	readsAsFlag = regexp.MustCompile(`^(&?\.(to_s|strip|presence))*&?\.is_(not_)?true\?`)
	readsAsList = regexp.MustCompile(`^&?\.(where|pluck|join|smart_join|map|compact|uniq|flatten)\b`)
)

// recordRead adds a path in the output of s to its sample. workatoPath is the datapill's own.
func (t *translation) recordRead(s *step, at valuePath, workatoPath []string) {
	path := at.path
	if at.samplePath != nil {
		path = at.samplePath
	}
	leaf := s.sample.addPath(path)
	leaf.kind, leaf.expectedText = cmp.Or(leaf.kind, at.kind, t.expectedKind), cmp.Or(leaf.expectedText, t.expectedValue)
	if at.schema == nil && len(workatoPath) > 0 && slices.Equal(withoutMarks(path), workatoPath) {
		at.schema = s.schema.at(workatoPath...)
	}
	if !t.isIterating {
		leaf.addSchema(at.schema)
	}
	switch {
	case readsAsTime.MatchString(t.followingCode):
		leaf.text = sampleTime
	case readsAsJSON.MatchString(t.followingCode):
		leaf.text = "{}"
	case readsAsFlag.MatchString(t.followingCode):
		leaf.text = "true"
	case readsAsList.MatchString(t.followingCode), t.isIterating && leaf.kind != kindString && !endsInPosition(path):
		leaf.kind = kindArray
	}
}

// sampleStyle chooses between the values that lead a recipe down different branches.
type sampleStyle struct {
	flag, meetsConditions, hasEmptyLists bool
	// runsOfflineActions leaves parsers and queries of collections unmocked.
	runsOfflineActions bool
}

var sampleTexts = []struct {
	name *regexp.Regexp
	text string
}{
	{regexp.MustCompile(`(?i)e?mail`), "ada@example.com"},
	{regexp.MustCompile(`(?i)url|link`), "https://example.com/1"},
	{regexp.MustCompile(`(?i)(date|day)$|^date`), sampleDate},
	{regexp.MustCompile(`(?i)time|_at$`), sampleTime},
	{regexp.MustCompile(`(?i)json`), "{}"},
	{regexp.MustCompile(`(?i)id$|count|number|amount|price|total|quantity`), "1"},
}

// buildValue returns a value for the field name that has the type typ, which may be nil, and every path in s.
// With isComplete it also has the optional fields of typ.
func (style sampleStyle) buildValue(name string, typ *value.Type, s *sample, isComplete bool) *node {
	s = cmp.Or(s, &sample{})
	kind := s.kind
	switch {
	case typ != nil && typ.IsEnumeration():
		return plain(typ.Choices[0])
	case typ != nil:
		kind = cmp.Or(formulaKinds[typ.Kind], kindFile)
	case s.item != nil:
		kind = kindArray
	case s.fields != nil:
		kind = kindObject
	}
	switch kind {
	case kindObject:
		return style.buildRecord(typ, s, isComplete)
	case kindArray:
		items := []*node{}
		if !style.hasEmptyLists && (typ.GetItem() != nil || s.item != nil) {
			items = append(items, style.buildValue(name, typ.GetItem(), s.item, isComplete))
		}
		return child(mapping("list", items), "list")
	case kindBoolean:
		return plain(strconv.FormatBool(style.flag))
	case kindInteger, kindNumber:
		if style.meetsConditions && numeral.MatchString(s.expectedText) && !strings.Contains(s.expectedText, ".") {
			return plain(s.expectedText)
		}
		return plain(cmp.Or(map[string]string{"status": "200", "failed_count": "0"}[name], "1"))
	case kindDate:
		return text(sampleDate)
	case kindTime:
		return text(sampleTime)
	}
	if style.meetsConditions && s.expectedText != "" {
		return verbatim(s.expectedText)
	}
	for _, each := range sampleTexts {
		if s.text == "" && each.name.MatchString(name) {
			return text(each.text)
		}
	}
	return text(cmp.Or(s.text, map[string]string{"status": "succeeded"}[name], "sample"))
}

func (style sampleStyle) buildRecord(typ *value.Type, s *sample, isComplete bool) *node {
	record := mapping()
	if typ != nil {
		for _, f := range typ.Fields {
			if isComplete && f.Name != "error" || !f.Optional || s.fields[f.Name] != nil {
				put(record, f.Name, style.buildValue(f.Name, f.Type, s.fields[f.Name], isComplete))
			}
		}
	}
	for _, name := range s.names {
		if child(record, name) == nil && (typ == nil || typ.Open || len(typ.Fields) == 0) {
			put(record, name, style.buildValue(name, nil, s.fields[name], isComplete))
		}
	}
	return record
}
