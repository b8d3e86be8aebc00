//go:build unix

package localstack

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
)

// host is one scenario's view of where its recipes run. One of local and aws is set.
type host struct {
	place
	local *laptop
	aws   *cloud

	t *testing.T
	// key is the scenario's own. Recipes put it in their effects' paths, and in reports.
	key string
}

// place is what the hosts do differently.
type place interface {
	name() string
	// command is tadka, with the flags and the environment that choose the host.
	command(ctx context.Context, args ...string) *exec.Cmd
	// gateway is the URL that /hooks/ and /api/ follow.
	gateway() string
	store() store.Store
	// change replaces a recipe's text, or with none removes it, and returns once that is live.
	change(t *testing.T, recipe string, edit func(text string) string)
	// crash kills whatever is running a recipe's jobs.
	crash(t *testing.T, recipe string)
	// nudge is a spare hint for a job, or with no id a tick. It revives what crashed.
	nudge(t *testing.T, recipe, id string)
}

var keys atomic.Int64

func newHost(t *testing.T, p place) *host {
	h := &host{place: p, t: t, key: fmt.Sprintf("k%d-%d", os.Getpid(), keys.Add(1))}
	h.local, _ = p.(*laptop)
	h.aws, _ = p.(*cloud)
	return h
}

// onBothHosts runs a scenario, in parallel with the others, on each host.
func onBothHosts(t *testing.T, scenario func(*testing.T, *host)) {
	t.Parallel()
	for name, open := range hosts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(t, open(t))
		})
	}
}

// aloneOnBothHosts is for a scenario that would disturb the others.
func aloneOnBothHosts(t *testing.T, scenario func(*testing.T, *host)) {
	for name, open := range hosts {
		t.Run(name, func(t *testing.T) { scenario(t, open(t)) })
	}
}

var hosts = map[string]func(*testing.T) *host{"local": onLaptop, "aws": onAWS}

// effect is what a recipe reaches at /${key}/NAME on the effects connection.
func (h *host) effect(name string) *effect { return h.effectAt("/" + h.key + "/" + name) }

// effectAt is for a recipe that is given no key.
func (h *host) effectAt(path string) *effect { return effectAt("/" + h.name() + path) }

// counts checks how often each effect has happened.
func (h *host) counts(want map[string]int) {
	h.t.Helper()
	for _, name := range slices.Sorted(maps.Keys(want)) {
		equal(h.t, "requests for "+name, h.effect(name).count(), want[name])
	}
}

// data is decoded JSON, with exact numbers.
type data struct{ value any }

func parse(text string) (d data) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&d.value) != nil {
		d.value = text
	}
	return d
}

// at follows a dotted path of names and indexes.
func (d data) at(path string) data {
	for part := range strings.SplitSeq(path, ".") {
		record, _ := d.value.(map[string]any)
		list, _ := d.value.([]any)
		if i, err := strconv.Atoi(part); err == nil && i < len(list) {
			d.value = list[i]
		} else {
			d.value = record[part]
		}
	}
	return d
}

func (d data) String() string          { return fmt.Sprint(d.value) }
func (d data) text(path string) string { return d.at(path).String() }

// each lists one field of each item of a list.
func (d data) each(path string) (values []string) {
	list, _ := d.value.([]any)
	for _, item := range list {
		values = append(values, data{item}.text(path))
	}
	return values
}

type fields = map[string]any

// has checks the values at some paths.
func (h *host) has(d data, want fields) {
	h.t.Helper()
	for path, value := range want {
		if got := d.text(path); got != fmt.Sprint(value) {
			h.t.Errorf("%s is %.200s, want %.200s, in %.1500s", path, got, fmt.Sprint(value), d)
		}
	}
}

// outcome is how a command ended.
type outcome struct {
	status   int
	out, err string
}

