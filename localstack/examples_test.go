//go:build unix

package localstack

import (
	"fmt"
	"io/fs"
	"net"
	"net/textproto"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tadka/tadka/shared/connector/sql/sqltest"
)

// serveMail is an SMTP server that answers AUTH as given, and hands over each message.
func serveMail(t *testing.T, auth func(line string) string, receive func(message string)) (port string) {
	_, port, err := net.SplitHostPort(listen(t, func(conn net.Conn) {
		text := textproto.NewConn(conn)
		for reply := "220 ready"; text.PrintfLine("%s", reply) == nil; {
			line, err := text.ReadLine()
			switch verb, _, _ := strings.Cut(line, " "); {
			case err != nil:
				return
			case verb == "EHLO":
				reply = "250-hello\r\n250 AUTH PLAIN"
			case verb == "AUTH":
				reply = auth(line)
			case verb == "QUIT":
				reply = "221 bye"
			case verb == "DATA" && text.PrintfLine("354 go on") == nil:
				message, _ := text.ReadDotBytes() // the scenario misses what is cut short
				receive(string(message))
				fallthrough
			default:
				reply = "250 ok"
			}
		}
	}))
	must(t, err)
	return port
}

// examples is the repository's own project, on real databases and a mail server.
type examples struct {
	shop, warehouse sqltest.Database

	mu   sync.Mutex
	mail []string
}

func (e *examples) mailWith(parts ...string) (n int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, message := range e.mail {
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(message, part) }) {
			n++
		}
	}
	return n
}

// openExamples enables the given recipes. Of the secrets, only the databases' and the mail server's are set.
func openExamples(t *testing.T, open opener, enabled ...string) (*examples, *host) {
	e := &examples{shop: sqltest.Postgres(t), warehouse: sqltest.MariaDB(t)}
	project, root := files{}, os.DirFS("..")
	must(t, fs.WalkDir(root, "functions", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var text []byte
			text, err = fs.ReadFile(root, path)
			project[path] = string(text)
		}
		return err
	}))
	for _, name := range enabled {
		project[recipeFile(name)] = strings.Replace(project[recipeFile(name)], "disabled: true", "", 1)
	}
	port := serveMail(t, func(string) string { return "235 ok" }, func(message string) {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.mail = append(e.mail, message)
	})
	const settings = "functions/project.yaml"
	project[settings] = strings.Replace(project[settings], "smtp.example.com", loopback+"\n      tls: none\n      port: "+port, 1)
	execute(t, e.shop.DB, project["functions/shop.sql"])
	execute(t, e.warehouse.DB, project["functions/warehouse.sql"])
	execute(t, e.shop.DB, `insert into customers values (1, ' Asha '), (2, 'Ben');
		insert into orders select n, 1 + n % 2, 'c' || n || '@example.com', n * 1.01 from generate_series(1, 5) n`)
	return e, open("examples", project, map[string]string{"SHOP_URL": e.shop.URL, "WAREHOUSE_URL": e.warehouse.URL, "SMTP_PASSWORD": "let-me-in"})
}

// confirmsEachOrder has polls copy the orders, and send one email for each.
func (e *examples) confirmsEachOrder(t *testing.T, h *host, polls ...string) {
	for _, poll := range polls {
		h.nudge(t, poll, "")
	}
	eventually(t, "the orders are copied and confirmed", func() bool {
		return e.mailWith("We have your order") >= 5 && selected(t, e.warehouse.DB, "select sum(total) from orders")[0] == "15.15"
	})
	for n := 1; n <= 5; n++ {
		equal(t, fmt.Sprint("emails about order ", n), e.mailWith(fmt.Sprintf("c%d@example.com", n), fmt.Sprintf("<p>It comes to %d.0%[1]d.</p>", n)), 1)
	}
}

func TestExampleBatchDesigns(t *testing.T) {
	t.Parallel()
	for _, polls := range [][]string{{"batches/row-by-row"}, {"batches/split-copy", "batches/split-confirm"}} {
		t.Run(polls[0]+"/local", func(t *testing.T) {
			t.Parallel()
			e, h := openExamples(t, localOpener(t), polls...)
			e.confirmsEachOrder(t, h, polls...)
		})
	}
}

func TestExamplesOnRealDatabases(t *testing.T) {
	withOwnProject(t, func(t *testing.T, open opener) {
		e, h := openExamples(t, open, "batches/with-loop")
		h.part("batches, then the nightly pipeline", func(t *testing.T, h *host) {
			e.confirmsEachOrder(t, h, "batches/with-loop")
			e.nightly(t, h)
		})
		h.part("routing", e.routing)
		h.part("leads", e.leads)
	})
}

func (e *examples) nightly(t *testing.T, h *host) {
	h.has(h.tadka("run", "nightly/pipeline"), fields{"status": "succeeded", "result.synced": 2})
	equal(t, "totals", selected(t, e.shop.DB, "select * from customer_totals order by 1"), "[1|Asha|2|6.06 2|Ben|3|9.09]")
	equal(t, "row counts", h.tadka("tables", "export", "loads").each("row_count"), "[2 5]")

	execute(t, e.warehouse.DB, "drop table customers")
	h.has(h.tadka("run", "nightly/pipeline"), fields{"status": "failed"})
	loads := h.tadka("tables", "export", "loads")
	h.has(loads, fields{"0.status": "failed", "0.row_count": nil, "1.status": "succeeded", "1.row_count": 5})
	contains(t, loads.at("0.error"), "customers")
	eventually(t, "the failure is reported", func() bool { return e.mailWith("nightly/pipeline failed") == 1 })
}

func (e *examples) routing(t *testing.T, h *host) {
	// The third message is one that only the database refuses.
	event := fmt.Sprintf(`{"messages": [
		{"type": "Account", "id": 1, "name": "Acme", "city": "New York"}, {"type": "Contact", "id": 2},
		{"type": "Account", "id": 3, "name": %q, "city": "New York"}, {"type": "Contact", "id": 4, "first_name": "Asha"}]}`, strings.Repeat("x", 41))
	for _, c := range []struct{ mode, status, board, rows string }{
		{"rollback", "failed", "rolled_back, unmatched, failed, pending", "[Old|555]"},
		{"stop", "failed", "succeeded, unmatched, failed, pending", "[Acme|New York Old|555]"},
		{"continue", "succeeded", "[succeeded unmatched failed succeeded]", "[Acme|New York Asha|555]"},
	} {
		execute(t, e.shop.DB, "truncate accounts, contacts; insert into contacts values (4, 'Old', '555')")
		job := h.piped(event, "run", "routing/"+c.mode, "--input", "-")
		h.has(job, fields{"status": c.status})
		contains(t, job.text("result.statuses")+h.try("", "jobs", "logs", job.text("id")).out, c.board)
		equal(t, "rows after "+c.mode, selected(t, e.shop.DB, "select name, city from accounts union all select first_name, phone from contacts"), c.rows)
	}
}

// Salesforce and Jira have no secrets here, so those children fail before they send anything.
func (e *examples) leads(t *testing.T, h *host) {
	upload, err := filepath.Abs("../events/leads.csv")
	must(t, err)
	h.has(h.tadka("run", "leads/load", "--file", "upload="+upload), fields{"status": "succeeded", "result.leads": 2})
	eventually(t, "one child has written, and two have reported", func() bool {
		return len(selected(t, e.warehouse.DB, "select * from leads")) == 2 &&
			e.mailWith("leads/to-salesforce failed", "SALESFORCE_CLIENT") == 1 && e.mailWith("leads/to-jira failed") == 1
	})
}
