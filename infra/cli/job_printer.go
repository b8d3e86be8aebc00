package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/job"
)

// jobPrinter prints a list of jobs.
type jobPrinter interface {
	addJob(ctx context.Context, j *job.Job) error
	finishOutput() error
}

func (a *app) newJobPrinter(s *session) jobPrinter {
	if a.json {
		return &jsonJobPrinter{app: a, session: s, output: bufio.NewWriter(a.out)}
	}
	return &tableJobPrinter{app: a, session: s}
}

// jsonJobPrinter streams the array that printJSON would print.
type jsonJobPrinter struct {
	app      *app
	session  *session
	output   *bufio.Writer
	hasItems bool
}

func (p *jsonJobPrinter) addJob(ctx context.Context, j *job.Job) error {
	ctx, cancel := context.WithCancel(ctx) // releases the readers of the job's long lists
	defer cancel()
	shown, err := p.session.Whole(ctx, j)
	if err != nil {
		return err
	}
	var item bytes.Buffer
	encoder := json.NewEncoder(&item)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("  ", "  ")
	// One result that JSON cannot hold must not hide the other jobs.
	if err := encoder.Encode(shown); err != nil {
		p.app.notef("The result of job %s is left out: %v", j.ID, err)
		if err := encoder.Encode(p.session.Describe(ctx, j)); err != nil {
			return err
		}
	}
	separator := "["
	if p.hasItems {
		separator = ","
	}
	p.hasItems = true
	_, err = fmt.Fprintf(p.output, "%s\n  %s", separator, bytes.TrimSpace(item.Bytes()))
	return err
}

func (p *jsonJobPrinter) finishOutput() error {
	ending := "[]"
	if p.hasItems {
		ending = "\n]"
	}
	fmt.Fprintln(p.output, ending)
	return p.output.Flush()
}

// planPrefixLength is the number of digits of a plan's hash in a table.
const planPrefixLength = 8

// tableJobPrinter holds each job's cells, since column widths depend on every row.
type tableJobPrinter struct {
	app     *app
	session *session
	rows    [][]string
}

func (p *tableJobPrinter) addJob(ctx context.Context, record *job.Job) error {
	j, err := p.session.Summarize(ctx, record)
	if err != nil {
		return err
	}
	duration := ""
	if !j.StartedAt.IsZero() {
		duration = briefDuration(j.Duration(time.Now()))
	}
	var notes []string
	for _, column := range record.Report {
		notes = append(notes, column[0]+"="+column[1])
	}
	if j.FailedCount > 0 {
		notes = append(notes, fmt.Sprintf("(%d failed)", j.FailedCount))
	}
	if j.FailedChildren > 0 {
		notes = append(notes, fmt.Sprintf("(%s failed)", plural(j.FailedChildren, "child job")))
	}
	if j.Status == job.Failed {
		notes = append(notes, j.Error.Message)
	}
	planPrefix := j.Plan[:min(len(j.Plan), planPrefixLength)]
	p.rows = append(p.rows, []string{j.ID, j.Recipe, statusOf(j), clockTime(j.CreatedAt), duration, j.TriggeredBy.Kind, planPrefix, oneLine(strings.Join(notes, " "), 80)})
	return nil
}

func (p *tableJobPrinter) finishOutput() error {
	if len(p.rows) == 0 {
		p.app.notef("No jobs.")
		return nil
	}
	return p.app.printTable(append([][]string{{"ID", "RECIPE", "STATUS", "CREATED", "TOOK", "BY", "PLAN", "NOTE"}}, p.rows...))
}
