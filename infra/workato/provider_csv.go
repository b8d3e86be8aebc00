package workato

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func init() {
	registerProvider("csv_parser", provider{actions: map[string]actionTranslator{"parse_csv": (*translation).parseCSV, "create_csv_lines": (*translation).formatCSV}})
}

// buildCSVFormat returns the inputs of a csv.format that writes each cell as it is, as Workato does.
func buildCSVFormat(rows *node, hasHeader bool, delimiter data) *node {
	inputs := mapping("rows", rows, "allow_formulas", true)
	if !hasHeader {
		put(inputs, "header", plain("false"))
	}
	if separator(delimiter) != "," {
		put(inputs, "separator", separator(delimiter))
	}
	return inputs
}

func separator(d data) string {
	named := map[string]string{"comma": ",", "semicolon": ";", "pipe": "|", "colon": ":", "space": " ", "\t": "tab", `\t`: "tab"}
	return cmp.Or(named[d.text()], d.text(), ",")
}

// csvInputs read every cell as it is, by its header or by its position.
func (t *translation) csvInputs(content expr, delimiter data, byName, skipFirst bool) *node {
	in := mapping("content", t.node(content), "separator", separator(delimiter), "verbatim", true, "ragged", true, "totals", "keep", "repeated_header", "keep", "footer_rows", 0)
	if byName {
		return put(in, "header_row", 1, "skip_rows", 0)
	}
	if put(in, "header", plain("false")); skipFirst {
		put(in, "skip_rows", 1)
	}
	return in
}

var positional = regexp.MustCompile(`^column_(\d{1,4})$`)

func (t *translation) parseCSV(s *step) []*node {
	if mark := s.takeInput("quote_char").text(); mark != "" && mark != `"` && mark != "double" && mark != "double_quote" {
		return t.markTodo("its cells are quoted with %s, and csv.parse reads double quotes", mark)
	}
	content, skipFirst := t.takeContent("csv_content"), t.takeFlag(false, "skip_first_line")
	headers := strings.Split(s.takeInput("header_schema").text(), separator(s.takeInput("col_sep")))
	by := s.takeInput("column_value_by").text()
	byName := strings.Contains(by, "name") || strings.Contains(by, "header")
	made := t.buildAction("csv.parse", t.csvInputs(content, s.takeInput("col_sep"), byName, skipFirst))
	column := func(n int) string {
		if byName && n < len(headers) {
			return strings.Trim(headers[n], " \"\r\n")
		}
		return "column_" + strconv.Itoa(n+1)
	}
	lines := t.mapOutput("lines", "rows!")
	if s.isReadWhole {
		line := recordOf()
		for n := range max(len(headers), len(s.schema.at("lines").children()), s.width) {
			line.entries = append(line.entries, entry{"column_" + strconv.Itoa(n), expr{code: "row" + fieldOf(column(n), true)}})
		}
		if s.get("input", "header_schema").empty() {
			t.addNote("the export does not list the columns, so formulas see only the first %d", len(line.entries))
		}
		made = append(made, t.storeOutput(expr{code: s.id + ".rows.map { |row| " + line.source() + " }"}, "lines", "")...)
		lines = s.output
	}
	s.output = func(path []string, readsWhole bool) valuePath {
		s.isReadWhole = s.isReadWhole || readsWhole && len(path) <= 2 && !endsInPosition(path)
		if match := positional.FindStringSubmatch(strings.Join(path[min(len(path), 2):], ".")); match != nil {
			n, _ := strconv.Atoi(match[1])
			if s.width = max(s.width, n+1); !s.isReadWhole {
				path[2] = column(n)
			}
		}
		at := lines(path, readsWhole)
		if len(path) > 2 {
			at.kind = kindString
		}
		return at
	}
	return made
}

func (t *translation) formatCSV(s *step) []*node {
	labels := s.takeInput("column_labels").lines()
	rows := t.value(s.takeInput("lines"), shape{schema: &field{kind: kindArray}, rename: func(name string) string {
		if match := positional.FindStringSubmatch(name); match != nil {
			if n, _ := strconv.Atoi(match[1]); n < len(labels) {
				return labels[n]
			}
		}
		return name
	}})
	var columns []string
	if given := s.takeInput("lines"); given.record() != nil && slices.ContainsFunc(given.record().Names(), positional.MatchString) {
		columns = labels
	}
	inputs := buildCSVFormat(t.node(rows), t.takeFlag(false, "create_header_line"), s.takeInput("column_separator"))
	if t.takeFlag(false, "force_quotes") {
		t.addDifference("a CSV cell is quoted only where it must be")
	}
	return t.projectOutput(t.buildAction("csv.format", put(inputs, "columns", columns)), project("csv_lines", "file", kindFile))
}
