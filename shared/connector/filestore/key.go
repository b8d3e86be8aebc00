package filestore

import (
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tadka/tadka/shared/action"
)

// TemporaryPrefix starts the name of each file and directory that a store uses internally.
const TemporaryPrefix = ".tadka-partial-"

// IsTemporaryKey reports whether a segment of key starts with TemporaryPrefix.
func IsTemporaryKey(key string) bool { return strings.Contains("/"+key, "/"+TemporaryPrefix) }

// CheckKey returns an error unless key is a relative path that stays inside a store.
// A server on Windows treats a backslash as a separator.
func CheckKey(key string) error {
	if !fs.ValidPath(key) || key == "." || strings.ContainsRune(key, 0) || strings.Contains("/"+strings.ReplaceAll(key, `\`, "/")+"/", "/../") {
		return action.Errorf(action.TypeInput, "%q is not a valid key; write a path such as incoming/orders.csv, with no .. and no slash at either end", key)
	}
	if IsTemporaryKey(key) {
		return action.Errorf(action.TypeInput, "%q is not a valid key; names that start with %s are reserved", key, TemporaryPrefix)
	}
	return nil
}

// escapeInvalidBytes writes each byte of name that is not valid UTF-8 as \xNN.
func escapeInvalidBytes(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	var key strings.Builder
	for name != "" {
		character, length := utf8.DecodeRuneInString(name)
		if character == utf8.RuneError && length == 1 {
			fmt.Fprintf(&key, `\x%02x`, name[0])
		} else {
			key.WriteString(name[:length])
		}
		name = name[length:]
	}
	return key.String()
}

var escapedByte = regexp.MustCompile(`\\x[89a-f][0-9a-f]`)

// checkNameEncoding returns an error if key is the escaped name of a file in fileSystem.
func checkNameEncoding(fileSystem FileSystem, key string) error {
	name := escapedByte.ReplaceAllStringFunc(key, func(escape string) string {
		code, _ := strconv.ParseUint(escape[2:], 16, 8) // the pattern matches only hexadecimal digits
		return string([]byte{byte(code)})
	})
	if utf8.ValidString(name) {
		return nil
	}
	if _, err := fileSystem.Lstat(name); err == nil {
		return Errorf("the file name %s is not valid UTF-8; rename the file or its directory", key)
	}
	return nil
}
