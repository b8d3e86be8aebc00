package text

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest returns the known word nearest to word, or "" if none is near.
func Suggest(word string, known []string) string {
	best, least := "", len(word)/3+2
	for _, candidate := range known {
		if candidate == word || max(len(candidate)-len(word), len(word)-len(candidate)) >= least {
			continue
		}
		d := computeDistance(word, candidate)
		if d < least && d < max(len(word), len(candidate)) && d <= (len(word)+1)/2 {
			best, least = candidate, d
		}
	}
	return best
}

// computeDistance returns the edit distance without letter case. A transposition is one edit.
func computeDistance(word, candidate string) int {
	lower := strings.ToLower(word)
	distance := levenshtein.ComputeDistance(lower, strings.ToLower(candidate))
	if distance == 2 && sameLetters(lower, candidate) {
		return 1
	}
	return distance
}

// FilterTypoCandidates returns the known words within one edit of word, or one for every three of its
// letters. It narrows Suggest where an unknown word more often names a missing feature than a typo.
func FilterTypoCandidates(word string, known []string) []string {
	maxDistance := max(1, len(word)/3)
	return slices.DeleteFunc(slices.Clone(known), func(candidate string) bool {
		return max(len(candidate)-len(word), len(word)-len(candidate)) > maxDistance || computeDistance(word, candidate) > maxDistance
	})
}

func sameLetters(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
}

// DidYouMean ends a message about an unknown word with the nearest known one. It is "" if none is near.
func DidYouMean(word string, known []string) string {
	if near := Suggest(word, known); near != "" {
		return fmt.Sprintf("; did you mean %s?", near)
	}
	return ""
}
