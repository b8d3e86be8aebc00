package http

import (
	"cmp"
	"iter"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/value"
)

// page is one successful response of a listing.
type page struct {
	response *web.Response
	// rawBody may hold the connection's credentials, which a next link can need.
	rawBody, body value.Value
	items         value.List
}

// lookUp returns the value at path in the body, or else that of the header named path.
func (p *page) lookUp(path string) (_ value.Value, exists bool) {
	if found, exists := web.Find(p.rawBody, path); exists {
		return found, true
	}
	if values := p.response.Header.Values(path); len(values) > 0 {
		return value.String(values[0]), true
	}
	return nil, false
}

// isEmptyWithout reports whether p has no body, and none of the non-empty paths as a header.
func (p *page) isEmptyWithout(paths ...string) bool {
	return p.rawBody == nil && !slices.ContainsFunc(paths, func(path string) bool { return p.response.Header.Get(path) != "" })
}

// listMetadata yields the path and value of each header, and of each field outside a list.
func (p *page) listMetadata() iter.Seq2[string, value.Value] {
	return func(yield func(string, value.Value) bool) {
		_ = walkFields(p.body, "", yield) && walkFields(p.response.Headers(), "", yield)
	}
}

func walkFields(container value.Value, prefix string, yield func(string, value.Value) bool) bool {
	record, _ := container.(*value.Record)
	for name, field := range record.All() {
		if !yield(prefix+name, field) || !walkFields(field, prefix+name+".", yield) {
			return false
		}
	}
	return true
}

var nonAlphanumeric = regexp.MustCompile(`[^a-z0-9]`)

// normalizeName returns the last segment of path in lower case, without punctuation.
func normalizeName(path string) string {
	return nonAlphanumeric.ReplaceAllString(strings.ToLower(path[strings.LastIndex(path, ".")+1:]), "")
}

// isBlank reports whether v is null, false or empty.
func isBlank(v value.Value) bool {
	return slices.Contains([]string{"", "false", "[]", "{}"}, web.TextAt(v, ""))
}

func (p *pager) parsePage(response *web.Response) (*page, error) {
	rawBody, err := response.Unscrubbed()
	if err != nil {
		return nil, err
	}
	current := &page{response: response, rawBody: rawBody, body: response.Scrub(rawBody)}
	isGraphQL := value.KindOf(web.At(p.JSON, "query")) == value.KindString
	if isGraphQL && len(web.ListAt(current.body, "errors")) > 0 { // its data may be partial
		return nil, p.newPageError(current, "reports errors")
	}
	found := web.At(current.body, p.Paging.Items)
	items, isList := found.(value.List)
	current.items = items
	switch {
	case response.Status == http.StatusAccepted && len(items) == 0:
		return nil, p.newPageError(current, "is not ready")
	case isList && len(items) == 0 && isErrorBody(current.body, definiteErrorName):
		return nil, p.newPageError(current, "has an error and an empty list")
	case isList:
		return current, nil
	case found != nil:
		return nil, p.newMissingItemsError("")
	}
	return current, p.checkOmittedItems(current)
}

// checkOmittedItems fails unless a page that has no list is an empty page.
func (p *pager) checkOmittedItems(current *page) error {
	if current.body == nil {
		if p.cursor != nil && current.response.Status != http.StatusNoContent {
			return p.newMissingItemsError("")
		}
		return nil
	}
	if isErrorBody(current.body, errorFieldName) {
		return p.newPageError(current, "has an error instead of a list")
	}
	ancestorPath, _ := splitAtMissingSegment(current.body, p.Paging.Items)
	_, isNull := web.Find(current.body, p.Paging.Items)
	if !isNull && value.KindOf(web.At(current.body, ancestorPath)) != value.KindRecord {
		return p.newMissingItemsError("")
	}
	if isNull || p.itemCount > 0 { // the path is known to be right
		return nil
	}
	for path, field := range current.listMetadata() {
		if len(web.ListAt(field, "")) > 0 && normalizeName(path) != "links" {
			return p.newMissingItemsError(", but has one at " + path)
		}
	}
	return nil
}

