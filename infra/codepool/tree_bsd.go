//go:build unix && !linux

package codepool

import (
	"os/exec"
	"strconv"
	"strings"
)

// listDescendants returns nothing, so only the process group is killed.
func (*processTree) listDescendants() []int { return nil }

// measureMemory returns the resident bytes of the process group.
func (t *processTree) measureMemory() (byteCount int64) {
	output, _ := exec.Command("ps", "-o", "rss=", "-g", strconv.Itoa(t.groupID)).Output() // it fails if the group has exited
	for field := range strings.FieldsSeq(string(output)) {
		kilobytes, _ := strconv.ParseInt(field, 10, 64)
		byteCount += kilobytes << 10
	}
	return byteCount
}