func (h *host) try(stdin string, args ...string) outcome {
	h.t.Helper()
	ctx, cancel := context.WithTimeout(h.t.Context(), patience)
	defer cancel()
	var out, errOut bytes.Buffer
	cmd := h.command(ctx, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &errOut
	if err := cmd.Run(); cmd.ProcessState == nil || ctx.Err() != nil {
		h.t.Fatalf("tadka %s: %v\n%s", args, err, &errOut)
	}
	return outcome{cmd.ProcessState.ExitCode(), out.String(), errOut.String()}
}

// background starts a command.
func (h *host) background(stdin string, args ...string) *exec.Cmd {
	cmd := h.command(h.t.Context(), args...)
	cmd.Stdin = strings.NewReader(stdin)
	must(h.t, cmd.Start())
	return cmd
}

// tadka runs a command that must print JSON. One that prints a failed job does.
func (h *host) tadka(args ...string) data { h.t.Helper(); return h.piped("", args...) }

func (h *host) piped(stdin string, args ...string) data {
	h.t.Helper()
	o := h.try(stdin, append(args, "--json")...)
	if !json.Valid([]byte(o.out)) {
		h.t.Fatalf("tadka %s ended with %d: %s%s", args, o.status, o.out, o.err)
	}
	return parse(o.out)
}

// refuses runs a command that must fail, and returns what it said.
func (h *host) refuses(args ...string) string {
	h.t.Helper()
	o := h.try("", args...)
	if o.status == 0 {
		h.t.Errorf("tadka %s succeeded: %s", args, o.out)
	}
	return o.err
}

// event is JSON with the scenario's key beside the given fields.
func (h *host) event(given fields) string {
	all := fields{"key": h.key}
	maps.Copy(all, given)
	text, err := json.Marshal(all)
	must(h.t, err)
	return string(text)
}

// run gives the job that `tadka run` prints.
func (h *host) run(recipe string, input fields) data {
	h.t.Helper()
	return h.piped(h.event(input), "run", recipe, "--input", "-")
}

type reply struct {
	status int
	header http.Header
	raw    string
	body   data
}

// send makes a request of the gateway. Headers come as names and values in turn.
func (h *host) send(method, path, body string, headers ...string) reply {
	h.t.Helper()
	r, err := h.trySend(method, path, body, headers...)
	must(h.t, err)
	return r
}

func (h *host) trySend(method, path, body string, headers ...string) (reply, error) {
	ctx, cancel := context.WithTimeout(h.t.Context(), patience)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, h.gateway()+path, strings.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	req.Close = true // the server may have been killed since the last request
	req.Header.Set("Content-Type", "application/json")
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	client := http.DefaultClient
	if h.aws != nil {
		client = h.aws.NewHTTPClient()
	}
	answer, err := client.Do(req)
	if err != nil {
		return reply{}, err
	}
	defer answer.Body.Close()
	raw, err := io.ReadAll(answer.Body)
	return reply{answer.StatusCode, answer.Header, string(raw), parse(string(raw))}, err
}

// hook starts a webhook's job, and returns its id.
func (h *host) hook(recipe string, body fields) string {
	h.t.Helper()
	r := h.send(http.MethodPost, "/hooks/"+recipe, h.event(body))
	if r.status != http.StatusAccepted {
		h.t.Fatalf("the webhook %s answered %d: %s", recipe, r.status, r.raw)
	}
	return r.body.text("job_id")
}

// status reads the store, since polling with the command would be most of the suite's work.
func (h *host) status(id string) job.Status {
	h.t.Helper()
	j, err := engine.New(engine.Config{Store: h.store()}).Client.GetJob(h.t.Context(), id)
	if errors.Is(err, engine.ErrNoData) {
		return ""
	}
	must(h.t, err)
	return j.Status
}

// await fails at once if the job ends in another way.
func (h *host) await(id string, want job.Status) {
	h.t.Helper()
	eventually(h.t, fmt.Sprintf("job %s is %s", id, want), func() bool {
		h.t.Helper()
		got := h.status(id)
		if got.Ended() && got != want {
			h.t.Fatalf("job %s is %s, want %s:\n%s", id, got, want, h.try("", "jobs", "show", id).out)
		}
		return got == want
	})
}

// ended gives a job as `jobs show` prints it, once it has that status.
func (h *host) ended(id string, want job.Status) data {
	h.t.Helper()
	h.await(id, want)
	return h.tadka("jobs", "show", id)
}

// edit replaces text in a recipe.
func (h *host) edit(recipe, old, replacement string) {
	h.t.Helper()
	h.change(h.t, recipe, func(text string) string {
		if !strings.Contains(text, old) {
			h.t.Errorf("%s does not have %q", recipe, old)
		}
		return strings.ReplaceAll(text, old, replacement)
	})
}

// restart kills a recipe's workers, and has a job taken up again.
func (h *host) restart(recipe, id string) {
	h.t.Helper()
	h.crash(h.t, recipe)
	h.nudge(h.t, recipe, id)
}

// nudgeUntil goes on nudging a job, since nobody may take it while its lease lasts.
func (h *host) nudgeUntil(recipe, id, what string, holds func() bool) {
	h.t.Helper()
	polls := 0
	eventually(h.t, what, func() bool {
		if polls++; polls%3 == 1 {
			h.nudge(h.t, recipe, id)
		}
		return holds()
	})
}
