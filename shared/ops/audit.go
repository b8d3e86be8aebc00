package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
)

const (
	// auditPartition is a stored name. Its rows are sorted by time.
	auditPartition = "audit"
	auditRetention = 365 * 24 * time.Hour
	auditPageSize  = 500
	maxAuditedJobs = 100
)

// Interface is the program through which a user acts. Its values are stored.
type Interface string

const (
	InterfaceCLI     Interface = "cli"
	InterfaceConsole Interface = "console"
	InterfaceMCP     Interface = "mcp"
)

// AuditEntry is one operation that a user performed. It holds no job data and no table cells.
type AuditEntry struct {
	At     time.Time `json:"at"`
	Action Operation `json:"action"`
	// Recipe is empty if the operation applies to the whole project, or to Target.
	Recipe string `json:"recipe"`
	// Target names a table, a connection or a secret.
	Target string   `json:"target,omitempty"`
	JobIDs []string `json:"jobs,omitempty"`
	// Detail describes the operation's options or results.
	Detail    string    `json:"detail,omitempty"`
	User      string    `json:"user"`
	Interface Interface `json:"interface"`
}

// storedAuditEntry is the data of an audit row.
type storedAuditEntry struct {
	At        job.Instant `cbor:"1,keyasint"`
	Action    Operation   `cbor:"2,keyasint"`
	Recipe    string      `cbor:"3,keyasint,omitempty"`
	User      string      `cbor:"4,keyasint,omitempty"`
	Interface Interface   `cbor:"5,keyasint,omitempty"`
	Target    string      `cbor:"6,keyasint,omitempty"`
	JobIDs    []string    `cbor:"7,keyasint,omitempty"`
	Detail    string      `cbor:"8,keyasint,omitempty"`
}

// AppendAuditEntry records an operation that has taken effect, even if ctx has ended since.
func (o *Ops) AppendAuditEntry(ctx context.Context, entry AuditEntry) error {
	if err := o.appendAuditRow(context.WithoutCancel(ctx), entry); err != nil {
		return fmt.Errorf("the operation %s took effect, but is not in the audit log: %w", entry.Action, err)
	}
	return nil
}

// appendAuditRow stores performed with the current time, user and interface.
func (o *Ops) appendAuditRow(ctx context.Context, performed AuditEntry) error {
	now := o.Clock.Now()
	entry := storedAuditEntry{
		At: job.InstantOf(now), Action: performed.Action, Recipe: performed.Recipe, User: o.GetPrincipal(ctx).User, Interface: o.Interface,
		Target: performed.Target, JobIDs: performed.JobIDs, Detail: performed.Detail,
	}
	key := store.Key{Partition: auditPartition, Sort: fmt.Sprintf("%s%016x", entry.At.FormatKey(), o.rows.Nonce())}
	write := o.rows.BuildReplacement(nil, store.Row{Key: key, Data: store.Marshal(entry), Expires: now.Add(auditRetention)})
	return o.rows.CompareAndSwap(ctx, write)
}

// AuditFilter selects audit entries. Its zero value selects all.
type AuditFilter struct {
	// Recipe selects a recipe's entries, and the project's pauses and resumes.
	Recipe string
	Since  time.Time
	// Text selects the entries that contain each of its words, in any letter case.
	Text string
	// Before is the Next of the previous page, and Limit the page's size.
	Before string
	Limit  int
}

func (f AuditFilter) matchesEntry(entry AuditEntry) bool {
	if f.Recipe != "" && entry.Recipe != f.Recipe && !entry.isProjectControl() {
		return false
	}
	for word := range strings.FieldsSeq(strings.ToLower(f.Text)) {
		fields := append([]string{entry.User, string(entry.Action), entry.DescribeTarget(), entry.Detail, string(entry.Interface)}, entry.JobIDs...)
		if !slices.ContainsFunc(fields, func(field string) bool { return strings.Contains(strings.ToLower(field), word) }) {
			return false
		}
	}
	return true
}

func (e AuditEntry) isProjectControl() bool {
	return e.Recipe == job.ProjectScope && (e.Action == OperationPause || e.Action == OperationResume)
}

