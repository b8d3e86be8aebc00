package source

import (
	"regexp"
	"strconv"
	"strings"
)

var safeUnquoted = regexp.MustCompile(`^[+.-]?\w[\w+.-]*$`)

// WriteFlow writes a node as one line of YAML that reads back the same.
func (n *Node) WriteFlow(out *strings.Builder) {
	switch {
	case n.IsNull():
		out.WriteString("null")
	case n.Kind == List:
		out.WriteString("[")
		for _, item := range n.Items {
			item.WriteFlow(out)
			out.WriteString(", ")
		}
		out.WriteString("]")
	case n.Kind == Mapping:
		out.WriteString("{")
		for _, pair := range n.Pairs {
			out.WriteString("? " + strconv.Quote(pair.Key.Text) + ": ")
			pair.Value.WriteFlow(out)
			out.WriteString(", ")
		}
		out.WriteString("}")
	case n.Plain && safeUnquoted.MatchString(n.Text):
		out.WriteString(n.Text)
	default:
		out.WriteString(strconv.Quote(n.Text))
	}
}
