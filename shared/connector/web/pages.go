package web

import (
	"crypto/sha256"
	"strconv"
	"strings"

	"github.com/tadka/tadka/shared/value"
)

// MaxPages is the default limit on the pages of one listing.
const MaxPages = 10_000

// Pages collects a listing. readPage is called with "" and then with each cursor that it
// returns, until that is "". A repeated cursor, or more than maxPages pages, is an error.
func (c *Client) Pages(blobs value.Blobs, maxPages int, readPage func(cursor string) (items value.List, nextCursor string, err error)) (value.Sequence, error) {
	writer, seenCursors := value.NewListWriter(blobs), map[[sha256.Size]byte]bool{}
	for cursor, pageNumber := "", 1; ; pageNumber++ {
		items, nextCursor, err := readPage(cursor)
		for i := 0; err == nil && i < len(items); i++ {
			err = writer.Append(items[i])
		}
		if err != nil {
			return nil, err
		}
		hash := sha256.Sum256([]byte(nextCursor))
		switch {
		case nextCursor == "":
			return writer.Finish()
		case seenCursors[hash]:
			return nil, c.Errorf("page %d leads to a page that was already read, so the listing would never end", pageNumber)
		case pageNumber >= maxPages:
			return nil, c.Errorf("the listing has more than the limit of %d pages", maxPages)
		}
		cursor, seenCursors[hash] = nextCursor, true
	}
}

// Find returns what a dotted path names in decoded JSON, and whether it is
// there. A name may hold dots itself, and -1 is a list's last item.
func Find(v value.Value, path string) (value.Value, bool) {
	if path == "" {
		return v, true
	}
	name, rest, _ := strings.Cut(path, ".")
	switch v := v.(type) {
	case *value.Record:
		if field, ok := v.Lookup(path); ok {
			return field, true
		}
		for end := range len(path) {
			if path[end] != '.' {
				continue
			}
			if field, ok := v.Lookup(path[:end]); ok {
				return Find(field, path[end+1:])
			}
		}
	case value.List:
		i, err := strconv.Atoi(name)
		if i < 0 {
			i += len(v)
		}
		if err == nil && i >= 0 && i < len(v) {
			return Find(v[i], rest)
		}
	}
	return nil, false
}

// At is what Find finds, or null.
func At(v value.Value, path string) value.Value {
	found, _ := Find(v, path)
	return found
}

// TextAt is the text of what Find finds, or "".
func TextAt(v value.Value, path string) string {
	text, _ := value.Text(At(v, path))
	return text
}

// ListAt is the list that Find finds, or an empty one.
func ListAt(v value.Value, path string) value.List {
	list, _ := At(v, path).(value.List)
	return list
}
