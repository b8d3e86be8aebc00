package content

import (
	"cmp"
	"path"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

var typesByExtension = map[string]string{
	".csv": "text/csv", ".txt": "text/plain", ".html": "text/html", ".json": "application/json", ".xml": "application/xml",
	".pdf": "application/pdf", ".zip": "application/zip", ".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg",
	".gz": "application/gzip", ".tar": "application/x-tar",
	".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}

// GuessType returns the content type that the extension of name implies. It does
// not use the host's table of types, which would differ from Lambda's.
func GuessType(name string) string {
	return cmp.Or(typesByExtension[strings.ToLower(path.Ext(name))], "application/octet-stream")
}

// CheckPattern returns a *value.Mismatch unless pattern is valid for MatchName.
func CheckPattern(pattern string) error {
	if _, err := path.Match(pattern, ""); err != nil || strings.Contains(pattern, "/") {
		return &value.Mismatch{Path: "pattern", Problem: "must match a file's name without its directory, as *.csv does"}
	}
	return nil
}

// CheckPatternInput is the Check of an action with a pattern input.
func CheckPatternInput(literals *value.Record, _ []string, _ map[string]*action.Table) error {
	pattern, _ := literals.Get("pattern").(value.String)
	return CheckPattern(string(pattern))
}

// MatchName reports whether the last segment of filePath matches pattern, in any letter case. An empty pattern matches all.
func MatchName(pattern, filePath string) bool {
	isMatch, _ := path.Match(strings.ToLower(cmp.Or(pattern, "*")), strings.ToLower(path.Base(filePath))) // CheckPattern reports the error
	return isMatch
}

// SanitizeName returns the last segment of a name that a sender chose, or "file" if that is not a valid name.
func SanitizeName(name string) string {
	baseName := path.Base(strings.ToValidUTF8(strings.ReplaceAll(name, `\`, "/"), "_"))
	if baseName == "." || baseName == ".." || baseName == "/" || strings.ContainsRune(baseName, 0) {
		return "file"
	}
	return baseName
}
