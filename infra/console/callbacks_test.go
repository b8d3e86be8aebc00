package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"testing"

	"github.com/tadka/tadka/shared/job"
)

func TestCallbackIsAnsweredFromItsJobPage(t *testing.T) {
	s := open(t)
	id := s.run("approve-order", fmt.Sprintf(`{"title": %q}`, markup), job.Waiting)
	s.crawl(func(page reply) {
		if tokens := page.all(`(tcb_[0-9a-z]+_[0-9A-Za-z]+)`); len(tokens) > 0 {
			t.Errorf("a page shows the token %s", tokens[0])
		}
	})
	paths := s.get("/jobs/" + id).says("is waiting for a reply").all(`href="(/jobs/\w+/callbacks/\w+)"`)
	if len(paths) != 1 {
		t.Fatalf("reply links = %v, expected one", paths)
	}
	s.get(paths[0]).says("Reply to approval", "<img src=x")
	rejected := s.post(paths[0], url.Values{"amount": {"many"}, "comment": {"Typed text"}}).is(http.StatusUnprocessableEntity).says("amount must be a decimal")
	rejected.says("Typed text")
	s.get("/").says("1 Pending callbacks")
	if listed := s.get("/pending-callbacks").says("<img src=x", "approve-order").all(`href="(/jobs/\w+/callbacks/\w+)"`); !slices.Equal(listed, paths) {
		t.Errorf("the list of callbacks links to %v, expected %v", listed, paths)
	}
	s.post(paths[0], url.Values{"amount": {"12.50"}}).is(http.StatusSeeOther)
	s.await(id, job.Succeeded)
	s.post(paths[0], url.Values{"amount": {"99"}}).is(http.StatusUnprocessableEntity).says("already")
	s.get("/jobs/" + id + "?step=(trigger)").says("12.50").lacks("is waiting for a reply")
}
