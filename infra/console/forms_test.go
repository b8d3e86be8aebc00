package console_test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/value"
)

const invalidFields = `name="([^"]+)"[^>]* aria-invalid`

func TestFormMarksEveryInvalidField(t *testing.T) {
	s := open(t)
	rejected := s.submit("/run/onboard", map[string]string{"seats": "12x", "credit": "1,50", "call_at": "2027-03-28T02:30", "contacts": `[{"mail": 1}]`, "@contract": "terms"})
	rejected.is(http.StatusUnprocessableEntity).says("name is required", "call_at does not exist in Europe/Berlin", "Choose it again", "contacts is invalid", "mail")
	if marked, expected := rejected.all(invalidFields), []string{"name", "seats", "credit", "call_at", "contacts"}; !slices.Equal(marked, expected) {
		t.Errorf("the marked fields are %v, expected %v", marked, expected)
	}
	fields := map[string]string{"name": "one\r\ntwo", "seats": "1", "call_at": "2027-10-31T02:30:15"}
	s.submit("/run/onboard", fields).is(http.StatusUnprocessableEntity).says("occurs twice", "2027-10-31T02:30:15+02:00")
	fields["call_at"] += "+02:00"
	s.follow(s.submit("/run/onboard", fields)).says(`"one\ntwo"`, "2027-10-31T02:30:15+02:00")
}

func TestRunFormHasPathParameters(t *testing.T) {
	s := open(t)
	s.deployRecipe("notes", "trigger: {api: {auth: none, path: \"orders/{id}/notes\", query_schema: {limit?: integer}}}\nsteps:\n  - log: =trigger.path.id")
	s.submit("/run/notes", nil).is(http.StatusUnprocessableEntity).says("id is required")
	s.submit("/run/notes?as=json", map[string]string{"event": `{"text": "Hello"}`}).is(http.StatusUnprocessableEntity).says("Path.id is missing")
	location := s.submit("/run/notes", map[string]string{"path.id": "007", "query.limit": "5", "body": `{"text": "Hello"}`}).is(http.StatusSeeOther).header.Get("Location")
	s.get(location+"/data?part=input").says(`"body":{"text":"Hello"}`, `"query":{"limit":5}`, `"path":{"id":"007"}`)
}

func TestRowFormPreservesTypes(t *testing.T) {
	s := open(t)
	const addPath = "/tables/settings/row"
	s.post(addPath, url.Values{"cell.name": {" "}, "cell.value": {"{limit: 1"}}).is(http.StatusUnprocessableEntity).says("name is required", "label is required", "value must be JSON")
	row := url.Values{"cell.name": {"ZZ-2\r\n"}, "cell.label": {"Limits"}, "cell.value": {"42"}, "cell.changed_at": {"2027-01-31T10:00:00Z"}}
	page := s.follow(s.post(addPath, row)).says("ZZ-2 Limits 42 2027-01-31T11:00:00+01:00", "Saved the row with name ZZ-2.")
	s.post(addPath, row).is(http.StatusUnprocessableEntity).says("name is the key of another row").lacks("upsert")
	editPath := page.all(`href="([^"]+)">Edit`)[0]
	for text, expected := range map[string]value.Kind{"43": value.KindInteger, `"43"`: value.KindString, `{"limit": 20, "on": true}`: value.KindRecord} {
		s.post(editPath, s.get(editPath).readHiddenFields("cell.value", text)).is(http.StatusSeeOther)
		found, err := s.TableRows(t.Context(), "settings", ops.TableQuery{Where: value.NewRecord().Set("name", value.String("ZZ-2"))}, 1)
		must(t, err)
		if kind := found.Rows[0].Values.Get("value").Kind(); kind != expected {
			t.Errorf("%s was saved as %s, expected %s", text, kind, expected)
		}
	}
}

func TestStaleRowEditIsAConflict(t *testing.T) {
	s := open(t)
	s.importRows(1)
	list := s.get("/tables/customers")
	editPath := list.all(`href="([^"]+)">Edit`)[0]
	first, second := s.get(editPath).readHiddenFields("cell.credit", "11"), s.get(editPath).readHiddenFields("cell.credit", "22")
	s.post(editPath, first).is(http.StatusSeeOther)
	conflict := s.post(editPath, second).is(http.StatusUnprocessableEntity).says("credit was changed to “11”")
	s.get("/tables/customers").says("gold 11")
	s.follow(s.post(editPath, conflict.readHiddenFields("cell.credit", "22"))).says("gold 22")

	s.follow(s.post("/tables/customers", list.readHiddenFields("id", list.all(`name="id" value="([^"]+)"`)[0]))).says("Deleted the row with id 1.")
	first.Set("cell.name", "Typed text")
	s.post(editPath, first).is(http.StatusUnprocessableEntity).says("Edit a row", "The row is no longer in customers", "Typed text")
}

func TestLargeTableIsPagedBothWays(t *testing.T) {
	s := open(t)
	s.importRows(5000)
	first := s.get("/tables/customers").says("customers 5,000", "1–50 of 5,000")
	last := s.get(first.all(`href="([^"]+)">Last`)[0]).says("4,951–5,000 of 5,000")
	s.get(last.all(`rel="prev" href="([^"]+)"`)[0]).says("4901 Customer", "4,901–4,950")
	s.follow(s.post("/tables/customers/row", url.Values{"cell.id": {"9999"}, "cell.name": {"Added"}})).says("9999 Added", "1 Customer")
	s.send(http.MethodGet, "/tables/customers?after=%25%25", "").is(http.StatusBadRequest)

	s.deploy(map[string]string{recipe.ProjectFile: strings.Replace(string(s.files[recipe.ProjectFile].Data), "tables:", "tables:\n  rates: {columns: {rate: decimal}}", 1)})
	s.follow(s.post("/tables/rates/row", url.Values{"cell.rate": {"1.5"}})).says("Saved the row with rate 1.5.")
}
