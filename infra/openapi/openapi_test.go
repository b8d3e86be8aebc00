package openapi_test

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tadka/tadka/infra/openapi"
	"github.com/tadka/tadka/shared/action"
	httpconnector "github.com/tadka/tadka/shared/connector/http"
	. "github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/recipe"
)

// importDocument returns the catalog with the document as the connector api. With nil data it reads path.
func importDocument(path string, data []byte, includePatterns ...string) (_ *action.Catalog, _ *openapi.Report, err error) {
	if data == nil {
		data, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, nil, err
	}
	document, err := openapi.ParseDocument(path, data)
	if err != nil {
		return nil, nil, err
	}
	catalog := action.NewCatalog(httpconnector.Connector())
	file, report, err := openapi.Convert(document, "api", includePatterns, catalog)
	if err != nil {
		return nil, nil, err
	}
	catalog, diagnostics := recipe.AddConnectors(fstest.MapFS{"api.yaml": {Data: file}}, ".", catalog, nil)
	if len(diagnostics) > 0 {
		return nil, nil, fmt.Errorf("%v in:\n%s", diagnostics, file)
	}
	return catalog, report, nil
}

func TestImportedRequests(t *testing.T) {
	for _, test := range []struct{ file, action, inputs, expected string }{
		{"shop.yaml", "get_order_by_id", `{"order_id": 7}`, "GET /orders/7"},
		{"shop.yaml", "get_order_by_id",
			`{"order_id": 7, "expand": ["a", "b"], "order_id_query": "q", "connection_query": "c", "keys": "k", "date_lt": "d", "state": "true", "x_tags": ["x", "y"], "session": "a;b"}`,
			"GET /orders/7?Date<=d&connection=c&expand=a,b&keys=k&order_id=q&state=true x,y session=a%3Bb"},
		{"shop.yaml", "get_order_by_id_2", `{"order_id": 7, "body": {"note": "n"}}`, `PATCH /orders/7 application/merge-patch+json {"note":"n"}`},
		{"shop.yaml", "get_styles_label_matrix_undeclared",
			`{"label": [1, 2], "matrix": "m", "undeclared": "u", "pipes": [1, 2], "repeated": [3, 4], "deep": {"min": 5}, "exploded": {"min": 6}, "filter": {"type": "t"}}`,
			`GET /styles/.1,2/;matrix=m/u?deep[min]=5&filter={"type":"t"}&min=6&pipes=1|2&repeated=3&repeated=4`},
		{"shop.yaml", "create_charge", `{"body": {"amount": 1.50, "lines": [{"min": 1}]}}`, "POST /charges application/x-www-form-urlencoded amount=1.50&lines%5B0%5D%5Bmin%5D=1"},
		{"shop.yaml", "create_draft", `{"body": {"min": 1}}`, `POST /drafts application/json {"min":1}`},
		{"shop.yaml", "upload_draft", `{"body": "<min/>"}`, `PUT /drafts application/xml <min/>`},
		{"files.json", "files_rename", `{"scope": "s", "body": ["a"]}`, `PUT /s/files application/json ["a"]`},
		{"files.json", "files_upload", `{"scope": "/a/b", "tags": ["x", "y"], "body": {"content": "abc"}}`, "POST /a/b/files?api-version=2027-01-01&tags=x,y multipart abc"},
	} {
		catalog, _, err := importDocument("testdata/"+test.file, nil)
		if err != nil {
			t.Fatal(err)
		}
		var received string
		harness := New(t)
		harness.Catalog = catalog
		harness.Open("api", `{"base_url": %q}`, Serve(t, func(_ http.ResponseWriter, r *http.Request) {
			address, _ := url.QueryUnescape(r.RequestURI)
			contentType, body := r.Header.Get("Content-Type"), r.Body
			if strings.HasPrefix(contentType, "multipart/form-data") {
				contentType = "multipart"
				body, _, _ = r.FormFile("content")
			}
			content, _ := io.ReadAll(body)
			received = strings.Join(strings.Fields(fmt.Sprintln(r.Method, address, r.Header.Get("X-Tags"), r.Header.Get("Cookie"), contentType, string(content))), " ")
		}))
		harness.Run("api."+test.action, Record(test.inputs))
		if received != test.expected {
			t.Errorf("%s sent\n%s, expected\n%s", test.action, received, test.expected)
		}
	}
}

