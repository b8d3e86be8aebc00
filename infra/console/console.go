// Package console is the pages on which people see recipes, jobs and tables, and
// act on them. They are rendered on the server, and all that they need is embedded.
package console

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/recipe"
)

//go:embed pages assets
var files embed.FS

// Options say what a console shows, and to whom.
type Options struct {
	Ops *ops.Ops
	// Project and Environment head each page, with Stack if it is deployed.
	Project, Environment, Stack string
	// Address is where it is served, or nil in a function. Off loopback there must be a Token or OIDC settings.
	Address net.Addr
	Token   string
	// GetSettings, if set, returns the project's current console settings. Secrets has their client secret.
	GetSettings func() recipe.ConsoleSettings
	Secrets     action.Secrets
	// PublicURL is the URL at which browsers reach the console. If it is empty, each request's own is used.
	PublicURL string
}

type console struct {
	Options
	pages [ops.RoleAdmin + 1]*template.Template // by role
	plans sync.Map                              // a deployed recipe's name to its fetchedPlan
}

// New returns the console, guarded. It serves every path that it is given.
func New(options Options) (http.Handler, error) {
	c := &console{Options: options}
	if err := CheckAccess(c.Address, c.Token, c.getSettings()); err != nil {
		return nil, err
	}
	if err := c.parsePages(); err != nil {
		return nil, err
	}
	return c.guard(c.newRouter()), nil
}

// parsePages parses the templates once for each role. In them, `allows "run"` reports whether
// the role may perform that ops.Operation, and so whether to show its control.
func (c *console) parsePages() error {
	for role := range ops.RoleAdmin + 1 {
		allows := func(operation ops.Operation) (bool, error) {
			required, err := operation.GetRequiredRole()
			return role >= required, err
		}
		pages, err := template.New("").Funcs(c.functions()).Funcs(template.FuncMap{"allows": allows}).ParseFS(files, "pages/*.html")
		if err != nil {
			return err
		}
		c.pages[role] = pages
	}
	return nil
}

// handler leaves it to fail to answer if it returns an error.
type handler func(http.ResponseWriter, *http.Request) error

// refusal is an error that is the request's fault.
type refusal struct {
	status int
	error
}

func badRequest(format string, args ...any) error {
	return refusal{http.StatusBadRequest, fmt.Errorf(format, args...)}
}

func (c *console) fail(w http.ResponseWriter, r *http.Request, err error) {
	status, title := http.StatusInternalServerError, "That did not work"
	if refused, ok := errors.AsType[refusal](err); ok {
		status = refused.status
	}
	switch {
	case errors.Is(err, ops.ErrForbidden):
		status, title = http.StatusForbidden, "Not allowed"
	case errors.Is(err, ops.ErrInvalidRowID):
		status = http.StatusBadRequest
	case errors.Is(err, engine.ErrNoData):
		status, title = http.StatusNotFound, "No data"
	case errors.Is(err, ops.ErrNoRecipe) || errors.Is(err, ops.ErrNoTable) || status == http.StatusNotFound:
		status, title = http.StatusNotFound, "Not found"
	case status == http.StatusInternalServerError && r.Context().Err() == nil:
		c.Ops.Log.Error("the console failed", "path", r.URL.Path, "error", err)
	}
	if c.render(w, r, page{Template: "problem", Title: title, Status: status, Data: err.Error()}) != nil {
		http.Error(w, err.Error(), status)
	}
}

// page is what the layout needs, and in Data what its own template does.
type page struct {
	Template, Title string
	// Section is the entry of the navigation that it is under.
	Section string
	Status  int
	// Refresh is how often the browser reads it again, if it does.
	Refresh time.Duration
	Data    any

	Project, Environment, Stack string
	Here                        address
	Principal                   ops.Principal
	Notice                      string
	Paused, SignedIn, Bare      bool
	PauseReason                 string
}

// How often a page that lists, and one that follows a job, is read again.
const (
	refreshList = 5 * time.Second
	refreshJob  = time.Second
)

func (c *console) render(w http.ResponseWriter, r *http.Request, p page) error {
	p.Here, p.Principal = here(r), c.Ops.GetPrincipal(r.Context())
	p.Bare = p.Bare || p.Principal.Role == ops.RoleNone
	if !p.Bare {
		p.Project, p.Environment, p.Stack, p.SignedIn, p.Notice = c.Project, c.Environment, c.Stack, c.requiresSignIn(), c.loadNotice(r)
	}
	if p.Section != "" {
		control, err := c.Ops.Client.GetControl(r.Context())
		if err != nil {
			return err
		}
		p.Paused, p.PauseReason = control.IsPaused(""), control.GetPauseReason()
	}
	var out bytes.Buffer
	if err := c.pages[p.Principal.Role].ExecuteTemplate(&out, p.Template, p); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(cmp.Or(p.Status, http.StatusOK))
	_, _ = out.WriteTo(w) // the browser has gone
	return nil
}

// address is a page of the console, from which to make links.
type address struct {
	path  string
	query url.Values
}

func here(r *http.Request) address {
	query := r.URL.Query()
	query.Del(receiptParameter)
	return address{r.URL.Path, query}
}

// With sets parameters, given as names and values, and drops those that are empty or zero.
func (a address) With(pairs ...any) address {
	query := make(url.Values, len(a.query)+len(pairs)/2)
	for name, values := range a.query {
		query[name] = values
	}
	for i := 0; i < len(pairs); i += 2 {
		name := fmt.Sprint(pairs[i])
		if query.Del(name); pairs[i+1] != "" && pairs[i+1] != 0 {
			query.Set(name, fmt.Sprint(pairs[i+1]))
		}
	}
	return address{a.path, query}
}

// Under is the same parameters on a path below this one.
func (a address) Under(name string) address { return address{a.path + "/" + name, a.query} }

func (a address) Get(name string) string { return a.query.Get(name) }

func (a address) String() string {
	return (&url.URL{Path: a.path, RawQuery: a.query.Encode()}).String()
}

// back is the page that a form asks to return to. It is always one of the console's.
func back(r *http.Request) address { return parseReturnAddress(r.PostFormValue("back")) }

func redirect(w http.ResponseWriter, r *http.Request, to address) error {
	http.Redirect(w, r, to.String(), http.StatusSeeOther)
	return nil
}

// numbers reads parameters that are whole numbers, and zero if absent.
func numbers(query url.Values, into map[string]*int) error {
	for name, n := range into {
		parsed, err := strconv.ParseUint(cmp.Or(query.Get(name), "0"), 10, 30)
		if err != nil {
			return badRequest("%s must be a whole number, not %q", name, query.Get(name))
		}
		*n = int(parsed)
	}
	return nil
}

// pager is the links around one page of a list.
type pager struct {
	From, To, Total int // From counts from 1
	// IsLowerBound is set if there are more than Total items.
	IsLowerBound                bool
	First, Previous, Next, Last string
}

// paged gives the bounds of the page that starts at from, which the links set in a parameter.
func paged(at address, parameter string, from, size, total int) (p pager, low, high int) {
	low = min(from, total)
	high = min(low+size, total)
	p = pager{From: low + 1, To: high, Total: total}
	if low > 0 {
		p.First, p.Previous = at.With(parameter, 0).String(), at.With(parameter, max(low-size, 0)).String()
	}
	if high < total {
		p.Next, p.Last = at.With(parameter, high).String(), at.With(parameter, (total-1)/size*size).String()
	}
	return p, low, high
}
