package http

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/value"
)

// advanceCursor reads the link or cursor of current, and reports whether it leads to another page.
func (p *pager) advanceCursor(current *page) (hasNext bool, _ error) {
	next, exists := p.lookUpCursor(current)
	if !exists {
		return false, p.checkOmittedCursor(current)
	}
	nextText := web.TextAt(next, "")
	// An item's own id may be 0, and an end marker overrides this convention.
	isSentinel := (nextText == "0" || nextText == "-1") && !p.isCursorInItems() && p.continuation == ""
	if isBlank(next) || isSentinel {
		return false, nil
	}
	if kind := value.KindOf(next); kind == value.KindBoolean || p.Paging.By == "link" && kind != value.KindString {
		return false, p.client.Errorf("page %d has a value of type %s at %s, which is not a %s; check paging.next", p.pageCount, kind, p.Paging.Next, p.Paging.By)
	}
	if p.Paging.By == "link" {
		resolved, err := current.response.Follow(nextText)
		if err != nil {
			return false, err
		}
		next, nextText = value.String(resolved), resolved
	}
	isUnchanged := nextText == web.TextAt(p.cursor, "")
	p.cursor, p.hasStatefulCursor = next, p.hasStatefulCursor || isUnchanged
	return len(current.items) > 0 || !isUnchanged, nil
}

func (p *pager) lookUpCursor(current *page) (_ value.Value, exists bool) {
	_, isInBody := web.Find(current.rawBody, p.Paging.Next)
	if p.Paging.Next != "" && (isInBody || !strings.EqualFold(p.Paging.Next, "Link")) {
		return current.lookUp(p.Paging.Next)
	}
	link := findNextLink(current.response.Header.Values("Link"))
	return value.String(link), link != ""
}

// isCursorInItems reports whether paging.next is a field of a page's last item.
func (p *pager) isCursorInItems() bool {
	return strings.HasPrefix(p.Paging.Next, strings.TrimPrefix(p.Paging.Items+".-1", "."))
}

var (
	continuationName = regexp.MustCompile(`^x?(ms)?(next(page|link|url|uri|href|cursor|token|marker|offset|records)*|continuation(token)?|scrollid)$`)
	hasMoreName      = regexp.MustCompile(`^x?(has)?(more|nextpage|next)(items|results|records|pages)?$`)
	cursorName       = regexp.MustCompile(`cursor|token|after|marker`)
)

// isOpaqueCursor recognizes the cursors whose names do not say "next". A numeric offset is only the page's own position.
func isOpaqueCursor(name string, field value.Value) bool {
	_, err := value.ParseNumber(web.TextAt(field, ""))
	return slices.Contains([]string{"after", "marker", "lastevaluatedkey"}, name) || (name == "offset" && err != nil)
}

// checkOmittedCursor distinguishes a last page that omits its cursor from a wrong paging.next.
// It fails if the first page has a continuation somewhere else.
func (p *pager) checkOmittedCursor(current *page) error {
	if p.isCursorInItems() && len(current.items) > 0 {
		return p.client.Errorf("the last item of page %d has nothing at %s; check paging.next", p.pageCount, p.Paging.Next)
	}
	if p.cursor != nil || p.Paging.hasTotal() { // an earlier page had the path, or a total verifies the end
		return nil
	}
	foundPath := p.findContinuation(current)
	if foundPath == "" {
		return nil
	}
	return p.client.Errorf("page %d has nothing at %s, but %s indicates another page; check paging.next",
		p.pageCount, cmp.Or(p.Paging.Next, `the Link header's rel="next"`), foundPath)
}

// findContinuation returns a path or header of current that resembles paging.next or a common name for it, or "".
func (p *pager) findContinuation(current *page) string {
	if findNextLink(current.response.Header.Values("Link")) != "" {
		return "the Link header"
	}
	existingPath, missingSegment := splitAtMissingSegment(current.body, p.Paging.Next)
	remainingPath := strings.TrimPrefix(p.Paging.Next, strings.TrimPrefix(existingPath+"."+missingSegment+".", "."))
	missingName, lastName := normalizeName(missingSegment), normalizeName(p.Paging.Next)
	for path, field := range current.listMetadata() {
		name, content := normalizeName(path), web.TextAt(field, "")
		if isBlank(field) || content == "0" || content == "-1" || path == existingPath {
			continue
		}
		isContainer := value.KindOf(field) == value.KindRecord || value.KindOf(field) == value.KindList
		_, hasRest := web.Find(field, remainingPath)
		isMisspelled := levenshtein.ComputeDistance(name, missingName) <= min(2, len(missingName)/5) && (!isContainer || hasRest)
		if isMisspelled || name == lastName && cursorName.MatchString(name) || continuationName.MatchString(name) ||
			hasMoreName.MatchString(name) && content == "true" || p.Paging.By == "cursor" && isOpaqueCursor(name, field) {
			return path
		}
	}
	return ""
}

var (
	linkPattern     = regexp.MustCompile(`<([^>]*)>((?:"[^"]*"|[^<"])*)`)
	relationPattern = regexp.MustCompile(`(?i);\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]+))`)
)

// findNextLink returns the target of rel="next" in the values of a Link header, or "".
func findNextLink(headerValues []string) string {
	for _, match := range linkPattern.FindAllStringSubmatch(strings.Join(headerValues, ","), -1) {
		relation := relationPattern.FindStringSubmatch(match[2])
		if relation != nil && slices.Contains(strings.Fields(strings.ToLower(relation[1]+relation[2])), "next") {
			return match[1]
		}
	}
	return ""
}
