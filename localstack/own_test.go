//go:build unix

package localstack

import (
	"database/sql"
	"io"
	"net"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/tadka/tadka/localstack/rig"
)

// opener puts a project of a scenario's own on a host, with its secrets.
type opener func(name string, project files, secrets map[string]string) *host

func localOpener(t *testing.T) opener {
	return func(_ string, project files, secrets map[string]string) *host { return laptopWith(t, project, secrets) }
}

// withOwnProject is onBothHosts for a scenario whose project depends on servers that it starts.
func withOwnProject(t *testing.T, scenario func(*testing.T, opener)) {
	t.Parallel()
	t.Run("local", func(t *testing.T) {
		t.Parallel()
		scenario(t, localOpener(t))
	})
	t.Run("aws", func(t *testing.T) {
		t.Parallel()
		if os.Getenv("TADKA_ENDPOINT") != "" {
			t.Skip("functions in containers cannot reach the scenario's servers, and TADKA_ENDPOINT is set")
		}
		scenario(t, func(name string, project files, secrets map[string]string) *host {
			c, err := deployStack(name, project, secrets)
			rig.Require(t, err)
			return c.host(t)
		})
	})
}

// ownProject reads testdata/own/NAME.txtar. Placeholders and their texts come in turn.
func ownProject(t testing.TB, name string, fill ...string) files {
	project, err := archives("testdata/own/"+name+".txtar", strings.NewReplacer(fill...))
	must(t, err)
	return project
}

// part runs a part of a scenario, in parallel with the others.
func (h *host) part(name string, run func(*testing.T, *host)) {
	h.t.Run(name, func(t *testing.T) {
		t.Parallel()
		run(t, newHost(t, h.place))
	})
}

func execute(t *testing.T, db *sql.DB, statements string) {
	t.Helper()
	_, err := db.ExecContext(t.Context(), statements)
	must(t, err)
}

// selected gives a query's rows as text, with | between the cells.
func selected(t *testing.T, db *sql.DB, query string) (lines []string) {
	t.Helper()
	rows, err := db.QueryContext(t.Context(), query)
	must(t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	must(t, err)
	for rows.Next() {
		targets, cells := make([]any, len(columns)), make([]string, len(columns))
		for i := range targets {
			targets[i] = new(sql.NullString)
		}
		must(t, rows.Scan(targets...))
		for i, target := range targets {
			if cells[i] = "NULL"; target.(*sql.NullString).Valid {
				cells[i] = target.(*sql.NullString).String
			}
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	must(t, rows.Err())
	return lines
}

// listen serves each connection to a loopback port until the test ends, and gives the address.
func listen(t *testing.T, serve func(net.Conn)) string {
	listener, err := net.Listen("tcp", loopback+":0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

// proxy stands before a database that can go away. It keeps its port meanwhile, which another could take.
type proxy struct {
	url string

	mu      sync.Mutex
	away    bool
	open    []net.Conn
	refused int
}

func newProxy(t *testing.T, databaseURL string) *proxy {
	u, err := url.Parse(databaseURL)
	must(t, err)
	p, behind := &proxy{}, u.Host
	u.Host = listen(t, func(client net.Conn) {
		if !p.admit(client) {
			return
		}
		server, err := net.Dial("tcp", behind)
		if err != nil {
			return
		}
		defer server.Close()
		go func() {
			defer client.Close()
			_, _ = io.Copy(client, server) // it ends when either side does
		}()
		_, _ = io.Copy(server, client)
	})
	p.url = u.String()
	return p
}

func (p *proxy) admit(client net.Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.away {
		p.refused++
	} else {
		p.open = append(p.open, client)
	}
	return !p.away
}

// setAway also breaks every open connection.
func (p *proxy) setAway(away bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.open {
		conn.Close()
	}
	p.away, p.open = away, nil
}

func (p *proxy) refusals() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.refused
}
