package codepool

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// listDescendants returns the ids of the interpreter's descendants, including those that left its process group.
func (t *processTree) listDescendants() []int {
	ids := []int{t.rootID}
	for index := 0; index < len(ids); index++ {
		paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", ids[index])) // the pattern is valid
		for _, path := range paths {
			children, _ := os.ReadFile(path) // the thread may have exited
			for child := range strings.FieldsSeq(string(children)) {
				id, _ := strconv.Atoi(child)
				ids = append(ids, id)
			}
		}
	}
	return ids[1:]
}

// measureMemory returns the resident bytes of the tree that no file backs.
func (t *processTree) measureMemory() (byteCount int64) {
	for _, id := range append(t.listDescendants(), t.rootID) {
		statistics, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", id)) // the process may have exited
		var totalPages, residentPages, sharedPages int64
		_, _ = fmt.Sscan(string(statistics), &totalPages, &residentPages, &sharedPages)
		byteCount += (residentPages - sharedPages) * int64(os.Getpagesize())
	}
	return byteCount
}
