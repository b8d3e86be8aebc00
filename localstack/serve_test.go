//go:build unix

package localstack

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/tadka/tadka/shared/job"
)

func TestServeReloadsEditsAndKeepsThePlanOfABrokenOne(t *testing.T) {
	t.Parallel()
	h := onLaptop(t)
	says := func(text string) { t.Helper(); h.has(h.send(post, "/api/greeting", "").body, fields{"text": text}) }
	says("hello")
	h.edit("greeting", "hello", "namaste")
	says("namaste")
	h.edit("greeting", "namaste", "=nobody.knows")
	says("namaste")
	contains(t, h.local.log(), "the last good plan stays", "functions/greeting/recipe.yaml:4:", "nobody")
	h.edit("greeting", "=nobody.knows", "hola")
	says("hola")
	equal(t, "the health", h.send(http.MethodGet, "/healthz", "").status, http.StatusOK)
}

func TestServeDrainsOnSIGTERM(t *testing.T) {
	t.Parallel()
	h := onLaptop(t)
	release := h.effect("first").hold(t)
	id := h.hook("pausable", nil)
	h.effect("first").await(t, 1)
	must(t, h.local.server.Process.Signal(syscall.SIGTERM))
	eventually(t, "the server drains", func() bool { return strings.Contains(h.local.log(), "draining") })
	release()
	must(t, h.local.server.Wait())
	h.local.serve(t)
	h.await(id, job.Succeeded)
	h.counts(map[string]int{"first": 1, "second": 1})
}

func TestJobKeepsThePlanThatItStartedWith(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		release := h.effect("first").hold(t)
		id := h.hook("versioned", nil)
		h.effect("first").await(t, 1)
		h.edit("versioned", "version: old", "version: new")
		release()
		later := h.hook("versioned", nil)
		h.has(h.ended(id, job.Succeeded), fields{"result.version": "old"})
		h.has(h.ended(later, job.Succeeded), fields{"result.version": "new"})
	})
}
