package http

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strconv"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/value"
)

type paging struct {
	By         string `input:"by,required" choices:"link,cursor,offset,page" help:"How the next page is asked for: at a URL, with a token, by the count of items read, or by number."`
	Items      string `input:"items" help:"The dotted path of the list in each body. Unless set, the body is the list."`
	Next       string `input:"next" help:"The dotted path or response header of the next link or cursor; data.-1.id is the last item's id. For a link, the Link header unless set."`
	More       string `input:"more" help:"The dotted path or response header of a flag that is false on the last page."`
	Last       string `input:"last" help:"The dotted path or response header of a flag that is true on the last page. A page may omit it."`
	Total      string `input:"total" help:"The dotted path or response header of the number of items in the listing."`
	TotalPages string `input:"total_pages" help:"The dotted path or response header of the number of pages."`
	Parameter  string `input:"parameter" help:"The parameter that carries the cursor, offset or page number. Unless set, cursor, offset or page. In json it is a dotted path, such as variables.after."`
	In         string `input:"in" default:"query" choices:"query,json,form,header" help:"The part of the request that has the parameter."`
	First      *int   `input:"first" help:"The first offset or page number: 0 and 1 unless set."`
	MaxPages   int    `input:"max_pages" default:"10000" help:"A longer listing fails the step."`
	MaxItems   *int   `input:"max_items" help:"The listing ends after this many items. A poll cannot have it."`
}

// isNumbered reports whether the client computes each page's parameter.
func (p *paging) isNumbered() bool { return p.By == "offset" || p.By == "page" }

func (p *paging) hasTotal() bool { return p.Total != "" || p.TotalPages != "" }

// pager is the state of one listing.
type pager struct {
	inputs
	client  *web.Client
	request web.Request
	// idempotencyKey is the step's key, which each page extends.
	idempotencyKey       string
	pageCount, itemCount int
	// firstPosition and position are the offset or number of the first and the next page.
	firstPosition, position int
	// cursor is the link or token of the next page, or nil before the first.
	cursor value.Value
	// hasStatefulCursor is set once a cursor has given two pages, as a scroll id does.
	hasStatefulCursor bool
	// continuation is the setting by which the previous page declared that another follows, or "".
	continuation      string
	previousItemsHash [sha256.Size]byte
	output            *value.Record
}

func (in inputs) readPages(ctx context.Context, client *web.Client, r web.Request) (*Result, error) {
	if in.Paging.By == "cursor" && in.Paging.Next == "" {
		return nil, action.Errorf(action.TypeInput, "paging by cursor needs next, the path or header of the cursor")
	}
	if in.Paging.MaxItems != nil && *in.Paging.MaxItems < 1 {
		return nil, action.Errorf(action.TypeInput, "paging.max_items is %d; expected at least 1", *in.Paging.MaxItems)
	}
	r.Files = web.Never
	p := &pager{inputs: in, client: client, request: r, idempotencyKey: r.Header.Get(in.IdempotencyHeader)}
	if in.Paging.First != nil {
		p.firstPosition = *in.Paging.First
	} else if in.Paging.By == "page" {
		p.firstPosition = 1
	}
	p.position = p.firstPosition
	items, err := client.Pages(r.Blobs, in.Paging.MaxPages, func(string) (value.List, string, error) { return p.readPage(ctx) })
	if err != nil {
		return nil, err
	}
	return &Result{p.output.Set("items", items), p.pageCount}, nil
}

// readPage returns the next page's items, and a key that repeats only in a loop. The last page has no key.
func (p *pager) readPage(ctx context.Context) (_ value.List, loopKey string, _ error) {
	if err := p.prepareRequest(); err != nil {
		return nil, "", err
	}
	response, err := p.client.Do(ctx, p.request)
	if err != nil {
		return nil, "", err
	}
	p.pageCount++
	if response.Status >= http.StatusMultipleChoices {
		return nil, "", p.handleAllowedStatus(response)
	}
	current, err := p.parsePage(response)
	if err != nil {
		return nil, "", err
	}
	p.output = buildOutput(response, current.body)
	p.itemCount += len(current.items)
	encoded, _, err := value.Encode(current.items)
	if err != nil {
		return nil, "", err
	}
	itemsHash := sha256.Sum256(encoded)
	isRepeat := len(current.items) > 0 && itemsHash == p.previousItemsHash
	p.previousItemsHash = itemsHash
	if isRepeat && p.Paging.isNumbered() {
		if p.isPastLastPage(current) {
			return nil, "", nil
		}
		return nil, "", p.client.Errorf("page %d repeats the page before it; check paging.parameter, or set paging.total_pages", p.pageCount)
	}
	if limit := p.Paging.MaxItems; limit != nil && p.itemCount >= *limit {
		return current.items[:len(current.items)-(p.itemCount-*limit)], "", p.checkResentPage(current)
	}
	hasNext, err := p.advance(current)
	switch {
	case err != nil || !hasNext:
		return current.items, "", err
	case p.Paging.isNumbered():
		return current.items, strconv.Itoa(p.position), nil
	}
	return current.items, fmt.Sprintf("%x %s", itemsHash, web.TextAt(p.cursor, "")), nil
}