// DescribeTarget names what the operation applied to, or returns "".
func (e AuditEntry) DescribeTarget() string {
	if e.isProjectControl() {
		return "(project)"
	}
	return cmp.Or(e.Target, e.Recipe)
}

// AuditPage is audit entries, newest first. Next is empty on the last page.
type AuditPage struct {
	Entries []AuditEntry
	Next    string
}

// SearchAuditLog returns the unexpired entries that filter selects.
func (o *Ops) SearchAuditLog(ctx context.Context, filter AuditFilter) (AuditPage, error) {
	page := AuditPage{Entries: []AuditEntry{}}
	if err := o.Authorize(ctx, OperationReadAudit); err != nil {
		return page, err
	}
	since := max(job.InstantOf(filter.Since), job.InstantOf(o.Clock.Now().Add(-auditRetention)), 0)
	query := store.Query{Partition: auditPartition, From: since.FormatKey(), To: filter.Before, Reverse: true, Limit: auditPageSize}
	for query.To == "" || query.To >= query.From {
		rows, err := o.rows.Query(ctx, query)
		if err != nil {
			return page, err
		}
		isLastBatch := len(rows) < query.Limit
		if !isLastBatch { // To is inclusive, so the next batch starts with this row
			rows, query.To = rows[:len(rows)-1], rows[len(rows)-1].Sort
		}
		for _, row := range rows {
			entry, err := decodeAuditEntry(row)
			switch {
			case err != nil:
				return page, err
			case !filter.matchesEntry(entry):
			case filter.Limit > 0 && len(page.Entries) == filter.Limit:
				page.Next = row.Sort
				return page, nil
			default:
				page.Entries = append(page.Entries, entry)
			}
		}
		if isLastBatch {
			break
		}
	}
	return page, nil
}

func decodeAuditEntry(row *store.Row) (AuditEntry, error) {
	var stored storedAuditEntry
	if err := store.Unmarshal(row.Data, &stored); err != nil {
		return AuditEntry{}, fmt.Errorf("audit entry %s: %w", row.Sort, err)
	}
	return AuditEntry{
		At: stored.At.Time(), Action: stored.Action, Recipe: stored.Recipe, Target: stored.Target, JobIDs: stored.JobIDs,
		Detail: stored.Detail, User: stored.User, Interface: stored.Interface,
	}, nil
}

// ListAuditEntries returns every entry of recipe, or with job.ProjectScope of any, from since onwards.
func (o *Ops) ListAuditEntries(ctx context.Context, recipe string, since time.Time) ([]AuditEntry, error) {
	page, err := o.SearchAuditLog(ctx, AuditFilter{Recipe: recipe, Since: since})
	// A removed recipe is known by its entries.
	if err == nil && recipe != job.ProjectScope && !slices.ContainsFunc(page.Entries, func(entry AuditEntry) bool { return entry.Recipe == recipe }) {
		err = o.checkControllable(recipe)
	}
	return page.Entries, err
}

// auditOutcomes records the jobs to which request was applied, in entries of up to maxAuditedJobs
// jobs of one recipe. The outcomes of an entry that cannot be stored receive the error.
func (o *Ops) auditOutcomes(ctx context.Context, request Request, outcomes []Outcome) {
	appliedByRecipe := map[string][]*Outcome{}
	for i, outcome := range outcomes {
		if outcome.Err == nil {
			appliedByRecipe[outcome.Job.Recipe] = append(appliedByRecipe[outcome.Job.Recipe], &outcomes[i])
		}
	}
	for recipe, applied := range appliedByRecipe {
		for batch := range slices.Chunk(applied, maxAuditedJobs) {
			entry := AuditEntry{Action: Operation(request.Action), Recipe: recipe, Detail: request.Step}
			if request.OnConflict != job.FailOnConflict {
				entry.Detail = "on conflict: " + string(request.OnConflict)
			}
			for _, outcome := range batch {
				entry.JobIDs = append(entry.JobIDs, outcome.ID)
			}
			err := o.AppendAuditEntry(ctx, entry)
			for _, outcome := range batch {
				outcome.Err = err
			}
		}
	}
}
