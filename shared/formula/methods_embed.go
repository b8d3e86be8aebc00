package formula

import (
	"cmp"
	"encoding/json/jsontext"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/value"
)

const sqlStringPattern = `'(?:[^'\\]|''|\\.)*'`

var serviceNowSyntax = regexp.MustCompile(`(?i)[\^\r\n]|javascript\s*:`)

var (
	sqlString    = regexp.MustCompile(`(?s)\A` + sqlStringPattern + `\z`)
	sqlListItem  = regexp.MustCompile(`(?s)\A\s*(` + sqlStringPattern + `|[^,']*?)\s*(?:,|\z)`)
	sqlNumber    = regexp.MustCompile(`\A-?(0|[1-9]\d*)(\.\d+)?\z`)
	sqlDatetime  = regexp.MustCompile(`\A\d{4}-\d\d-\d\dT.*(Z|[+-]\d\d:?\d\d)\z`)
	sqlUnescaper = strings.NewReplacer("''", "'", `\'`, "'", `\\`, `\`)
	soqlEscaper  = strings.NewReplacer(`\`, `\\`, `'`, `\'`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`, "\b", `\b`, "\f", `\f`)
)

// listEmbeddingMethods declares the methods that keep a value from becoming syntax in text that a formula builds.
func listEmbeddingMethods() []decl {
	return []decl{
		{"any.escape_json() string", "As text, escaped for use between the quotes of a JSON string.", `'a"b'.escape_json.length → 4`, func(c call) value.Value {
			quoted := c.encodeJSON(value.String(c.toText(c.self)))
			return quoted[1 : len(quoted)-1]
		}},
		{"any.embed_json() string", "As exactly one JSON value. Text that is valid JSON stays as it is, and anything else is encoded.", `["[1]".embed_json, "1, 2".embed_json.length] → ["[1]",6]`, func(c call) value.Value {
			text, isText := c.self.(value.String)
			c.spend(len(text) / 2)
			if isText && jsontext.Value(text).IsValid() {
				return text
			}
			return c.encodeJSON(c.self)
		}},
		{"any.escape_soql() string", "As text, escaped for use between the quotes of a SOQL string.", `"O'Neil".escape_soql.length → 7`, func(c call) value.Value {
			return value.String(soqlEscaper.Replace(c.toText(c.self)))
		}},
		{"any.to_servicenow() string", "As text for a ServiceNow encoded query. Text that would add a condition or a script is an error.", `"INC1".to_servicenow → "INC1"`, func(c call) value.Value {
			text := c.toText(c.self)
			if serviceNowSyntax.MatchString(text) {
				c.fail("%s cannot be a value in a ServiceNow query, since it has ^, a line break or javascript:", value.Describe(c.self))
			}
			return value.String(text)
		}},
		{"any.to_soql() string", "As a SOQL literal. The items of a list are separated by commas.", `["a", 1, today].to_soql → "'a', 1, 2027-01-31"`, func(c call) value.Value {
			var literals []string
			for _, item := range c.wrapInList() {
				literal, err := FormatSOQLLiteral(item)
				c.check(err)
				literals = append(literals, literal)
			}
			return value.String(strings.Join(literals, ", "))
		}},
		{"any.from_sql() any", "The value that text spells as one SQL or SOQL literal. Any other value stays as it is.", `["7".from_sql, "'a'".from_sql, "1 or true".from_sql] → [7,"a","1 or true"]`, func(c call) value.Value {
			if text, isText := c.self.(value.String); isText {
				c.spend(len(text))
				return parseSQLLiteral(string(text))
			}
			return c.self
		}},
		{"any.from_sql_list() [any]", "The values of text that lists SQL literals, perhaps in parentheses. A list stays as it is, and any other value becomes the only item.", `"('a,b', 2)".from_sql_list → ["a,b",2]`, func(c call) value.Value {
			if text, isText := c.self.(value.String); isText {
				c.spend(len(text))
				return parseSQLList(string(text))
			}
			return c.wrapInList()
		}},
		{"any.encode_path_segment() string", "As text, percent-encoded for use as one segment of a URL's path. Empty text, `.` and `..` are errors.", `"a/b".encode_path_segment → "a%2Fb"`, func(c call) value.Value {
			segment := c.toText(c.self)
			if segment == "" || segment == "." || segment == ".." {
				c.fail("the path segment is %q, which would name another resource", segment)
			}
			return value.String(percentEncode(segment))
		}},
		{"string.html_safe() html", "The text as markup, which is a type of its own and is not escaped. Use it only for text that you trust.", `html("#{"<br>".html_safe}") → "<br>"`, func(c call) value.Value {
			return value.HTML(c.text())
		}},
		{"string|binary|file.to_file(string, string?) file", "A file with this content, a name and a content type. Unless given, the type is the one that the name implies, or the file's own.", `"a,b".to_file("rows.csv").name → "rows.csv"`, convertToFile},
	}
}

func percentEncode(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

func (c call) encodeJSON(v value.Value) value.String {
	encoded, err := value.AppendJSON(nil, v)
	c.check(err)
	c.spend(len(encoded) / bytesPerStep)
	return value.String(encoded)
}

func (c call) wrapInList() value.List {
	if kindsOf(c.self) == isList {
		return c.items(c.self)
	}
	return value.List{c.self}
}

// contentTypes is fixed, since mime.TypeByExtension depends on the host and a replay must give the same file.
var contentTypes = map[string]string{
	".csv": "text/csv", ".txt": "text/plain", ".html": "text/html", ".json": "application/json", ".xml": "application/xml",
	".pdf": "application/pdf", ".zip": "application/zip", ".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg",
	".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}

func convertToFile(c call) value.Value {
	file, isFile := c.self.(*value.File)
	if isFile {
		file = new(*file)
	} else {
		file = value.FileOf("", "application/octet-stream", c.data())
	}
	file.Name = raw(c.args[0])
	file.ContentType = c.textArg(1, cmp.Or(contentTypes[strings.ToLower(path.Ext(file.Name))], file.ContentType))
	return file
}

// FormatSOQLTime writes instant in UTC. A fraction of a second has three digits, the most that Salesforce reads.
func FormatSOQLTime(instant time.Time) string {
	if instant.Nanosecond() == 0 {
		return instant.UTC().Format(time.RFC3339)
	}
	return instant.UTC().Format("2006-01-02T15:04:05.000Z")
}

// FormatSOQLLiteral writes a scalar as a SOQL literal.
func FormatSOQLLiteral(v value.Value) (string, error) {
	switch v := v.(type) {
	case nil:
		return "null", nil
	case value.String:
		return "'" + soqlEscaper.Replace(string(v)) + "'", nil
	case value.Time:
		return FormatSOQLTime(v.Time), nil
	case value.Int, value.BigInt, value.Decimal, value.Bool, value.Date:
		return value.Text(v)
	}
	return "", fmt.Errorf("a %s cannot stand in SOQL", v.Kind())
}

// parseSQLLiteral returns text itself if it is not exactly one literal.
func parseSQLLiteral(text string) value.Value {
	literal := strings.TrimSpace(text)
	switch {
	case strings.EqualFold(literal, "null"):
		return nil
	case strings.EqualFold(literal, "true"), strings.EqualFold(literal, "false"):
		return value.Bool(strings.EqualFold(literal, "true"))
	case sqlString.MatchString(literal):
		return value.String(sqlUnescaper.Replace(literal[1 : len(literal)-1]))
	}
	if number, err := value.ParseNumber(literal); err == nil && sqlNumber.MatchString(literal) {
		return number
	}
	if day, err := time.Parse(time.DateOnly, literal); err == nil {
		return value.DateOf(day)
	}
	if instant, isTime := value.ParseISOTime(literal, time.UTC); isTime && sqlDatetime.MatchString(literal) {
		return value.Time{Time: instant}
	}
	return value.String(text)
}

func parseSQLList(text string) value.List {
	rest, items := strings.TrimSpace(text), value.List{}
	if strings.HasPrefix(rest, "(") && strings.HasSuffix(rest, ")") {
		rest = rest[1 : len(rest)-1]
	}
	for rest != "" {
		match := sqlListItem.FindStringSubmatch(rest)
		if match == nil {
			return value.List{value.String(text)}
		}
		items, rest = append(items, parseSQLLiteral(match[1])), rest[len(match[0]):]
	}
	return items
}
