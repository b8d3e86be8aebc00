package builtin_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web"
	. "github.com/tadka/tadka/shared/connector/web/webtest"
)

// serveHubSpotSearch has records with the ids 1 to recordCount and one time of change. Like HubSpot, it ends a search at 10,000 results.
func serveHubSpotSearch(t *testing.T, recordCount int) string {
	return Serve(t, func(w http.ResponseWriter, r *http.Request) {
		body := Body(r)
		offset, _ := strconv.Atoi(web.TextAt(body, "after"))
		minID, _ := strconv.Atoi(web.TextAt(body, "filterGroups.0.filters.1.value"))
		if offset >= 10_000 {
			Reply(w, http.StatusBadRequest, `{"message": "too many results"}`)
			return
		}
		var results []string
		for id := minID + offset + 1; id <= recordCount && len(results) < 200; id++ {
			results = append(results, fmt.Sprintf(`{"id": "%d", "properties": {"name": "%0100[1]d"}, "createdAt": "2027-01-02T00:00:00Z", "updatedAt": "2027-01-03T00:00:00Z"}`, id))
		}
		paging := ""
		if minID+offset+200 < recordCount {
			paging = fmt.Sprintf(`, "paging": {"next": {"after": "%d"}}`, offset+200)
		}
		Reply(w, http.StatusOK, fmt.Sprintf(`{"total": %d, "results": [%s]%s}`, recordCount-minID, strings.Join(results, ","), paging))
	})
}

// The records also exceed what a poll keeps in memory.
func TestHubSpotPollReadsPastTheSearchLimit(t *testing.T) {
	const recordCount = 10_300
	harness := newHarness(t).Open("hubspot", `{"base_url": %q, "token": {"secret": "MARKER"}}`, serveHubSpotSearch(t, recordCount))
	harness.Call.Idempotent, harness.Call.Blobs = true, nil
	source, err := harness.Catalog.Polls["hubspot.changed_records"].Open(t.Context(), harness.Call, Record(`{"object": "deals"}`))
	if err != nil {
		t.Fatal(err)
	}
	namesByID := map[string]string{}
	for after := (*action.Position)(nil); ; {
		items, err := source.Read(t.Context(), after, 1000)
		if err != nil {
			t.Fatal(err)
		}
		if len(items) == 0 {
			break
		}
		for _, item := range items {
			namesByID[web.TextAt(item.Key, "")] += web.TextAt(item.Data, "properties.name")
		}
		after = &items[len(items)-1].Position
	}
	for id := 1; id <= recordCount; id++ {
		if actual := namesByID[strconv.Itoa(id)]; actual != fmt.Sprintf("%0100d", id) {
			t.Fatalf("the names of record %d are %q; expected its own, once", id, actual)
		}
	}
}
