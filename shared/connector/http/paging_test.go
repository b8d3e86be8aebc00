package http_test

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"testing"

	connector "github.com/tadka/tadka/shared/connector/http"
	. "github.com/tadka/tadka/shared/connector/web/webtest"
)

// newTurn returns the turn of a GET request with query.
func newTurn(query, reply string, headerPairs ...string) Turn {
	turn := Turn{Request: "GET /" + query, Reply: reply, Header: http.Header{}}
	for pair := range slices.Chunk(headerPairs, 2) {
		turn.Header.Add(pair[0], pair[1])
	}
	return turn
}

func buildSparseTurns() []Turn {
	turns := []Turn{newTurn("", `{"data":[0],"next":1,"more":true}`)}
	for cursor := 1; cursor < 12; cursor++ {
		turns = append(turns, newTurn(fmt.Sprint("?cursor=", cursor), fmt.Sprintf(`{"data":[],"next":%d,"more":true}`, cursor+1)))
	}
	return append(turns, newTurn("?cursor=12", `{"data":[12],"more":false}`))
}

func TestPagingStyles(t *testing.T) {
	const (
		byCursor = `"by": "cursor", "items": "data", "next": "next"`
		byPage   = `"by": "page", "items": "data"`
	)
	for _, test := range []struct {
		name, paging, inputs         string
		turns                        []Turn
		expectedItems, expectedError string
	}{
		{name: "error beside an empty list", paging: byCursor, expectedError: "quota", turns: []Turn{
			newTurn("", `{"data":[1],"next":"a"}`), newTurn("?cursor=a", `{"data":[],"error_message":"quota"}`)}},
		{name: "remark beside an empty list", paging: byCursor, expectedItems: `[]`, turns: []Turn{newTurn("", `{"data":[],"message":"No records"}`)}},
		{name: "page that is not ready", paging: byCursor, expectedError: "is not ready", turns: []Turn{
			newTurn("", `{"data":[1],"next":"a"}`), {Request: "GET /?cursor=a", Status: 202, Reply: `{"status":"pending"}`}}},
		{name: "more without a cursor", paging: byCursor, expectedError: "has_more says", turns: []Turn{
			newTurn("", `{"data":[1],"next":"a"}`), newTurn("?cursor=a", `{"data":[2],"next":null,"has_more":true}`)}},
		{name: "opaque offset", paging: byCursor, expectedError: "offset indicates", turns: []Turn{newTurn("", `{"data":[1],"offset":"itr/rec"}`)}},
		{name: "numeric offset", paging: byCursor, expectedItems: `[1]`, turns: []Turn{newTurn("", `{"data":[1],"offset":20}`)}},
		{name: "partial range", paging: `"by": "link"`, expectedError: "Content-Range says", turns: []Turn{
			{Request: "GET /", Status: 206, Reply: `[1,2]`, Header: http.Header{"Content-Range": {"items 0-1/5"}}}}},
		{name: "many empty pages", paging: byCursor + `, "more": "more"`, turns: buildSparseTurns(), expectedItems: `[0,12]`},
		{name: "many empty pages without more", paging: byCursor, turns: buildSparseTurns(), expectedItems: `[0,12]`},
		{name: "empty numbered page with more", paging: byPage + `, "more": "more"`, expectedItems: `[2]`, turns: []Turn{
			newTurn("?page=1", `{"data":[],"more":true}`), newTurn("?page=2", `{"data":[2],"more":false}`)}},
		{name: "GraphQL variable", expectedItems: `[1,2]`, inputs: `"method": "POST", "json": {"query": "q", "variables": {"first": 1}}`,
			paging: `"by": "cursor", "items": "data.nodes", "next": "data.end", "more": "data.more", "in": "json", "parameter": "variables.after"`, turns: []Turn{
				{Request: `POST / {"query":"q","variables":{"first":1}}`, Reply: `{"data":{"nodes":[1],"end":"a","more":true}}`},
				{Request: `POST / {"query":"q","variables":{"first":1,"after":"a"}}`, Reply: `{"data":{"nodes":[2],"end":"b","more":false}}`}}},
		{name: "GraphQL errors", paging: byCursor, inputs: `"method": "POST", "json": {"query": "q"}`, expectedError: "timed out", turns: []Turn{
			{Request: `POST / {"query":"q"}`, Reply: `{"data":[1,null],"errors":[{"message":"timed out"}]}`}}},
		{name: "field name with a dot", paging: byPage + `, "in": "json", "parameter": "page.number"`, inputs: `"method": "POST", "json": {"page.number": null}`,
			expectedItems: `[]`, turns: []Turn{{Request: `POST / {"page.number":1}`, Reply: `{"data":[]}`}}},
		{name: "parameter inside text", paging: byPage + `, "in": "json", "parameter": "query.page"`, inputs: `"method": "POST", "json": {"query": "q"}`, expectedError: "query.page"},
		{name: "list as cursor", paging: `"by": "cursor", "items": "data", "next": "data.-1.sort", "in": "json"`, inputs: `"method": "POST", "json": {}`,
			expectedItems: `[{"sort":[5,"b"]}]`, turns: []Turn{
				{Request: `POST / {}`, Reply: `{"data":[{"sort":[5,"b"]}]}`}, {Request: `POST / {"cursor":[5,"b"]}`, Reply: `{"data":[]}`}}},
		{name: "link in a header", paging: `"by": "link", "next": "NextPageUri"`, expectedItems: `[1,2]`, turns: []Turn{
			newTurn("", `[1]`, "NextPageUri", "/?p=2"), newTurn("?p=2", `[2]`)}},
		{name: "constant scroll id", paging: byCursor, expectedItems: `[1,2,3]`, turns: []Turn{
			newTurn("", `{"data":[1],"next":"s"}`), newTurn("?cursor=s", `{"data":[2],"next":"s"}`),
			newTurn("?cursor=s", `{"data":[3],"next":"s"}`), newTurn("?cursor=s", `{"data":[],"next":"s"}`)}},
		{name: "scroll page lost in a gateway", paging: byCursor, expectedError: "page 2 was lost", turns: []Turn{
			newTurn("", `{"data":[1],"next":"s"}`), {Request: "GET /?cursor=s", Status: 504}, newTurn("?cursor=s", `{"data":[3],"next":"s"}`)}},
		{name: "scroll page lost with the connection", paging: byCursor, expectedError: "page 2 was lost", turns: []Turn{
			newTurn("", `{"data":[1],"next":"s"}`), {Request: "GET /?cursor=s", Status: HangUp}, newTurn("?cursor=s", `{"data":[3],"next":"s"}`)}},
		{name: "cursor 0 ends", paging: byCursor, expectedItems: `[1,2]`, turns: []Turn{
			newTurn("", `{"data":[1],"next":9007199254740993}`), newTurn("?cursor=9007199254740993", `{"data":[2],"next":0}`)}},
		{name: "item id 0 continues", paging: `"by": "cursor", "next": "-1.id"`, expectedItems: `[{"id":0},{"id":1}]`, turns: []Turn{
			newTurn("", `[{"id":0}]`), newTurn("?cursor=0", `[{"id":1}]`), newTurn("?cursor=1", `[]`)}},
		{name: "total_pages in a header", paging: byPage + `, "total_pages": "X-WP-TotalPages"`, expectedItems: `[1,2]`, turns: []Turn{
			newTurn("?page=1", `{"data":[1]}`, "X-WP-TotalPages", "2"), newTurn("?page=2", `{"data":[2]}`, "X-WP-TotalPages", "2")}},
		{name: "clamped page number", paging: byPage, expectedItems: `[1,2]`, turns: []Turn{
			newTurn("?page=1", `{"data":[1],"total_pages":2}`), newTurn("?page=2", `{"data":[2],"total_pages":2}`), newTurn("?page=3", `{"data":[2],"total_pages":2}`)}},
		{name: "page number clamped before the end", paging: byPage, expectedError: "repeats the page", turns: []Turn{
			newTurn("?page=1", `{"data":[1],"total_pages":9}`), newTurn("?page=2", `{"data":[2],"total_pages":9}`), newTurn("?page=3", `{"data":[2],"total_pages":9}`)}},
		{name: "total", paging: `"by": "offset", "items": "data", "total": "count"`, expectedItems: `[1,2,3]`, turns: []Turn{
			newTurn("?offset=0", `{"data":[1,2],"count":3}`), newTurn("?offset=2", `{"data":[3],"count":3}`)}},
		{name: "fewer items than total", paging: byCursor + `, "total": "count"`, expectedError: "paging.total says", turns: []Turn{newTurn("", `{"data":[1],"count":3}`)}},
		{name: "capped total", paging: byCursor + `, "total": "count"`, expectedItems: `[1,2]`, turns: []Turn{
			newTurn("", `{"data":[1],"count":1,"next":"a"}`), newTurn("?cursor=a", `{"data":[2],"count":1}`)}},
		{name: "more without a cursor", paging: byCursor + `, "more": "more"`, expectedError: "paging.more says", turns: []Turn{newTurn("", `{"data":[1],"next":null,"more":true}`)}},
		{name: "first page omits items", paging: byCursor, expectedItems: `[]`, turns: []Turn{newTurn("", `{"resultSizeEstimate":0}`)}},
		{name: "last page omits items", paging: `"by": "page", "items": "R.Item"`, expectedItems: `[1]`, turns: []Turn{
			newTurn("?page=1", `{"R":{"Item":[1]}}`), newTurn("?page=2", `{"R":{}}`)}},
		{name: "items at another path", paging: byPage, expectedError: "has one at result.rows", turns: []Turn{newTurn("?page=1", `{"result":{"rows":[1]}}`)}},
		{name: "error with status 200", paging: byCursor, expectedError: "ratelimited", turns: []Turn{
			newTurn("", `{"data":[1],"next":"a"}`), newTurn("?cursor=a", `{"ok":false,"error":"ratelimited"}`)}},
		{name: "empty body after a cursor", paging: byCursor, expectedError: "page 2 has no list", turns: []Turn{
			newTurn("", `{"data":[1],"next":"a"}`), newTurn("?cursor=a", ``)}},
		{name: "allowed 404 ends", paging: byPage, inputs: `"allow_status": [404, 500]`, expectedItems: `[1]`, turns: []Turn{
			newTurn("?page=1", `{"data":[1]}`), {Request: "GET /?page=2", Status: 404}}},
		{name: "allowed 500 fails", paging: byPage, inputs: `"allow_status": [404, 500]`, expectedError: "500", turns: []Turn{
			newTurn("?page=1", `{"data":[1]}`), {Request: "GET /?page=2", Status: 500}}},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			harness := New(t, connector.Connector()).Open("http", `{"base_url": %q}`, Serve(t, Script(t, test.turns...)))
			inputs := Record(`{"url": "/", "paging": {%s}, %s}`, test.paging, cmp.Or(test.inputs, `"method": "GET"`))
			if test.expectedError == "" {
				Equal(t, harness.Run(request, inputs).Get("items"), test.expectedItems)
				return
			}
			harness.Fail(request, inputs, map[bool]string{true: "input", false: "http"}[len(test.turns) == 0], test.expectedError)
		})
	}
}

