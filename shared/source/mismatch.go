package source

import (
	"errors"
	"strconv"
	"strings"

	"github.com/tadka/tadka/shared/value"
)

// ReportMismatch reports an error about a node's value, at the part that a
// *value.Mismatch names. It takes joined errors apart.
func (n *Node) ReportMismatch(err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, each := range joined.Unwrap() {
			n.ReportMismatch(each)
		}
		return
	}
	at := n.GetHead()
	if m, ok := errors.AsType[*value.Mismatch](err); ok {
		at = n.find(m.Path)
	}
	at.Errorf("%v", err)
}

// find follows a path such as lines[2].price as far as the node goes.
func (n *Node) find(path string) *Node {
	for part := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' || r == '[' || r == ']' }) {
		next := n.Get(part)
		if i, err := strconv.Atoi(part); err == nil && i >= 0 && i < len(n.Items) {
			next = n.Items[i]
		}
		if next == nil {
			break
		}
		n = next
	}
	if n.Kind == Scalar {
		return n
	}
	return n.GetHead()
}