func TestImportedTypesAndReport(t *testing.T) {
	catalog, report, err := importDocument("testdata/shop.yaml", nil)
	if err != nil {
		t.Fatal(err)
	}
	body, _ := catalog.Actions["api.get_order_by_id"].Output.Field("body")
	if expected := "{id?: integer, note: string, parent?: any, loop?: any, payment?: {card?: string, amount: decimal, iban?: string}, owner?: any}"; body.Type.String() != expected {
		t.Errorf("the body's type is %s, expected %s", body.Type, expected)
	}
	settings, err := catalog.Connections["api"].ResolveHTTP(Record(`{"api_key": {"secret": "KEY"}}`))
	if err != nil {
		t.Fatal(err)
	}
	Equal(t, settings, `{"base_url":"https://eu.shop.example.com/v1","headers":{"x-api-key":{"secret":"KEY"}}}`)
	summary := fmt.Sprint(report.ActionCount, report.OperationCount, report.Skipped, report.Warnings)
	for _, expected := range []string{"6 8 ", "TRACE is not supported", "GET /broken/{id the path has an unmatched brace", "is remote, and is not fetched", "cycle of references"} {
		if !strings.Contains(summary, expected) {
			t.Errorf("the report lacks %q: %s", expected, summary)
		}
	}
}

func TestIncludePatterns(t *testing.T) {
	for pattern, expectedCount := range map[string]int{"orders": 1, "get_order*": 2, "/charges": 1, "createCharge": 1} {
		_, report, err := importDocument("testdata/shop.yaml", nil, pattern)
		if err != nil || report.ActionCount != expectedCount {
			t.Errorf("%s: got %+v, %v; expected %d actions", pattern, report, err, expectedCount)
		}
	}
	if _, _, err := importDocument("testdata/shop.yaml", nil, "refunds"); err == nil || !strings.Contains(err.Error(), `"refunds" matches no`) {
		t.Errorf("got %v", err)
	}
}

func TestUnusableDocuments(t *testing.T) {
	for document, expected := range map[string]string{
		"":                       "not an OpenAPI document",
		"openapi: 4.0.0":         "version 4.0.0 is not supported",
		"openapi: 3.0.0":         "no operations",
		"openapi: 3.0.0\na: [\n": "yaml",
		`{"openapi": "3.0.0",`:   "invalid JSON at line 1",
		"{openapi: 3.0.0, paths: {/a: {get: text}}}": "for GET /a, the operation is not a mapping",
	} {
		if _, _, err := importDocument("api.yaml", append([]byte{}, document...)); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q: got %v, expected %q", document, err, expected)
		}
	}
}

// Each schema refers to the next one twice, so that a full expansion would have 2^60 fields.
func TestExponentialTypesAreBounded(t *testing.T) {
	document := "swagger: '2.0'\npaths: {/a: {get: {responses: {200: {schema: {$ref: '#/definitions/s0'}}}}}}\ndefinitions:\n  s60: {type: string}\n"
	for index := range 60 {
		document += fmt.Sprintf("  s%d: {properties: {left: {$ref: '#/definitions/s%d'}, right: {$ref: '#/definitions/s%[2]d'}}}\n", index, index+1)
	}
	catalog, _, err := importDocument("api.yaml", []byte(document))
	if err != nil {
		t.Fatal(err)
	}
	if fieldCount := strings.Count(catalog.Actions["api.get_a"].Output.String(), ":"); fieldCount < 100 || fieldCount > 1510 {
		t.Errorf("the output has %d fields", fieldCount)
	}
}

func TestUndescribedRequiredFieldAndOtherMedia(t *testing.T) {
	catalog, _, err := importDocument("api.yaml", []byte(`
openapi: 3.0.3
paths:
  /reports:
    post:
      requestBody: {content: {application/json: {schema: {required: [project], properties: {name: {type: string}}}}}}
      responses: {200: {content: {application/json: {schema: {properties: {id: {type: string}}}}, text/csv: {}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	if actual, expected := catalog.Actions["api.post_reports"].Inputs[0].Type.String(), "{name?: string, project?: any}"; actual != expected {
		t.Errorf("the body's type is %s, expected %s", actual, expected)
	}
	harness := New(t)
	harness.Catalog = catalog
	harness.Open("api", `{"base_url": %q}`, Serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "id,name") }))
	output, err := catalog.Actions["api.post_reports"].Run(t.Context(), harness.Call, Record(`{}`))
	if err != nil || !strings.Contains(JSON(output), `"body":"id,name"`) {
		t.Errorf("the output is %s, with %v; expected the CSV text", JSON(output), err)
	}
}
