// Package archive extracts and creates zip, tar and gzip files.
package archive

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/action"
)

// Connector offers archive.extract and archive.create.
func Connector() action.Connector { return action.Connector{Actions: []*action.Spec{extract, create}} }

var absolutePathPattern = regexp.MustCompile(`^(/|[A-Za-z]:)`)

// normalizeEntryName returns name as a relative path with slashes, or an error if it would leave the directory of extraction.
func normalizeEntryName(name string) (string, error) {
	slashed := strings.ReplaceAll(name, `\`, "/")
	cleaned := path.Clean(slashed)
	if absolutePathPattern.MatchString(cleaned) || slices.Contains(strings.Split(slashed, "/"), "..") || strings.ContainsRune(name, 0) || cleaned == "." {
		return "", fmt.Errorf("the entry name %q is not a relative path inside the archive", name)
	}
	return cleaned, nil
}