// handleAllowedStatus ends the listing at a status of allow_status, unless that would truncate it.
func (p *pager) handleAllowedStatus(response *web.Response) error {
	switch response.Status {
	case http.StatusBadRequest, http.StatusNotFound, http.StatusRequestedRangeNotSatisfiable, http.StatusUnprocessableEntity:
		if p.pageCount > 1 && (!p.Paging.isNumbered() || p.continuation != "") {
			return response.Failure()
		}
	default: // it cannot mean a page number that is out of range
		if p.pageCount > 1 {
			return response.Failure()
		}
	}
	body, err := p.decode(response)
	p.output = buildOutput(response, body)
	return err
}

// advance sets the position or cursor of the page after current, and reports whether there is one.
func (p *pager) advance(current *page) (hasNext bool, err error) {
	isLast, err := p.readEndMarkers(current)
	if err != nil || isLast {
		return false, cmp.Or(err, p.checkResentPage(current))
	}
	if p.Paging.isNumbered() {
		hasNext = p.advancePosition(len(current.items))
	} else {
		hasNext, err = p.advanceCursor(current)
	}
	if !hasNext && p.continuation == "" && p.Paging.More == "" {
		p.continuation = current.findUndeclaredContinuation()
	}
	if err == nil && !hasNext && p.continuation != "" {
		err = p.client.Errorf("the listing ends at page %d with %d items, but %s says that there are more; check it and paging.%s",
			p.pageCount, p.itemCount, p.continuation, map[bool]string{true: "parameter", false: "next"}[p.Paging.isNumbered()])
	}
	return hasNext, cmp.Or(err, p.checkResentPage(current))
}

func (p *pager) advancePosition(itemCount int) (hasNext bool) {
	if p.Paging.By == "offset" {
		p.position += itemCount
		return itemCount > 0
	}
	p.position++
	// paging.total does not count pages, so it cannot justify a request after an empty one.
	return itemCount > 0 || p.continuation != "" && p.continuation != "paging.total"
}

// readEndMarkers evaluates more, last, total_pages and total. It sets continuation if one of them declares another page.
func (p *pager) readEndMarkers(current *page) (isLast bool, _ error) {
	previousContinuation := p.continuation
	p.continuation = ""
	if current.isEmptyWithout(p.Paging.More, p.Paging.Last, p.Paging.TotalPages, p.Paging.Total) && previousContinuation == "" {
		return true, nil
	}
	if p.Paging.Total != "" {
		total, err := p.readCount(current, "total", p.Paging.Total)
		if err != nil {
			return false, err
		}
		if p.Paging.By == "offset" && p.firstPosition > 1 {
			total -= p.firstPosition
		}
		if p.itemCount < total {
			p.continuation = "paging.total"
		}
	}
	if p.Paging.TotalPages != "" {
		totalPages, err := p.readCount(current, "total_pages", p.Paging.TotalPages)
		if err != nil {
			return false, err
		}
		if p.getPageNumber() < totalPages {
			p.continuation = "paging.total_pages"
		}
	}
	hasFlag, err := p.readEndFlag(current)
	// A service may cap its totals, so they do not override a link or cursor.
	return p.continuation == "" && (hasFlag || p.Paging.isNumbered() && p.Paging.hasTotal()), err
}

// readEndFlag evaluates more, or else last, and reports whether current has that flag.
func (p *pager) readEndFlag(current *page) (hasFlag bool, _ error) {
	settingName, path, continuingValue := "paging.more", p.Paging.More, true
	if path == "" {
		settingName, path, continuingValue = "paging.last", p.Paging.Last, false
	}
	if path == "" {
		return false, nil
	}
	found, exists := current.lookUp(path)
	if !exists && p.Paging.More == "" {
		return false, nil
	}
	flag, err := strconv.ParseBool(web.TextAt(found, ""))
	switch {
	case err != nil:
		return false, p.client.Errorf("page %d has neither true nor false at %s; check %s", p.pageCount, path, settingName)
	case flag == continuingValue:
		p.continuation = settingName
	case p.continuation != "":
		return false, p.client.Errorf("%s ends the listing at page %d with %d items, but %s says that there are more", settingName, p.pageCount, p.itemCount, p.continuation)
	}
	return true, nil
}

func (p *pager) readCount(current *page, settingName, path string) (int, error) {
	found, _ := current.lookUp(path)
	count, err := strconv.Atoi(web.TextAt(found, ""))
	if err != nil || count < 0 {
		return 0, p.client.Errorf("page %d has no count at %s; check paging.%s", p.pageCount, path, settingName)
	}
	return count, nil
}

// getPageNumber returns the one-based number of the current page in the service's whole listing.
func (p *pager) getPageNumber() int {
	if p.Paging.By == "page" && p.firstPosition > 1 {
		return p.firstPosition + p.pageCount - 1
	}
	return p.pageCount
}

// checkResentPage fails if a lost response may have advanced a cursor that the server holds.
func (p *pager) checkResentPage(current *page) error {
	if p.hasStatefulCursor && current.response.WasResent {
		return p.client.Errorf("the response for page %d was lost, and its cursor advances with each request, so items may be missing", p.pageCount)
	}
	return nil
}
