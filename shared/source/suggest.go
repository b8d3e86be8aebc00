package source

import (
	"cmp"
	"strings"

	"github.com/tadka/tadka/shared/text"
)

// ExceedsSuggestionLimit says that a file has so many diagnostics that no more time goes on guesses.
func (d *Document) ExceedsSuggestionLimit() bool {
	return len(d.diagnostics) > MaxSuggestions || d.compared > maxCompared
}

const (
	MaxSuggestions = 200
	maxCompared    = 200_000
)

// SuggestName ends a message about an unknown name with the nearest known one, if any is near.
func (d *Document) SuggestName(name string, known []string) string {
	if d.ExceedsSuggestionLimit() || d.Muted {
		return ""
	}
	d.compared += len(known)
	return text.DidYouMean(name, known)
}

// SuggestOrListNames ends a message about an unknown name with the nearest known one, or
// with all of them if they are few.
func (d *Document) SuggestOrListNames(name string, known []string) string {
	return cmp.Or(d.SuggestName(name, known), ListNames(known))
}

// ListNames ends a message about an unknown name with the known ones. It is "" if they are many.
func ListNames(known []string) string {
	const maxListedNames = 12
	if len(known) == 0 || len(known) > maxListedNames {
		return ""
	}
	return "; use " + JoinWords(known, "or")
}

// JoinWords formats words as "a, b or c", with conjunction before the last.
func JoinWords(words []string, conjunction string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " " + conjunction + " " + words[len(words)-1]
}
