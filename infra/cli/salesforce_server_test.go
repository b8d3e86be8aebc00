package cli_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
)

// newSalesforceServer starts a server for sObject Collections. A created record's id is its Name and
// the number of times that it was received. A Name that starts with "reject" fails the first time.
func newSalesforceServer() *httptest.Server {
	var mutex sync.Mutex
	receivedCounts := map[string]int{}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /services/oauth2/token", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token": "token", "instance_url": "http://%s", "token_type": "Bearer"}`, r.Host)
	})
	mux.HandleFunc("POST /services/data/{version}/composite/sobjects", func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		var body struct{ Records []struct{ Name string } }
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		var results []string
		for _, record := range body.Records {
			receivedCounts[record.Name]++
			result := fmt.Sprintf(`{"success": true, "id": "%s:%d"}`, record.Name, receivedCounts[record.Name])
			if receivedCounts[record.Name] == 1 && strings.HasPrefix(record.Name, "reject") {
				result = `{"success": false, "errors": [{"statusCode": "FIELD_CUSTOM_VALIDATION_EXCEPTION", "message": "rejected"}]}`
			}
			results = append(results, result)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, "[%s]", strings.Join(results, ","))
	})
	return httptest.NewServer(mux)
}