// splitAtMissingSegment returns the longest prefix of path that exists in body, and the segment after it.
func splitAtMissingSegment(body value.Value, path string) (existingPath, missingSegment string) {
	segments := strings.Split(path, ".")
	for count := len(segments) - 1; ; count-- {
		existingPath = strings.Join(segments[:count], ".")
		if _, exists := web.Find(body, existingPath); exists {
			return existingPath, segments[count]
		}
	}
}

var (
	errorFieldName = regexp.MustCompile(`^(errors?|error(code|message|msg|description)|errmsg|fault|exception|message|detail)$`)
	// definiteErrorName leaves out the fields in which a service may only remark that a list is empty.
	definiteErrorName = regexp.MustCompile(`^(errors?|error(message|msg|description)|fault|exception)$`)
	successFieldName  = regexp.MustCompile(`^(ok|success)$`)
	errorStatus       = regexp.MustCompile(`(?i)^(error|fail|[45]\d\d$)`)
)

// isErrorBody recognizes a failure that a service sends with a successful status.
func isErrorBody(body value.Value, errorName *regexp.Regexp) bool {
	record, _ := body.(*value.Record)
	for name, field := range record.All() {
		name, content := normalizeName(name), web.TextAt(field, "")
		reportsSuccess := isBlank(field) || slices.Contains([]string{"0", "ok", "success"}, strings.ToLower(content))
		if errorName.MatchString(name) && !reportsSuccess || successFieldName.MatchString(name) && content == "false" ||
			(name == "status" || name == "code") && errorStatus.MatchString(content) {
			return true
		}
	}
	return false
}

func (p *pager) newMissingItemsError(detail string) error {
	return p.client.Errorf("page %d has no list at %s%s; check paging.items", p.pageCount, cmp.Or(p.Paging.Items, "the top of its body"), detail)
}

func (p *pager) newPageError(current *page, problem string) error {
	failure := current.response.Failure()
	failure.Message = "page " + strconv.Itoa(p.pageCount) + " " + problem + ": " + failure.Message
	return failure
}

var (
	totalPagesName = regexp.MustCompile(`^x?(wp)?(totalpages|pagecount|lastpage|numpages|pages)$`)
	totalItemsName = regexp.MustCompile(`^x?(wp)?total(count|items|results|records|entries|elements|size)?$`)
)

// isPastLastPage reports whether repeated, which equals the previous page, states a
// total that the earlier pages have reached. Such a service clamps its page number.
func (p *pager) isPastLastPage(repeated *page) bool {
	for path, field := range repeated.listMetadata() {
		name := normalizeName(path)
		if totalPagesName.MatchString(name) && web.TextAt(field, "") == strconv.Itoa(p.getPageNumber()-1) ||
			totalItemsName.MatchString(name) && web.TextAt(field, "") == strconv.Itoa(p.itemCount-len(repeated.items)) {
			return true
		}
	}
	return false
}

// contentRangePattern matches the last index and the total of a Content-Range such as "items 0-24/319".
var contentRangePattern = regexp.MustCompile(`\d+-(\d+)/(\d+)$`)

// findUndeclaredContinuation returns the part of a last page that says that more items follow, or "".
func (p *page) findUndeclaredContinuation() string {
	if match := contentRangePattern.FindStringSubmatch(p.response.Header.Get("Content-Range")); match != nil && p.response.Status == http.StatusPartialContent {
		lastIndex, _ := strconv.Atoi(match[1]) // the pattern allows only digits
		total, _ := strconv.Atoi(match[2])
		if lastIndex+1 < total {
			return "Content-Range"
		}
	}
	for path, field := range p.listMetadata() {
		if hasMoreName.MatchString(normalizeName(path)) && web.TextAt(field, "") == "true" {
			return path
		}
	}
	return ""
}
