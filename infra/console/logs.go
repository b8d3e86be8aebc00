package console

import (
	"bufio"
	"fmt"
	"net/http"
	"strings"
	"unicode"

	"github.com/tadka/tadka/shared/ops"
)

const linesPerPage = 1000

// logs shows a job's log, or a step's, on the whole screen or as a file.
func (c *console) logs(w http.ResponseWriter, r *http.Request) error {
	v, err := c.view(r)
	if err != nil {
		return err
	}
	read := func(visit func(ops.Line)) error {
		if v.focus.Step != "" {
			return c.Ops.StepLogs(r.Context(), v.head, v.attempt, v.focus.Step, visit)
		}
		return c.Ops.Logs(r.Context(), v.head, v.attempt, visit)
	}
	if r.FormValue("download") != "" {
		attach(w, "text/plain; charset=utf-8", v.buildFileName()+".log")
		out := bufio.NewWriter(w)
		err := read(func(line ops.Line) {
			if line.Step != "" {
				line.Message = line.Where() + ": " + line.Message
			}
			fmt.Fprintf(out, "%s %-5s %s\n", line.At.In(c.zone()).Format("2006-01-02T15:04:05.000Z07:00"), line.Level, oneEntry(line.Message))
		})
		if err != nil {
			fmt.Fprintln(out, "The log is not whole:", err)
		}
		_ = out.Flush() // the browser has gone
		return nil
	}
	data := struct {
		Job           *ops.Job
		Base          address
		Step, LogsURL string
		Lines         []ops.Line
		Pager         pager
		Broken        error
	}{Job: ops.Brief(v.head), Base: v.base, Step: v.focus.Step, LogsURL: c.logsURL(v.head.Recipe)}
	total := 0
	data.Broken = read(func(line ops.Line) {
		if total++; total > v.from && len(data.Lines) < linesPerPage {
			data.Lines = append(data.Lines, line)
		}
	})
	data.Pager, _, _ = paged(here(r), "from", v.from, linesPerPage, total)
	p := page{Template: "logs", Title: "Logs · " + v.head.Recipe, Section: "jobs", Data: data}
	if !v.shown.Status.Ended() {
		p.Refresh = refreshJob
	}
	return c.render(w, r, p)
}

// oneEntry keeps a message from posing as other entries of a log, or steering a terminal.
func oneEntry(message string) string {
	return strings.ReplaceAll(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(message, "\r\n", "\n")), "\n", "\n\t")
}
