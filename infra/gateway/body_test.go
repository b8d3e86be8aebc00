package gateway_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/tadka/tadka/infra/gateway"
	"github.com/tadka/tadka/shared/value"
)

func TestStalledUploadsDelayNoOtherRequest(t *testing.T) {
	spoolDirectory := t.TempDir()
	t.Setenv("TMPDIR", spoolDirectory)
	components := newEngine(t, "{webhook: {auth: none}}")
	handler := gateway.New(components)

	statuses := make(chan int)
	var uploads []*io.PipeWriter
	for range 20 {
		body, upload := io.Pipe()
		uploads = append(uploads, upload)
		go func() { statuses <- post(handler, "", "text/plain", body).Code }()
		if _, err := upload.Write(make([]byte, 1200<<10)); err != nil {
			t.Fatal(err)
		}
	}

	content := strings.Repeat("0123456789", 1200<<10) // it reserves the whole budget
	accepted := jobOf(t, components, post(handler, "", "text/plain", strings.NewReader(content)))
	event, err := components.Client.LoadValue(t.Context(), accepted, accepted.Input)
	if err != nil || event.(*value.Record).Get("body") != value.String(content) {
		t.Errorf("the stored body differs from the request's: %v", err)
	}

	for _, upload := range uploads {
		upload.CloseWithError(os.ErrDeadlineExceeded)
		if status := <-statuses; status != http.StatusRequestTimeout {
			t.Errorf("a stalled upload got %d, expected 408", status)
		}
	}
	if files, err := os.ReadDir(spoolDirectory); err != nil || len(files) > 0 {
		t.Errorf("spool files remain: %v, %v", files, err)
	}
}

// buildWideObject returns a JSON object of memberCount members, which cannot be paged as a list can.
func buildWideObject(memberCount int) string {
	var document strings.Builder
	for index := range memberCount {
		fmt.Fprintf(&document, `,"%d":0`, index)
	}
	return "{" + document.String()[1:] + "}"
}

func TestRefusedBodiesReleaseTheirMemoryBudget(t *testing.T) {
	handler := gateway.New(newEngine(t, "{webhook: {auth: none}}"))
	padding := strings.Repeat(" ", 12<<20)
	for _, test := range []struct {
		body     io.Reader
		expected string
	}{
		{strings.NewReader(buildWideObject(1_500_000)), "413 too many values"},
		{strings.NewReader(padding + "{"), "400 invalid JSON"},
		{io.MultiReader(strings.NewReader(padding), iotest.ErrReader(io.ErrUnexpectedEOF)), "400 unexpected EOF"},
		{strings.NewReader(padding + "{}"), "202 job_id"},
	} {
		response := post(handler, "", "application/json", test.body)
		status, message, _ := strings.Cut(test.expected, " ")
		if fmt.Sprint(response.Code) != status || !strings.Contains(response.Body.String(), message) {
			t.Errorf("got %d %s, expected %s", response.Code, response.Body, test.expected)
		}
	}
}

func TestJSONInFormFieldsIsLimitedInTotal(t *testing.T) {
	handler := gateway.New(newEngine(t, "{webhook: {auth: none, schema: {rows: [[any]]}}}"))
	field := "rows=[" + strings.Repeat("{},", 1_000_000) + "{}]&"
	response := post(handler, "", "application/x-www-form-urlencoded", strings.NewReader(strings.Repeat(field, 5)))
	if response.Code != http.StatusRequestEntityTooLarge || !strings.Contains(response.Body.String(), `field \"rows\", the JSON has too many values`) {
		t.Errorf("got %d: %s", response.Code, response.Body)
	}
}

func TestSchemaAppliesToAPagedList(t *testing.T) {
	handler := gateway.New(newEngine(t, "{webhook: {auth: none, schema: {items: [integer]}}}"))
	for lastItem, expected := range map[string]string{`"7"`: "job_id", `"x"`: "items[800000] must be an integer"} {
		response := post(handler, "", "application/json", strings.NewReader(`{"items":[`+strings.Repeat("1,", 800_000)+lastItem+"]}"))
		if !strings.Contains(response.Body.String(), expected) {
			t.Errorf("with the last item %s got %d %s, expected %s", lastItem, response.Code, response.Body, expected)
		}
	}
}
