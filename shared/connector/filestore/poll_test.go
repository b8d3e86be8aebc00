package filestore

import "testing"

func TestTemporaryNames(t *testing.T) {
	for _, c := range []struct {
		key, pattern string
		expected     bool
	}{
		{"in/.a.csv.Xy12Zq", "", true},
		{"in/.a.csv.Xy12Zq", "*", true},
		{"in/.a.csv.Xy12Zq", ".*", false},
		{"in/a.csv.Xy12Zq", "", false},
		{"in/.hidden.csv", "", false},
		{"in/b.csv.TMP", "", true},
		{"in/b.csv.tmp", "*.tmp", false},
		{"in/~$book.xlsx", "*.xlsx", true},
		{"in/book.xlsx", "*.xlsx", false},
	} {
		poll := &source{}
		poll.Pattern = c.pattern
		if actual := poll.isTemporary(c.key); actual != c.expected {
			t.Errorf("isTemporary(%q) with pattern %q is %t, expected %t", c.key, c.pattern, actual, c.expected)
		}
	}
}