func TestPagingWithAbsentNextPath(t *testing.T) {
	for _, test := range []struct {
		next, metadata string
		headerPairs    []string
		// expectedPath is what the error names. Without one, the page is the last.
		expectedPath string
	}{
		{"@odata.nextlink", `"@odata.nextLink": "/2"`, nil, "@odata.nextLink"},
		{"meta.nextCursor", `"meta": {"next_cursor": "a"}`, nil, "meta.next_cursor"},
		{"meta.cursor", `"cursor": "a"`, nil, "cursor"},
		{"bookmrk", `"bookmark": "a"`, nil, "bookmark"},
		{"Page.resume", `"page": {"resume": "a"}`, nil, "page"},
		{"position", `"has_more": true`, nil, "has_more"},
		{"cursor", `"count": 1`, []string{"X-Next-Cursor", "a"}, "x-next-cursor"},
		{"next", `"count": 1`, []string{"Link", "</2>; rel=next"}, "the Link header"},
		{"", `"next_page": "/2"`, nil, "next_page"},
		{"nextPageToken", `"nextSyncToken": "a", "prevPageToken": "b"`, nil, ""},
		{"paging.next", `"paging": {"cursors": {"before": "a", "after": "b"}}`, nil, ""},
		{"_links.next.href", `"_links": {"self": {"href": "/"}}`, nil, ""},
		{"meta.cursor", `"meta": {"next_page": null, "has_more": false}`, nil, ""},
		{"", `"count": 1`, []string{"Link", "</1>; rel=first"}, ""},
	} {
		t.Run(test.next, func(t *testing.T) {
			t.Parallel()
			server := Serve(t, Script(t, newTurn("", `{"data": [1], `+test.metadata+`}`, test.headerPairs...)))
			harness := New(t, connector.Connector()).Open("http", `{"base_url": %q}`, server)
			inputs := Record(`{"url": "/", "paging": {"by": "link", "items": "data", "next": %q}}`, test.next)
			if test.expectedPath == "" {
				Equal(t, harness.Run(request, inputs).Get("items"), `[1]`)
				return
			}
			harness.Fail(request, inputs, "http", "but "+test.expectedPath+" indicates another page; check paging.next")
		})
	}
}

func TestPagingSendsCursorInHeaderOrForm(t *testing.T) {
	harness := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Token")+r.PostFormValue("X-Token") == "a+b" && r.PostFormValue("size") == "1" {
			Reply(w, 200, `[2]`)
			return
		}
		w.Header().Set("X-Token", "a+b")
		Reply(w, 200, `[1]`)
	})
	for _, location := range []string{"header", "form"} {
		inputs := Record(`{"url": "", "method": "POST", "form": {"size": 1}, "paging": {"by": "cursor", "next": "x-token", "parameter": "X-Token", "in": %q}}`, location)
		Equal(t, harness.Run(request, inputs).Get("items"), `[1,2]`)
	}
}
